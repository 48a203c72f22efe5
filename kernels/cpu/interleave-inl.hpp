// Turns a few vectors of columns into dense rows, and back, in registers and with no lane wasted.
// An even count is halved by a perfect shuffle. An odd count has no factor in common with the
// lanes, so one shuffle takes each value to its lane, and blends take it to its vector (Catanzaro,
// Keller and Garland, "A decomposition for in-place matrix transposition", 2014). Compiled once for
// each Highway target, and empty for all but AVX-512.
#if defined(TALLFIT_CPU_INTERLEAVE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_INTERLEAVE_INL
#undef TALLFIT_CPU_INTERLEAVE_INL
#else
#define TALLFIT_CPU_INTERLEAVE_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

#if TALLFIT_AVX512

/// A cache line of values.
template <class T>
using Line = hn::Vec<hn::ScalableTag<T>>;

/// For each lane, which lane it is taken from.
template <class T>
using Picks = std::array<hwy::MakeSigned<T>, kLanesOf<T>>;

template <class T>
HWY_INLINE Line<T> shuffled(Line<T> values, const Picks<T>& picks) {
  return hn::TableLookupLanes(values, hn::SetTableIndices(hn::ScalableTag<T>(), picks.data()));
}

/// The lanes of `high` are counted after those of `low`.
template <class T>
HWY_INLINE Line<T> pick(Line<T> low, Line<T> high, const Picks<T>& picks) {
  const __m512i lanes = _mm512_loadu_si512(picks.data());
  if constexpr (std::is_same_v<T, float>) {
    return {_mm512_permutex2var_ps(low.raw, lanes, high.raw)};
  } else {
    return {_mm512_permutex2var_pd(low.raw, lanes, high.raw)};
  }
}

/// Between kCount columns of a line's worth of rows, and the kCount lines that those rows fill.
template <class T, Index kCount>
class Interleaving {
 public:
  static HWY_INLINE void to_rows(Line<T> (&lines)[kCount]) {
    if constexpr (kCount % 2 == 0) {
      Line<T> halves[2][kCount / 2];
#pragma GCC unroll 16
      for (Index k = 0; k < kCount; ++k) halves[k % 2][k / 2] = lines[k];
      Half::to_rows(halves[0]);
      Half::to_rows(halves[1]);
#pragma GCC unroll 16
      for (Index k = 0; k < kCount; ++k) {
        lines[k] = pick<T>(halves[0][k / 2], halves[1][k / 2], kZips[k % 2]);
      }
    } else if constexpr (kCount > 1) {
      Line<T> placed[kCount];
#pragma GCC unroll 16
      for (Index k = 0; k < kCount; ++k) placed[k] = shuffled<T>(lines[k], kRowsByLane[k]);
      rotate<1>(placed);
#pragma GCC unroll 16
      for (Index k = 0; k < kCount; ++k) lines[k] = placed[k * kWidth % kCount];
    }
  }

  static HWY_INLINE void to_columns(Line<T> (&lines)[kCount]) {
    if constexpr (kCount % 2 == 0) {
      Line<T> halves[2][kCount / 2];
#pragma GCC unroll 16
      for (Index k = 0; k < kCount; ++k) {
        halves[k % 2][k / 2] = pick<T>(lines[k - k % 2], lines[k | 1], kUnzips[k % 2]);
      }
      Half::to_columns(halves[0]);
      Half::to_columns(halves[1]);
#pragma GCC unroll 16
      for (Index k = 0; k < kCount; ++k) lines[k] = halves[k % 2][k / 2];
    } else if constexpr (kCount > 1) {
      Line<T> placed[kCount];
#pragma GCC unroll 16
      for (Index k = 0; k < kCount; ++k) placed[k * kWidth % kCount] = lines[k];
      rotate<-1>(placed);
#pragma GCC unroll 16
      for (Index k = 0; k < kCount; ++k) lines[k] = shuffled<T>(placed[k], kLanesByRow[k]);
    }
  }

 private:
  using Half = Interleaving<T, (kCount + 1) / 2>;

  static constexpr Index kWidth = kLanesOf<T>;

  template <Index kTables>
  static constexpr auto tabulate(auto fill) {
    std::array<Picks<T>, kTables> tables{};
    for (Index i = 0; i < kTables * kWidth; ++i) fill(tables[i / kWidth], i / kWidth, i % kWidth);
    return tables;
  }

  static constexpr auto kZips = tabulate<2>([](auto& picks, int half, int lane) {
    picks[lane] = lane % 2 * kWidth + (half * kWidth + lane) / 2;
  });
  static constexpr auto kUnzips =
      tabulate<2>([](auto& picks, int parity, int lane) { picks[lane] = 2 * lane + parity; });
  static constexpr auto kLanesByRow = tabulate<kCount>(
      [](auto& picks, int col, int row) { picks[row] = (row * kCount + col) % kWidth; });
  static constexpr auto kRowsByLane = tabulate<kCount>(
      [](auto& picks, int col, int row) { picks[(row * kCount + col) % kWidth] = row; });

  static constexpr unsigned lanes_that_move(Index steps) {
    unsigned bits = 0;
    for (Index lane = 0; lane < kWidth; ++lane) bits |= (lane % kCount & steps ? 1U : 0U) << lane;
    return bits;
  }

  /// Lane l of each line comes from l lines on, or back, by one binary digit of l at a time.
  template <Index kSteps>
  static HWY_INLINE void rotate(Line<T> (&lines)[kCount]) {
    constexpr Index kDigit = kSteps < 0 ? -kSteps : kSteps;
    if constexpr (kDigit < std::min(kCount, kWidth)) {
      constexpr hn::Mask<hn::ScalableTag<T>> kMoves{lanes_that_move(kDigit)};
      Line<T> moved[kCount];
#pragma GCC unroll 16
      for (Index k = 0; k < kCount; ++k) {
        moved[k] = hn::IfThenElse(kMoves, lines[(k + kCount + kSteps) % kCount], lines[k]);
      }
#pragma GCC unroll 16
      for (Index k = 0; k < kCount; ++k) lines[k] = moved[k];
      rotate<2 * kSteps>(lines);
    }
  }
};

#endif

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
