// A CSV file: UTF-8, commas, and decimal points.
#include <algorithm>
#include <utility>

#include "src/cli/csv_records.hpp"
#include "src/cli/table.hpp"
#include "src/cli/text.hpp"
#include "src/files/mapped_file.hpp"

namespace tallfit::cli {
namespace {

bool is_blank(std::span<const std::string> cells) {
  return std::ranges::all_of(cells, &std::string::empty);
}

bool is_missing(std::string_view cell) {
  return cell.empty() || cell == "NA" || cell == "NaN" || cell == "nan" || cell == "N/A" ||
         cell == "null";
}

class CsvTable final : public Table {
 public:
  CsvTable(const std::filesystem::path& path, Header header) : Table(path), file_(path) {
    CsvRecords records(file_.bytes(), file_name());
    if (!next_filled(records)) refuse("{} is empty", file_name());
    const auto cells = records.cells();
    if (!std::ranges::all_of(cells, is_utf8)) refuse("{} is not UTF-8 text", file_name());
    const bool other_separator = std::ranges::any_of(cells, [&](const std::string& cell) {
      return std::ranges::count(cell, ';') + std::ranges::count(cell, '\t') >= std::ssize(cells);
    });
    if (other_separator) {
      refuse("{} is separated by semicolons or tabs; save it with commas", file_name());
    }

    // A row of data has numbers in all but its label column.
    const auto numbers = std::ranges::count_if(
        cells, [](const std::string& cell) { return parse_number(cell).has_value(); });
    if (header == Header::automatic && 2 * numbers >= std::ssize(cells)) {
      refuse(
          "{} starts with a row of numbers; say whether it names the columns, with --header yes "
          "or --header no",
          file_name());
    }
    if (header == Header::no) {
      number_columns(std::ssize(cells));
    } else {
      set_names({cells.begin(), cells.end()});
    }
  }

  Columns read(const Selection& selection) const override {
    CsvRecords records(file_.bytes(), file_name());
    if (has_own_names()) next_filled(records);
    std::vector<double> features;
    std::vector<double> targets;
    std::vector<double> weights;
    LabelCollector labels;
    Index rows = 0;
    bool any_masked = false;
    while (next_filled(records)) {
      if (std::ssize(records.cells()) != width()) {
        refuse("{}, line {}: the row has {}, but the first row has {}", file_name(), records.line(),
               counted(std::ssize(records.cells()), "cell"), width());
      }
      if (selection.weights) {
        const double weight = number_in(records, *selection.weights);
        if (weight < 0) refuse_cell(records, *selection.weights, "is a negative weight");
        any_masked |= weight == 0;
        if (weight == 0) continue;  // The row is absent, whatever it holds.
        weights.push_back(weight);
      }
      for (const Index col : selection.features) features.push_back(number_in(records, col));
      for (const Index col : selection.targets) targets.push_back(number_in(records, col));
      if (selection.labels) add_label(labels, records, *selection.labels);
      ++rows;
    }
    if (rows == 0) {
      refuse("{} has no rows{}", file_name(), any_masked ? " of positive weight" : " of data");
    }
    return {row_major_values(std::move(features), rows, std::ssize(selection.features)),
            row_major_values(std::move(targets), rows, std::ssize(selection.targets)),
            row_major_values(std::move(weights), rows, selection.weights ? 1 : 0),
            std::move(labels).finish()};
  }

 private:
  static bool next_filled(CsvRecords& records) {
    while (records.next()) {
      if (!is_blank(records.cells())) return true;
    }
    return false;
  }

  [[noreturn]] void refuse_cell(const CsvRecords& records, Index col,
                                std::string_view problem) const {
    refuse("{}, line {}, column {}: {} {}", file_name(), records.line(), in_quotes(names()[col]),
           in_quotes(records.cells()[col]), problem);
  }

  double number_in(const CsvRecords& records, Index col) const {
    const std::string& cell = records.cells()[col];
    if (const auto value = parse_number(cell)) return *value;
    refuse_cell(records, col,
                is_missing(cell)
                    ? "is a missing value"
                    : "is not a finite number (--exclude leaves a column out of a fit)");
  }

  void add_label(LabelCollector& labels, const CsvRecords& records, Index col) const {
    const std::string& cell = records.cells()[col];
    if (!labels.add(cell)) return;
    if (is_missing(cell)) refuse_cell(records, col, "is a missing label");
    if (!is_utf8(cell)) refuse_cell(records, col, "is not UTF-8 text");
  }

  MappedFile file_;
};

}  // namespace

std::unique_ptr<Table> open_csv(const std::filesystem::path& path, Header header) {
  return std::make_unique<CsvTable>(path, header);
}

}  // namespace tallfit::cli
