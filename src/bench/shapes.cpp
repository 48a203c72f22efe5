#include "src/bench/shapes.hpp"

#include <algorithm>

namespace tallfit::bench {

std::string_view name_of(Layout layout) { return layout == Layout::row_major ? "rows" : "columns"; }

double bytes_per_row(Index cols, DType type) {
  return static_cast<double>((cols + 1) * size_of(type) + size_of(DType::int32));
}

std::vector<Shape> scaled_shapes(std::span<const Size> sizes, DType type, Layout layout,
                                 const Scale& scale) {
  std::vector<Shape> shapes;
  for (const auto [full_rows, cols] : sizes) {
    const double row_bytes = bytes_per_row(cols, type) + scale.spare_row_bytes;
    const Index rows = std::min(full_rows * scale.row_factor / scale.shrink,
                                static_cast<Index>(scale.most_bytes / row_bytes));
    if (rows >= 4 * (cols + kClasses)) shapes.push_back({rows, cols, type, layout});
  }
  return shapes;
}

}  // namespace tallfit::bench
