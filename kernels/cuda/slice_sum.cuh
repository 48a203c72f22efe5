// Adds up the partial sums that the blocks of a pass have left, in a fixed order.
#pragma once

#include "kernels/common/arithmetic.hpp"
#include "kernels/cuda/grid.cuh"

namespace tallfit::gpu {

/// Adds the sum of `value` over the block's warps to each lane's `total`, unless that is null. All
/// kItemThreads threads must call it.
__device__ inline void add_over_warps(double* total, double value) {
  __shared__ double shares[kItemThreads];
  __syncthreads();
  shares[threadIdx.x] = value;
  __syncthreads();
  if (total == nullptr || threadIdx.x >= kWarpSize) return;
  for (int warp = 1; warp < kItemWarps; ++warp) value += shares[warp * kWarpSize + threadIdx.x];
  *total += value;
}

/// A thread takes one entry. If the slices are many, a block's warps share them for 32 entries,
/// because one thread alone would wait for memory some hundreds of times in a row.
struct SliceSum {
  int slices;

  constexpr bool is_shared() const { return slices > 4 * kItemWarps; }
  constexpr int block_entries() const { return is_shared() ? kWarpSize : kItemThreads; }
  constexpr unsigned blocks(Index entries) const {
    return static_cast<unsigned>(ceil_div(entries, block_entries()));
  }
  __device__ int entry(unsigned block) const {
    return static_cast<int>(block * block_entries() + (is_shared() ? lane() : threadIdx.x));
  }

  /// *total += Σ first[slice × stride], unless `total` is null. The whole block must call it.
  __device__ void add_to(double* total, const double* __restrict__ first, Index stride) const {
    const int step = is_shared() ? kItemWarps : 1;
    double sum = 0;
    if (total != nullptr) {
#pragma unroll 4
      for (int slice = is_shared() ? static_cast<int>(threadIdx.x / kWarpSize) : 0; slice < slices;
           slice += step) {
        sum += first[slice * stride];
      }
    }
    if (is_shared()) {
      add_over_warps(total, sum);
    } else if (total != nullptr) {
      *total += sum;
    }
  }
};

/// totals[i] += Σ partials[slice][i].
void add_slices(const Queue& queue, const double* partials, Index entries, int slices,
                double* totals);

}  // namespace tallfit::gpu
