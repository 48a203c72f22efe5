// The launchers of a gradient pass that only sums: it takes the rows as they lie, and moves
// nothing.
#pragma once

#include "kernels/common/gradient_sums.hpp"
#include "kernels/common/rows.hpp"
#include "src/cuda/dense_algebra.hpp"

namespace tallfit::gpu {

/// For a few vectors. It returns false, and adds nothing, if the rows are too long.
bool try_skinny_gradient(const Queue& queue, const Rows& rows, const GradientSums& pass);

/// For many vectors.
void add_gradient_by_panels(const Queue& queue, DenseAlgebra& algebra, const Rows& rows,
                            const GradientSums& pass);

}  // namespace tallfit::gpu
