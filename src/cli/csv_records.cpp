#include "src/cli/csv_records.hpp"

#include <algorithm>

#include "src/cli/text.hpp"

namespace tallfit::cli {

CsvRecords::CsvRecords(std::string_view text, std::string_view file_name)
    : rest_(text), file_name_(file_name) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
  csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI);
}

CsvRecords::~CsvRecords() { csv_free(&parser_); }

void CsvRecords::end_cell(void* bytes, std::size_t size, void* self) noexcept {
  auto& records = *static_cast<CsvRecords*>(self);
  if (records.count_ == records.cells_.size()) records.cells_.emplace_back();
  records.cells_[records.count_++].assign(static_cast<const char*>(bytes), size);
}

void CsvRecords::end_record(int /*terminator*/, void* self) noexcept {
  static_cast<CsvRecords*>(self)->complete_ = true;
}

bool CsvRecords::next() {
  count_ = 0;
  complete_ = false;
  const Index first_line = line_ + 1;
  // A line at a time, so that each call ends at most one record, and its line is known.
  while (!complete_ && !rest_.empty()) {
    const auto* const end =
        std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; });
    std::size_t length = end - rest_.begin();
    length += rest_.substr(length).starts_with("\r\n") ? 2 : length < rest_.size() ? 1 : 0;
    ++line_;
    if (csv_parse(&parser_, rest_.data(), length, end_cell, end_record, this) != length) {
      refuse("{}, line {}: a quote is out of place; only commas may separate cells", file_name_,
             line_);
    }
    rest_.remove_prefix(length);
  }
  if (!complete_ && csv_fini(&parser_, end_cell, end_record, this) != 0) {
    refuse("{}, line {}: a quote is never closed", file_name_, first_line);
  }
  return complete_;
}

}  // namespace tallfit::cli
