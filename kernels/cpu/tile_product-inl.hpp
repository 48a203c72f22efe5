// The register tile behind every CPU pass: C += Aᵀ B, with A broadcast and B in vectors.
// Compiled once for each Highway target.
#if defined(TALLFIT_CPU_TILE_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_TILE_PRODUCT_INL
#undef TALLFIT_CPU_TILE_PRODUCT_INL
#else
#define TALLFIT_CPU_TILE_PRODUCT_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/cpu/prefetcher.hpp"
#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

// A full tile is kLanes × 3 vectors. With B's 3 vectors and one broadcast, that is all 16
// registers of AVX2 (4 × 12 doubles), and 28 of AVX-512's 32 (8 × 24).
inline constexpr Index kTileRows = kLanes;
inline constexpr Index kTileVectors = 3;
inline constexpr Index kStrip = kTileVectors * kLanes;

/// c[i][j] += Σₖ a(k, i) · b[k][j]. Rows of `b` and `c` are aligned, and kStrip doubles apart.
struct Tile {
  const double* a;
  Index a_depth_stride;
  Index a_row_stride;
  const double* b;
  double* c;
  Index depth;
};

template <Index kRows, Index kVectors>
HWY_NOINLINE void multiply_tile(const Tile& tile, Prefetcher& prefetcher) {
  // Two FMA units with a latency of 4 need 8 independent sums, so small tiles keep several sets.
  constexpr Index kSets = kRows * kVectors >= 8 ? 1 : kRows * kVectors >= 4 ? 2 : 4;
  constexpr Index kUnroll = 4;
  Vector sums[kSets][kRows][kVectors];
  for (auto& set : sums) {
    for (auto& row : set) {
      for (Vector& sum : row) sum = hn::Zero(kDoubles);
    }
  }

  const double* a = tile.a;
  const double* b = tile.b;
  const auto step = [&](Vector(&set)[kRows][kVectors]) HWY_ATTR {
    Vector line[kVectors];
    for (Index v = 0; v < kVectors; ++v) line[v] = hn::Load(kDoubles, b + v * kLanes);
    for (Index i = 0; i < kRows; ++i) {
      const Vector factor = hn::Set(kDoubles, a[i * tile.a_row_stride]);
      for (Index v = 0; v < kVectors; ++v) set[i][v] = hn::MulAdd(factor, line[v], set[i][v]);
    }
    a += tile.a_depth_stride;
    b += kStrip;
  };
  Prefetcher ahead = prefetcher;  // A copy stays in registers.
  for (Index left = tile.depth / kUnroll; left > 0; --left) {
    ahead.advance();
#pragma GCC unroll 4
    for (Index u = 0; u < kUnroll; ++u) step(sums[u % kSets]);
  }
  prefetcher = ahead;
  for (Index left = tile.depth % kUnroll; left > 0; --left) step(sums[0]);

  double* const c = tile.c;
#pragma GCC unroll 8
  for (Index i = 0; i < kRows; ++i) {
#pragma GCC unroll 3
    for (Index v = 0; v < kVectors; ++v) {
      Vector sum = sums[0][i][v];
      for (Index set = 1; set < kSets; ++set) sum = hn::Add(sum, sums[set][i][v]);
      double* const to = c + i * kStrip + v * kLanes;
      hn::Store(hn::Add(sum, hn::Load(kDoubles, to)), kDoubles, to);
    }
  }
}

/// The product for `rows` ≤ kTileRows and `vectors` ≤ kTileVectors, as tiles of 2ᵏ rows.
template <Index kRows = kTileRows>
HWY_INLINE void multiply(Tile tile, Index rows, Index vectors, Prefetcher& prefetcher) {
  if (rows >= kRows) {
    if (vectors == 3) multiply_tile<kRows, 3>(tile, prefetcher);
    if (vectors == 2) multiply_tile<kRows, 2>(tile, prefetcher);
    if (vectors == 1) multiply_tile<kRows, 1>(tile, prefetcher);
    tile.a += kRows * tile.a_row_stride;
    tile.c += kRows * kStrip;
    rows -= kRows;
  }
  if constexpr (kRows > 1) multiply<kRows / 2>(tile, rows, vectors, prefetcher);
}

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
