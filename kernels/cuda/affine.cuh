// What the two paths of the affine pass share. passes.hpp describes their arguments.
#pragma once

#include "kernels/cuda/passes.hpp"
#include "src/cuda/dense_algebra.hpp"

namespace tallfit::gpu {

void apply_affine_by_panels(const Queue& queue, DenseAlgebra& algebra, const Rows& rows,
                            const AffineMap& map, const OutputView& out, RowNumber* bad_row);

__device__ inline void store_result(const OutputView& out, Index row, Index col, double value) {
  const Index place = row * out.row_stride() + col * out.col_stride();
  if (out.type == DType::float64) {
    static_cast<double*>(out.data)[place] = value;
  } else {
    static_cast<float*>(out.data)[place] = static_cast<float>(value);
  }
}

}  // namespace tallfit::gpu
