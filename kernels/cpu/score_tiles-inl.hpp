// The register tiles of the affine pass. They widen and centre X as they load it, which costs
// nothing beside the FMAs, whereas storing a panel of it would. Outputs go in pairs, and meet each
// vector of X twice: as it is, and with its pairs of lanes swapped. That leaves little to shuffle
// before the scores are rows. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_SCORE_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_SCORE_TILES_INL
#undef TALLFIT_CPU_SCORE_TILES_INL
#else
#define TALLFIT_CPU_SCORE_TILES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/squares-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

inline constexpr Index kMostTileOutputs = kLanes == 8 ? 16 : 6 * kPair;

/// What a tile prefetches. For each line of X that it reads, a row or a column, it asks for as much
/// of another.
struct Ahead {
  const void* first;
  Index pitch;        ///< From one line to the next.
  Index advance = 0;  ///< From one group of rows to the next.
  Index stretch = 1;  ///< How much further it goes along a line than the tile does along a row.
};

/// scores = (x − centre) × coef + bias, for some rows and outputs, a chunk of columns at a time.
struct ScoreTile {
  const void* x;
  Index pitch;  ///< From one row to the next, or if columns run down, between them.
  Index rows;
  Index cols;
  Ahead ahead;
  const double* centre;  ///< Padded to whole vectors.
  const double* coef;    ///< In the order in which the tile reads it.
  const double* bias;    ///< For the first chunk, and otherwise null.
  double* so_far;        ///< The earlier chunks' sums, in the tile's own order.
  /// For the last chunk, and otherwise null. Rows are stored in order, and in vectors, so
  /// each may spill into the next.
  double* scores;
  Index scores_pitch;
  bool by_output;  ///< Whether each kLanes rows are stored as a vector for each output instead.
};

using ScoreKernel = void (*)(const ScoreTile&);

/// For row-major rows. A vector of sums holds a pair of outputs, once for each pair of columns.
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

/// For columns that run down. Of a pair of rows and a pair of outputs, one vector of sums holds the
/// diagonal, and the next the other two.
struct ColumnTiles {
  static constexpr Index kRowUnit = 4 * kLanes;

  static constexpr Index place_of(Index outputs, Index j, Index k) { return j * outputs + k; }

  /// Output k's value, and if it has a partner that too, in every pair of lanes.
  template <Index kOutputs>
  static HWY_INLINE Vector load_pair(const double* values, Index k) {
    const bool alone = kPair == 1 || k + 1 == kOutputs;
    return alone ? hn::Set(kDoubles, values[k]) : hn::LoadDup128(kDoubles, values + k);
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
    const Index lead = static_cast<const T*>(tile.ahead.first) - static_cast<const T*>(tile.x);
    double* so_far = tile.so_far;
    double* to = tile.scores;
    for (Index top = 0; top < tile.rows;
         top += kLines * kLanes, so_far += kLines * kOutputs * kLanes) {
      Vector sums[kLines][kOutputs];
#pragma GCC unroll 32
      for (Index i = 0; i < kLines * kOutputs; ++i) {
        const Index k = i % kOutputs;
        sums[i / kOutputs][k] = tile.bias != nullptr ? load_pair<kOutputs>(tile.bias, k - k % kPair)
                                                     : hn::Load(kDoubles, so_far + i * kLanes);
      }
      const T* x = static_cast<const T*>(tile.x) + top;
      const double* coef = tile.coef;
      const auto centred = [&](Index j, Index line) HWY_ATTR __attribute__((always_inline)) {
        if (line == 0) prefetch(x + lead, kLines * kLanes * sizeof(T));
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
      const Vector values = k % kPair == 0 ? z : swapped;
      const Vector factors = load_pair<kOutputs>(coef, k - k % kPair);
      if constexpr (TALLFIT_AVX512) {  // Here GCC would copy half of the sums around add_product.
        sums[k] = hn::MulAdd(values, factors, sums[k]);
      } else {
        add_product(sums[k], values, factors);
      }
    }
  }

  template <std::size_t kOutputs>
  static HWY_INLINE void store(const Vector (&sums)[kOutputs], double* to, const ScoreTile& tile) {
    if (!tile.by_output) return store_rows(sums, to, tile.scores_pitch);
#pragma GCC unroll 16
    for (Index k = 0; k < Index{kOutputs}; ++k) {
      const Index first = k - k % kPair;
      const bool alone = kPair == 1 || first + 1 == kOutputs;
      const Vector crossed = alone ? sums[k] : swap_pairs(sums[first + (alone ? 0 : 1)]);
      hn::Store(k == first ? hn::OddEven(crossed, sums[first]) : hn::OddEven(sums[first], crossed),
                kDoubles, to + k * kLanes);
    }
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
        const Vector crossed = alone ? swap_pairs(sums[k]) : sums[k + (alone ? 0 : 1)];
        rows[kPair - 1][i] = alone ? crossed : hn::OddEven(sums[k], crossed);
        rows[0][i] = alone ? sums[k] : hn::OddEven(crossed, sums[k]);
      }
      for (auto& lines : rows) transpose_pairs(lines);
#pragma GCC unroll 8
      for (Index r = 0; r < kLanes; ++r) {
        store_first(kOutputs - left, rows[r % kPair][r / kPair], to + r * pitch + left);
      }
    }
  }
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
