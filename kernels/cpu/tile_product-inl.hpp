// The register tile of the moments pass: C += Aᵀ B, with A broadcast and B in vectors.
// Compiled once for each Highway target.
#if defined(TALLFIT_CPU_TILE_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_TILE_PRODUCT_INL
#undef TALLFIT_CPU_TILE_PRODUCT_INL
#else
#define TALLFIT_CPU_TILE_PRODUCT_INL
#endif

#include <hwy/highway.h>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cpu/for_count.hpp"
#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

// A full tile is kLanes rows × 3 vectors. With B's 3 vectors and one broadcast, that is all 16
// registers of AVX2, and 28 of AVX-512's 32.
inline constexpr Index kTileRows = kLanes;
inline constexpr Index kTileVectors = 3;
template <class Real>
inline constexpr Index kStripOf = kTileVectors * kLanesOf<Real>;
inline constexpr Index kStrip = kStripOf<double>;
/// The depth of one round of the inner loop, which ticks the lookahead once.
inline constexpr Index kRoundDepth = 16;

/// c[i][j] += Σₖ a[k][i] · b[k][j]. The rows of all three are a strip apart, and those of `b` and
/// `c` are aligned.
template <class Real>
struct Tile {
  const Real* a;
  const Real* b;
  Real* c;
  Index depth;
};

template <Index kRows, Index kVectors, class Real>
HWY_NOINLINE void multiply_tile(const Tile<Real>& tile, Lookahead& lookahead) {
  constexpr hn::ScalableTag<Real> kReals;
  constexpr Index kWidth = kLanesOf<Real>;
  constexpr Index kPitch = kStripOf<Real>;
  const Real* a = tile.a;
  const Real* b = tile.b;
  Real* const c = tile.c;
  const Index depth = tile.depth;
  prefetch(c, kRows * kPitch * sizeof(Real));  // The sums of wide rows outgrow L2.
  using Reals = hn::Vec<decltype(kReals)>;
  // Two FMA units with a latency of 4 need 8 independent sums, so small tiles keep several sets.
  constexpr Index kSets = kRows * kVectors >= 8 ? 1 : kRows * kVectors >= 4 ? 2 : 4;
  Reals sums[kSets][kRows][kVectors];
#pragma GCC unroll 32
  for (Index i = 0; i < kSets * kRows; ++i) zero(sums[i / kRows][i % kRows]);

  const auto step = [&](Reals(&set)[kRows][kVectors]) HWY_ATTR {
    Reals line[kVectors];
    for (Index v = 0; v < kVectors; ++v) line[v] = hn::Load(kReals, b + v * kWidth);
    for (Index i = 0; i < kRows; ++i) {
      const Reals factor = hn::Set(kReals, a[i]);
      for (Index v = 0; v < kVectors; ++v) add_product(set[i][v], factor, line[v]);
    }
    a += kPitch;
    b += kPitch;
  };
  const auto take_round = [&]() HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 16
    for (Index u = 0; u < kRoundDepth; ++u) step(sums[u % kSets]);
  };
  Lookahead::Pacer ahead(lookahead);
  for (const Real* const end = b + (depth - depth % kRoundDepth) * kPitch; b != end; take_round()) {
    ahead.tick();
  }
#pragma GCC unroll 1
  for (Index left = depth % kRoundDepth; left > 0; --left) step(sums[0]);

#pragma GCC unroll 8
  for (Index i = 0; i < kRows; ++i) {
#pragma GCC unroll 3
    for (Index v = 0; v < kVectors; ++v) {
      Reals sum = sums[0][i][v];
      for (Index set = 1; set < kSets; ++set) sum = hn::Add(sum, sums[set][i][v]);
      add_to(c + i * kPitch + v * kWidth, sum);
    }
  }
}

/// The product for 1 to kTileRows `rows`, and 1 to kTileVectors `vectors`.
template <class Real>
HWY_INLINE void multiply(const Tile<Real>& tile, Index rows, Index vectors, Lookahead& ahead) {
  using Kernel = void (*)(const Tile<Real>&, Lookahead&);
  static constexpr auto kKernels = for_each_count<kTileRows>([]<Index kRows>() {
    return for_each_count<kTileVectors>(
        []<Index kVectors>() -> Kernel { return &multiply_tile<kRows, kVectors, Real>; });
  });
  kKernels[rows - 1][vectors - 1](tile, ahead);
}

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
