// The launcher of the skinny kernel, which does the whole moments pass of rows with few columns.
#pragma once

#include "kernels/common/rows.hpp"
#include "kernels/common/shifted_sums.hpp"
#include "src/cuda/queue.hpp"

namespace tallfit::gpu {

/// Adds the pooled products, and the weights and sums of up to kMaxIndicatorClasses classes. It
/// returns false, and adds nothing, if the rows or the card do not suit the kernel.
bool try_skinny_scatter(const Queue& queue, const Rows& rows, const ShiftedSums& totals);

}  // namespace tallfit::gpu
