// The records of comma-separated text, one at a time, tokenized by libcsv.
#pragma once

#include <csv.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tallfit/view.hpp"

namespace tallfit::cli {

class CsvRecords {
 public:
  /// `file_name` is for error messages. Both are borrowed.
  CsvRecords(std::string_view text, std::string_view file_name);
  CsvRecords(const CsvRecords&) = delete;
  CsvRecords& operator=(const CsvRecords&) = delete;
  ~CsvRecords();

  /// Moves to the next record, skipping blank lines. Returns false at the end.
  bool next();

  std::span<const std::string> cells() const { return std::span(cells_).first(count_); }
  Index line() const { return line_; }  ///< On which the record ends, counting from 1.

 private:
  static void end_cell(void* bytes, std::size_t size, void* self) noexcept;
  static void end_record(int terminator, void* self) noexcept;

  std::string_view rest_;
  std::string_view file_name_;
  csv_parser parser_{};
  std::vector<std::string> cells_;  // Reused, so that a record costs no allocation.
  std::size_t count_ = 0;
  bool complete_ = false;
  Index line_ = 0;
};

}  // namespace tallfit::cli
