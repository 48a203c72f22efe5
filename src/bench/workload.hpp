// The rows that the benchmarks read, and what a fit of them is judged by.
#pragma once

#include <array>
#include <span>

#include "src/bench/ceilings.hpp"
#include "src/bench/shapes.hpp"
#include "tallfit/buffer.hpp"

namespace tallfit::bench {

/// Random rows, with their targets and labels. They start in host memory.
class Workload {
 public:
  explicit Workload(const Shape& shape);

  const Shape& shape() const { return shape_; }

  /// Moves host rows, and the context, to a device. If it throws, they stay where they were.
  void move_to(Device device);

  /// Room for `cols` results of X's type for each row, or of int64, in memory already touched.
  OutputView output(Index cols, bool of_labels = false);

  Context context;
  MatrixView x;
  MatrixView y;  ///< Beside 16-bit rows, the targets are float32.
  MatrixView labels;

 private:
  enum Operand { kX, kY, kLabels, kOperands };

  void view_memory();

  Shape shape_;
  std::array<Storage, kOperands> memory_;
  Storage output_memory_;
};

double bytes_of(const MatrixView& view);

/// One read of X and of the targets or labels, the triangle of XᵀX, and Xᵀy for each target
/// after the first.
Cost fit_cost(const MatrixView& x, const MatrixView& other);

/// The largest difference in an entry, over the largest entry of `reference`.
double relative_difference(std::span<const double> answer, std::span<const double> reference);

}  // namespace tallfit::bench
