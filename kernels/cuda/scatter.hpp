// The launcher of the scatter kernel, which does the d² work of the moments pass.
#pragma once

#include "kernels/common/rows.hpp"
#include "kernels/common/shifted_sums.hpp"
#include "src/cuda/queue.hpp"

namespace tallfit::gpu {

/// Up to this many classes, indicator columns in the product give their weights and sums.
inline constexpr int kMaxIndicatorClasses = 32;

/// Rounding grows with the length of a running sum, so no warp's is longer.
inline constexpr Index kMaxRunRows = Index{1} << 15;

/// The total to which entry a ≤ b of the product of [X Y indicators] belongs, or null if none does.
/// [X Y] has `width` columns, and `segment` is the first indicator's class.
constexpr double* total_at(const ShiftedSums& totals, Index width, Index segment, Index a,
                           Index b) {
  const Index k = segment + b - width;
  if (b < width) return totals.products + (segment * width + a) * width + b;
  if (a < width) return totals.sums + k * width + a;
  return a == b ? totals.weights + k : nullptr;
}

bool has_float64_mma(const Card& card);

/// Adds the pooled products and, for up to kMaxIndicatorClasses, the class weights and sums.
void add_scatter(const Queue& queue, const Rows& rows, const ShiftedSums& totals);

/// Adds rows [starts[k], starts[k + 1]) to the weight, sums and products of class k.
void add_scatter_by_class(const Queue& queue, const Rows& rows, const int* starts,
                          const ShiftedSums& totals);

}  // namespace tallfit::gpu
