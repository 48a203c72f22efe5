// The gradient pass on a GPU, for rows in host memory.
#pragma once

#include "kernels/common/descent_state.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/common/walk.hpp"
#include "src/cuda/queue.hpp"

namespace tallfit::gpu {

/// Sends each epoch through a bounded buffer. Shuffled rows are put in order on the host first.
void walk_host_rows(const Queue& queue, const Rows& rows, const Walk& walk,
                    const GradientSums& pass, const DescentState& descent);

}  // namespace tallfit::gpu
