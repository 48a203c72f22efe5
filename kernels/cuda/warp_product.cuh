// One warp's share of ZᵀWZ: up to 32 × 32 sums in registers, advanced by four rows at a time.
//
// The sums are 4 × 4 blocks of 8 × 8, laid out as mma lays out its result: in each block, lane l
// holds row l / 4 and columns 2(l % 4) and 2(l % 4) + 1. Both products keep that layout, so the
// rest of a kernel does not care which one runs.
#pragma once

#include "kernels/cuda/grid.cuh"

namespace tallfit::gpu {

using WarpSums = double2[4][4];

/// Four rows of a float64 panel in shared memory, stored column by column. A fragment of 8 columns
/// is then 32 consecutive values, one for each lane.
struct Quad {
  const double* a;  ///< The first of the 32 columns that index the rows of the sums.
  const double* b;  ///< The same for the columns of the sums.
  const double* weights;
};

__device__ inline int lane_group() { return lane() / 4; }
__device__ inline int lane_in_group() { return lane() % 4; }

/// (top; bottom) += (a_top; a_bottom) b, for 8 × 4 fragments of A and a 4 × 8 fragment of B.
__device__ __forceinline__ void mma_16x8x4(double2& top, double2& bottom, double a_top,
                                           double a_bottom, double b) {
#if __CUDA_ARCH__ >= 900
  // Hopper reaches its full rate only from this shape up.
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+d"(top.x), "+d"(top.y), "+d"(bottom.x), "+d"(bottom.y)
      : "d"(a_top), "d"(a_bottom), "d"(b));
#elif __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%4}, {%6}, {%0,%1};\n"
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%5}, {%6}, {%2,%3};"
      : "+d"(top.x), "+d"(top.y), "+d"(bottom.x), "+d"(bottom.y)
      : "d"(a_top), "d"(a_bottom), "d"(b));
#else
  __trap();  // Launchers choose this product only where it was compiled for Ampere or later.
#endif
}

// Each `add` covers the first kBlocks columns of blocks. On the diagonal `a` and `b` are the same
// columns, and only the upper triangle of blocks is sure to be summed.

struct TensorCoreProduct {
  template <bool kWeighted, bool kDiagonal, int kBlocks>
  static __device__ __forceinline__ void add(WarpSums& sums, const Quad& quad) {
    constexpr int kRowBlocks = kDiagonal ? kBlocks : 4;
    // A's fragment is that of B transposed, so both load the same way.
    double a[4] = {};
    double b[kBlocks];
#pragma unroll
    for (int j = 0; j < kBlocks; ++j) b[j] = quad.b[kWarpSize * j + lane()];
#pragma unroll
    for (int i = 0; i < kRowBlocks; ++i) {
      if constexpr (kDiagonal) {
        a[i] = b[i];
      } else {
        a[i] = quad.a[kWarpSize * i + lane()];
      }
      if constexpr (kWeighted) a[i] *= quad.weights[lane_in_group()];
    }
#pragma unroll
    for (int i = 0; i < kRowBlocks; i += 2) {
#pragma unroll
      for (int j = kDiagonal ? i : 0; j < kBlocks; ++j) {
        mma_16x8x4(sums[i][j], sums[i + 1][j], a[i], a[i + 1], b[j]);
      }
    }
  }
};

struct FmaProduct {
  template <bool kWeighted, bool kDiagonal, int kBlocks>
  static __device__ __forceinline__ void add(WarpSums& sums, const Quad& quad) {
    constexpr int kRowBlocks = kDiagonal ? kBlocks : 4;
#pragma unroll 1
    for (int turn = 0; turn < 4; ++turn) {
      const int row = (turn + lane_in_group()) % 4;  // Staggered, to avoid bank conflicts.
      double a[kRowBlocks];
#pragma unroll
      for (int i = 0; i < kRowBlocks; ++i) {
        a[i] = quad.a[4 * (8 * i + lane_group()) + row];
        if constexpr (kWeighted) a[i] *= quad.weights[row];
      }
#pragma unroll
      for (int j = 0; j < kBlocks; ++j) {
        const double* const pair = quad.b + 4 * (8 * j + 2 * lane_in_group()) + row;
        const double2 b{pair[0], pair[4]};
#pragma unroll
        for (int i = 0; i < (kDiagonal ? j + 1 : 4); ++i) {
          sums[i][j].x = fma(a[i], b.x, sums[i][j].x);
          sums[i][j].y = fma(a[i], b.y, sums[i][j].y);
        }
      }
    }
  }
};

}  // namespace tallfit::gpu
