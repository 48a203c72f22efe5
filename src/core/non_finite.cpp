#include "src/core/non_finite.hpp"

namespace tallfit {

void throw_for_non_finite(const Call& call, Backend& backend, const Rows& rows) {
  const auto search = [&](const MatrixView& values, Operand operand, const char* name) {
    if (values.cols == 0) return;
    if (const auto cell = backend.find_non_finite({.x = values, .weights = rows.weights})) {
      throw InvalidValue(
          call.message("{} has a NaN or infinity at row {}, column {}", name, cell->row, cell->col),
          operand, cell->row, cell->col);
    }
  };
  search(rows.x, Operand::features, "X");
  search(rows.y, Operand::targets, "y");
  throw NumericalError(
      call.message("the values{} are so large that the result overflows; rescale them",
                   rows.weighted() ? " or weights" : ""));
}

void throw_for_underflow(const Call& call, const Rows& rows, Index col) {
  const bool feature = col < rows.x.cols;
  throw NumericalError(
      call.message("column {} of {} varies so little that its squares underflow; rescale it{}",
                   feature ? col : col - rows.x.cols, feature ? "X" : "y",
                   rows.weighted() ? " or the weights" : ""),
      feature ? std::optional(col) : std::nullopt);
}

}  // namespace tallfit
