// The affine pass's tiles for row-major rows. Outputs go in pairs, and meet each vector of X twice:
// as it is, and with its pairs of lanes swapped. That leaves little to shuffle before the scores
// are rows. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_ROW_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_ROW_TILES_INL
#undef TALLFIT_CPU_ROW_TILES_INL
#else
#define TALLFIT_CPU_ROW_TILES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/cpu/score_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// A vector of sums holds a pair of outputs, once for each pair of columns.
struct RowTiles {
  static constexpr Index kRowUnit = kLanes == 8 ? 24 : 12;

  /// As many as have registers for their sums and their values, beside a coefficient. Each
  /// count divides kRowUnit.
  static constexpr Index rows_at_once(Index outputs) {
    if (outputs == 1) return std::max<Index>(kLanes, 4);
    return std::min<Index>((kRegisters - 1) / (ceil_div(outputs, kPair) + 1), 4);
  }

  /// Where a tile reads the coefficient of column j for its output k.
  static constexpr Index place_of(Index outputs, Index j, Index k) {
    const Index swapped = k < outputs - outputs % kPair ? (j + k) % kPair : 0;
    return (j / kLanes * outputs + k - k % kPair + swapped) * kLanes + (j % kLanes ^ swapped);
  }

  template <class T, Index kOutputs>
  static HWY_NOINLINE void score(const ScoreTile& given) {
    constexpr Index kSums = ceil_div(kOutputs, kPair);
    constexpr Index kRows = rows_at_once(kOutputs);
    constexpr Index kPadded = round_up(kOutputs, kLanes);
    const ScoreTile tile = given;
    const Index whole = tile.cols - tile.cols % kLanes;
    const auto live = hn::FirstN(kDoubles, tile.cols - whole);
    const T* ahead = static_cast<const T*>(tile.ahead.first);
    const T* x = static_cast<const T*>(tile.x);
    const double* from = tile.bias != nullptr ? tile.bias : tile.so_far;
    const Index from_pitch = tile.bias != nullptr ? 0 : kPadded;
    double* to = tile.scores != nullptr ? tile.scores : tile.so_far;
    const Index to_pitch = tile.scores != nullptr ? tile.scores_pitch : kPadded;
    for (Index top = 0; top < tile.rows; top += kRows, x += kRows * tile.pitch) {
      Vector sums[kSums][kRows];
#pragma GCC unroll 8
      for (auto& lines : sums) zero(lines);
      const double* coef = tile.coef;
      const auto take = [&](Index col, bool partial) HWY_ATTR __attribute__((always_inline)) {
        const T* const wanted = ahead + col * tile.ahead.stretch;
        for (Index r = 0; r < kRows; ++r) __builtin_prefetch(wanted + r * tile.ahead.pitch);
        const Vector centre = hn::Load(kDoubles, tile.centre + col);
        Vector z[kRows];
#pragma GCC unroll 8
        for (Index r = 0; r < kRows; ++r) {
          z[r] = hn::Sub(load_doubles(x + r * tile.pitch + col), centre);
          if (partial) z[r] = hn::IfThenElseZero(live, z[r]);
        }
#pragma GCC unroll 2
        for (Index swapped = 0; swapped < kPair; ++swapped) {
#pragma GCC unroll 12
          for (Index k = swapped; k < kOutputs; k += kPair) {
            const Vector factors = hn::Load(kDoubles, coef + k * kLanes);
            for (Index r = 0; r < kRows; ++r) add_product(sums[k / kPair][r], z[r], factors);
          }
          for (Vector& values : z) values = swap_pairs(values);
        }
        coef += kOutputs * kLanes;
      };
#pragma GCC unroll 1
      for (Index col = 0; col < whole; col += kLanes) take(col, false);
      if (whole < tile.cols) take(whole, true);
      ahead += tile.ahead.advance;

      if constexpr (kOutputs == 1) {
        for (Index r = 0; r < kRows; r += kLanes, to += kLanes) {
          const Vector start =
              tile.bias != nullptr ? hn::Set(kDoubles, *tile.bias) : load_doubles(from + top + r);
          hn::StoreU(hn::Add(start, sums_of_lanes(sums[0] + r)), kDoubles, to);
        }
      } else {
#pragma GCC unroll 4
        for (Index r = 0; r < kRows; ++r, from += from_pitch, to += to_pitch) {
          Vector& last = sums[kSums - 1][r];
          if constexpr (kOutputs % kPair != 0) last = hn::Add(last, swap_pairs(last));
#pragma GCC unroll 6
          for (Index k = 0; k < kOutputs; k += kLanes) {
            Vector parts[kPairs];
            for (Index i = 0; i < kPairs; ++i) {
              parts[i] = sums[std::min(k / kPair + i, kSums - 1)][r];
            }
            store_first(kOutputs - k, hn::Add(load_doubles(from + k), sums_of_pairs(parts)),
                        to + k);
          }
        }
      }
    }
  }
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
