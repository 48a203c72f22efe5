// A .npy matrix as a table. Consecutive columns are handed on in place, with no copy.
#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "kernels/common/element.hpp"
#include "src/cli/npy_array.hpp"
#include "src/cli/table.hpp"
#include "src/cli/text.hpp"

namespace tallfit::cli {
namespace {

class NpyTable final : public Table {
 public:
  explicit NpyTable(const std::filesystem::path& path) : Table(path), array_(read_npy(path)) {
    number_columns(array_.view.cols);
  }

  Columns read(const Selection& selection) const override {
    Columns columns{numbers(selection.features), numbers(selection.targets), {}, {}};
    if (selection.weights) columns.weights = numbers({*selection.weights});
    if (selection.labels) columns.labels = labels(*selection.labels);
    return columns;
  }

 private:
  Values numbers(const std::vector<Index>& cols) const {
    if (cols.empty()) return {};
    const MatrixView& all = array_.view;
    const Index count = std::ssize(cols);
    bool consecutive = true;
    for (Index j = 0; j < count; ++j) consecutive &= cols[j] == cols.front() + j;
    if (consecutive && !is_integer(all.type)) {
      return {all.col_range(cols.front(), count), array_.owner};
    }
    // Floats keep their type, since the rank is judged by its rounding.
    return visit_type(all.type, [&]<class T>(T) -> Values {
      using Element = std::conditional_t<std::is_integral_v<T>, double, T>;
      const auto copy = std::make_shared<std::vector<Element>>(all.rows * count);
      for (Index row = 0; row < all.rows; ++row) {
        for (Index j = 0; j < count; ++j) {
          (*copy)[row * count + j] =
              static_cast<Element>(*reinterpret_cast<const T*>(all.at(row, cols[j])));
        }
      }
      return {row_major(copy->data(), all.rows, count), copy};
    });
  }

  Labels labels(Index col) const {
    const MatrixView& all = array_.view;
    LabelCollector collector;
    for (Index row = 0; row < all.rows; ++row) {
      if (is_integer(all.type)) {
        collector.add(std::to_string(load_label(all.at(row, col), all.type)));
        continue;
      }
      const double value = load_double(all, row, col);
      if (!std::isfinite(value)) refuse("{}, row {}: the label is {}", file_name(), row, value);
      collector.add(all.type == DType::float32 ? fmt::to_string(static_cast<float>(value))
                                               : fmt::to_string(value));
    }
    return std::move(collector).finish();
  }

  Values array_;
};

}  // namespace

std::unique_ptr<Table> open_npy(const std::filesystem::path& path) {
  return std::make_unique<NpyTable>(path);
}

}  // namespace tallfit::cli
