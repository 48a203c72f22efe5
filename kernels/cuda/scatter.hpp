// The launcher of the scatter kernel, which does the d² work of the moments pass.
#pragma once

#include "kernels/common/rows.hpp"
#include "kernels/common/shifted_sums.hpp"
#include "src/cuda/queue.hpp"

namespace tallfit::gpu {

/// Up to this many classes, indicator columns in the product give their weights and sums.
inline constexpr int kMaxIndicatorClasses = 32;

/// Adds the pooled products and, for up to kMaxIndicatorClasses, the class weights and sums.
void add_scatter(const Queue& queue, const Rows& rows, const ShiftedSums& totals);

/// Adds rows [starts[k], starts[k + 1]) to the weight, sums and products of class k.
void add_scatter_by_class(const Queue& queue, const Rows& rows, const int* starts,
                          const ShiftedSums& totals);

}  // namespace tallfit::gpu
