// The affine pass's tiles for columns that run down. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_COLUMN_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_COLUMN_TILES_INL
#undef TALLFIT_CPU_COLUMN_TILES_INL
#else
#define TALLFIT_CPU_COLUMN_TILES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "kernels/cpu/direct_output-inl.hpp"
#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/score_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// Outputs go alone or in pairs, as in RowTiles. Pairs halve the loads of coefficients, but must be
/// taken apart at the end: of a pair of rows and a pair of outputs, one vector of sums holds the
/// diagonal, and the next the other two.
template <Index kTogether>
struct ColumnTiles {
  static constexpr Index kRowUnit = 4 * kLanes;

  static constexpr Index place_of(Index outputs, Index j, Index k) { return j * outputs + k; }

  /// Output k's value, and if it has a partner that too, in every pair of lanes.
  template <Index kOutputs>
  static HWY_INLINE Vector load_for(const double* values, Index k) {
    const Index first = k - k % kTogether;
    const bool alone = kTogether == 1 || first + 1 == kOutputs;
    return alone ? hn::Set(kDoubles, values[first]) : hn::LoadDup128(kDoubles, values + first);
  }

  /// Of each column. Zen 5's memory serves many columns best a single cache line at a time.
  static constexpr Index vectors_at_once(Index outputs, Index value_bytes) {
    const Index most = outputs <= 2 ? 4 : 2 * outputs + 4 < kRegisters ? 2 : 1;
    return TALLFIT_AVX512 ? std::min(most, kCacheLine / (kLanes * value_bytes)) : most;
  }

  template <class T, Index kOutputs>
  static HWY_NOINLINE void score(const ScoreTile& given) {
    constexpr Index kLines = vectors_at_once(kOutputs, sizeof(T));
    const ScoreTile tile = given;
    const T* next_ahead = static_cast<const T*>(tile.ahead.first);
    double* so_far = tile.so_far;
    double* to = tile.scores;
    for (Index top = 0; top < tile.rows;
         top += kLines * kLanes, so_far += kLines * kOutputs * kLanes) {
      Vector sums[kLines][kOutputs];
#pragma GCC unroll 32
      for (Index i = 0; i < kLines * kOutputs; ++i) {
        const Index k = i % kOutputs;
        sums[i / kOutputs][k] = tile.bias != nullptr ? load_for<kOutputs>(tile.bias, k)
                                                     : hn::Load(kDoubles, so_far + i * kLanes);
      }
      const T* x = static_cast<const T*>(tile.x) + top;
      const T* ahead = std::exchange(next_ahead, next_ahead + kLines * tile.ahead.advance);
      const double* coef = tile.coef;
      const auto centred = [&](Index j, Index line) HWY_ATTR __attribute__((always_inline)) {
        if (line == 0) prefetch(ahead, kLines * kLanes * sizeof(T));
        return hn::Sub(load_doubles(x + line * kLanes), hn::Set(kDoubles, tile.centre[j]));
      };
      // Each vector is loaded a turn early, or the FMAs that wait for it would fill the scheduler.
      Vector z = centred(0, 0);
      const auto take = [&](Index j, bool last) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 4
        for (Index i = 1; i < kLines; ++i) {
          add_column(std::exchange(z, centred(j, i)), coef, sums[i - 1]);
        }
        x += tile.pitch;
        ahead += tile.ahead.pitch;
        add_column(last ? z : std::exchange(z, centred(j + 1, 0)), coef, sums[kLines - 1]);
        coef += kOutputs;
      };
      // If one instruction read every column, a hardware prefetcher could learn their pitch, and
      // spend up to half of the bandwidth on what lies past the last.
#pragma GCC unroll 8
      for (Index j = 0; j < tile.cols - 1; ++j) take(j, false);
      take(tile.cols - 1, true);
      if (to == nullptr) {
#pragma GCC unroll 32
        for (Index i = 0; i < kLines * kOutputs; ++i) {
          hn::Store(sums[i / kOutputs][i % kOutputs], kDoubles, so_far + i * kLanes);
        }
        continue;
      }
#if TALLFIT_AVX512
      if (tile.output != nullptr) {
#pragma GCC unroll 4
        for (auto& of_rows : sums) separate(of_rows);
        tile.output->put<T>(sums);
        continue;
      }
#endif
#pragma GCC unroll 4
      for (Index i = 0; i < kLines; ++i, to += kLanes * tile.scores_pitch) {
        store(sums[i], to, tile);
      }
    }
  }

  template <std::size_t kOutputs>
  static HWY_INLINE void add_column(Vector z, const double* coef, Vector (&sums)[kOutputs]) {
    const Vector swapped = swap_pairs(z);
#pragma GCC unroll 16
    for (Index k = 0; k < Index{kOutputs}; ++k) {
      const Vector values = k % kTogether == 0 ? z : swapped;
      const Vector factors = load_for<kOutputs>(coef, k);
      if constexpr (TALLFIT_AVX512) {  // Here GCC would copy half of the sums around add_product.
        sums[k] = hn::MulAdd(values, factors, sums[k]);
      } else {
        add_product(sums[k], values, factors);
      }
    }
  }

  /// Leaves a vector for each output.
  template <std::size_t kOutputs>
  static HWY_INLINE void separate(Vector (&sums)[kOutputs]) {
#pragma GCC unroll 8
    for (std::size_t k = 1; k < (kTogether > 1 ? kOutputs : 0); k += 2) {
      const Vector crossed = swap_pairs(sums[k]);
      sums[k] = hn::OddEven(sums[k - 1], crossed);
      sums[k - 1] = hn::OddEven(crossed, sums[k - 1]);
    }
  }

  template <std::size_t kOutputs>
  static HWY_INLINE void store(Vector (&sums)[kOutputs], double* to, const ScoreTile& tile) {
    if (!tile.by_output) return store_rows(sums, to, tile.scores_pitch);
    separate(sums);
#pragma GCC unroll 16
    for (std::size_t k = 0; k < kOutputs; ++k) hn::Store(sums[k], kDoubles, to + k * kLanes);
  }

  /// From two outputs' sums, the even rows or the odd, each in a pair of lanes.
  template <bool kOdd>
  static HWY_INLINE Vector rows_of(Vector first, Vector second) {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (kTogether == 1) {
      return kOdd ? hn::InterleaveUpper(kDoubles, first, second)
                  : hn::InterleaveLower(kDoubles, first, second);
    }
#endif
    return kOdd ? hn::OddEven(first, second) : hn::OddEven(second, first);
  }

  template <std::size_t kOutputs>
  static HWY_INLINE void store_rows(const Vector (&sums)[kOutputs], double* to, Index pitch) {
    if constexpr (kOutputs == 1) return hn::StoreU(sums[0], kDoubles, to);
    constexpr Index kLast = kOutputs - 1;
#pragma GCC unroll 6
    for (Index left = kLast / kLanes * kLanes; left >= 0; left -= kLanes) {
      Vector rows[kPair][kPairs];  // The even ones, and the odd.
#pragma GCC unroll 4
      for (Index i = 0; i < kPairs; ++i) {
        const Index k = std::min(left + i * kPair, kLast - kLast % kPair);
        const bool alone = kPair == 1 || k == kLast;
        const Vector next = alone ? swap_pairs(sums[k]) : sums[k + (alone ? 0 : 1)];
        rows[kPair - 1][i] = alone ? next : rows_of<true>(sums[k], next);
        rows[0][i] = alone ? sums[k] : rows_of<false>(sums[k], next);
      }
      for (auto& lines : rows) transpose_pairs(lines);
#pragma GCC unroll 8
      for (Index r = 0; r < kLanes; ++r) {
        store_first(kOutputs - left, rows[r % kPair][r / kPair], to + r * pitch + left);
      }
    }
  }
};

using PairedTiles = ColumnTiles<kPair>;
/// For few columns. On AVX-512, taking pairs apart would cost them more than pairing saves.
using ThinTiles = ColumnTiles<TALLFIT_AVX512 ? 1 : kPair>;

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
