// The launcher of the class sums, for more classes than can ride in the scatter kernel.
#pragma once

#include "kernels/common/rows.hpp"
#include "kernels/common/shifted_sums.hpp"
#include "kernels/cuda/class_order.hpp"

namespace tallfit::gpu {

/// The rows that one thread sums. The workspace holds a row of doubles for each such run.
inline constexpr int kClassSumRun = 64;

/// Adds the class weights and sums, but no products.
void add_class_sums(const Queue& queue, const Rows& rows, const ClassOrder& order,
                    const ShiftedSums& totals);

}  // namespace tallfit::gpu
