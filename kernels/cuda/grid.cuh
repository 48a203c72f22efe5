// Grids for kernels that give each thread one item at a time.
#pragma once

#include <algorithm>

#include "kernels/common/arithmetic.hpp"
#include "kernels/common/rows.hpp"
#include "src/cuda/check.hpp"
#include "src/cuda/queue.hpp"

namespace tallfit::gpu {

inline constexpr int kWarpSize = 32;
inline constexpr int kItemThreads = 256;
inline constexpr int kItemWarps = kItemThreads / kWarpSize;

/// Enough blocks of kItemThreads to fill the card, or to cover `items` if that takes fewer.
inline unsigned item_blocks(const Queue& queue, Index items) {
  const Index resident = Index{8} * queue.card().multiprocessors;
  return static_cast<unsigned>(std::clamp<Index>(ceil_div(items, kItemThreads), 1, resident));
}

/// It asks for the card's limit, not a launch's need: another thread may be about to launch with
/// more.
template <class Kernel>
void allow_all_shared_memory(Kernel kernel, const Card& card) {
  check(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, card.shared_bytes));
}

__device__ inline int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }

/// Gives each aligned group of `lanes` lanes its total. The whole warp must call it.
template <class T>
__device__ T sum_over_lanes(T value, int lanes = kWarpSize) {
#pragma unroll 1
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(~0U, value, distance);
  }
  return value;
}

/// Calls `body(first row, chunk)` on consecutive chunks.
template <class Body>
void for_each_chunk(const Rows& rows, Index chunk_rows, Body body) {
  for (Index first = 0; first < rows.count(); first += chunk_rows) {
    body(first, rows.range(first, std::min(chunk_rows, rows.count() - first)));
  }
}

template <class Body>
__device__ void for_each_item(Index items, Body body) {
  const Index stride = Index{gridDim.x} * blockDim.x;
  for (Index item = Index{blockIdx.x} * blockDim.x + threadIdx.x; item < items; item += stride) {
    body(item);
  }
}

}  // namespace tallfit::gpu
