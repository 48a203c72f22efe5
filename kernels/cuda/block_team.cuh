// A block of kItemThreads threads as a team, in the sense of descent_rules.hpp.
#pragma once

#include "kernels/cuda/grid.cuh"

namespace tallfit::gpu {

struct BlockTeam {
  template <class Body>
  __device__ void each(Index count, Body body) const {
#pragma unroll 1
    for (Index j = threadIdx.x; j < count; j += kItemThreads) body(j);
    __syncthreads();
  }

  template <class Term>
  __device__ double sum(Index count, Term term) const {
    double own = 0;
#pragma unroll 1
    for (Index j = threadIdx.x; j < count; j += kItemThreads) own += term(j);
    own = sum_over_lanes(own);
    if (lane() == 0) warp_sums[threadIdx.x / kWarpSize] = own;
    __syncthreads();
    double total = 0;
    for (int warp = 0; warp < kItemWarps; ++warp) total += warp_sums[warp];
    __syncthreads();
    return total;
  }

  double* warp_sums;  ///< kItemWarps doubles of shared memory.
};

}  // namespace tallfit::gpu
