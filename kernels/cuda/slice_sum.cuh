// Adds up the partial sums that the blocks of a pass have left, in a fixed order.
#pragma once

#include "kernels/common/arithmetic.hpp"
#include "kernels/cuda/grid.cuh"

namespace tallfit::gpu {

/// A block takes 32 neighbouring entries, and its warps share their slices. One thread alone would
/// wait for memory some hundreds of times in a row.
struct SliceSum {
  static constexpr int kWarps = 8;
  static constexpr int kThreads = kWarps * kWarpSize;

  static constexpr unsigned blocks(Index entries) {
    return static_cast<unsigned>(ceil_div(entries, kWarpSize));
  }
  static __device__ int entry(unsigned block) {
    return static_cast<int>(block * kWarpSize + lane());
  }

  /// *total += Σ first[slice × stride], unless `total` is null. The whole block must call it.
  static __device__ void add_to(double* total, const double* __restrict__ first, Index stride,
                                int slices) {
    double sum = 0;
    if (total != nullptr) {
#pragma unroll 8
      for (int slice = static_cast<int>(threadIdx.x / kWarpSize); slice < slices; slice += kWarps) {
        sum += first[slice * stride];
      }
    }
    add_shares(total, sum);
  }

  /// The same for one value from each warp.
  static __device__ void add_shares(double* total, double sum) {
    __shared__ double shares[kThreads];
    __syncthreads();
    shares[threadIdx.x] = sum;
    __syncthreads();
    if (total == nullptr || threadIdx.x >= kWarpSize) return;
    for (int warp = 1; warp < kWarps; ++warp) sum += shares[warp * kWarpSize + threadIdx.x];
    *total += sum;
  }
};

/// totals[i] += Σ partials[slice][i].
void add_slices(const Queue& queue, const double* partials, Index entries, int slices,
                double* totals);

}  // namespace tallfit::gpu
