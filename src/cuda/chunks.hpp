// Rows for a kernel: device operands where they lie, and host operands through a bounded buffer.
#pragma once

#include <functional>

#include "kernels/common/rows.hpp"
#include "src/cuda/queue.hpp"

namespace tallfit::gpu {

struct Chunk {
  Index first_row;
  Rows rows;       ///< All in device memory.
  OutputView out;  ///< The same. It is copied back if the caller's is in host memory.
};

/// Calls `body` on consecutive chunks; on a single one if nothing is in host memory.
void for_each_chunk(const Queue& queue, const Rows& rows, const OutputView& out,
                    const std::function<void(const Chunk&)>& body);

}  // namespace tallfit::gpu
