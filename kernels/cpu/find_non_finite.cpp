// Locates a NaN or infinity. It runs only after a result has shown one, so it is plain.
#include <cmath>

#include "kernels/cpu/passes.hpp"

namespace tallfit::cpu {

std::optional<Cell> find_non_finite(const Rows& rows) {
  for (Index row = 0; row < rows.count(); ++row) {
    if (rows.weight(row) == 0) continue;
    for (Index col = 0; col < rows.x.cols; ++col) {
      if (!std::isfinite(load_double(rows.x, row, col))) return Cell{row, col};
    }
  }
  return std::nullopt;
}

}  // namespace tallfit::cpu
