#include "src/bench/shapes.hpp"

#include <algorithm>

namespace tallfit::bench {

std::string_view name_of(Layout layout) { return layout == Layout::row_major ? "rows" : "columns"; }

std::string_view name_of(Data data) {
  return std::array{"plain", "onehot", "correlated", "activations",
                    "layernorm"}[static_cast<int>(data)];
}

double bytes_per_row(const Shape& shape) {
  return static_cast<double>(shape.cols * size_of(shape.type) +
                             shape.targets * size_of(result_type(shape.type)) +
                             size_of(DType::int32));
}

std::vector<Shape> scaled_shapes(std::span<const Size> sizes, Shape shape, const Scale& scale) {
  std::vector<Shape> shapes;
  for (const auto [full_rows, cols] : sizes) {
    shape.cols = cols;
    const double row_bytes = bytes_per_row(shape) + scale.spare_row_bytes;
    shape.rows = std::min(full_rows * scale.row_factor / scale.shrink,
                          static_cast<Index>(scale.most_bytes / row_bytes));
    if (shape.rows >= tall_rows(shape)) shapes.push_back(shape);
  }
  return shapes;
}

}  // namespace tallfit::bench
