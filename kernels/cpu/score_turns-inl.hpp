// Short row-major rows cost less to turn than their sums do to add up. Once turned, they are
// ColumnTiles' work, in one chunk. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_SCORE_TURNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_SCORE_TURNS_INL
#undef TALLFIT_CPU_SCORE_TURNS_INL
#else
#define TALLFIT_CPU_SCORE_TURNS_INL
#endif

#include <hwy/highway.h>

#include <cstddef>

#include "kernels/cpu/column_tiles-inl.hpp"
#include "kernels/cpu/for_count.hpp"
#include "kernels/cpu/interleave-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// A piece of rows, to be turned in L1.
struct PieceToTurn {
  const void* x;  ///< The gap after each row is read too.
  Index rows;
  void* columns;
  Index pitch;  ///< Between the columns.
  const std::byte* ahead;
  Index fetch_bytes;  ///< How far `ahead` moves for each cache line that is read.
};

/// One way to turn the rows, or neither if RowTiles are as quick.
struct Turn {
  void (*to_columns)(const PieceToTurn&) = nullptr;
  Index fetch_bytes = 0;       ///< Its share of the prefetching. The tiles do the rest.
  ScoreKernel tile = nullptr;  ///< Turns them as it multiplies.

  bool exists() const { return to_columns != nullptr || tile != nullptr; }
};

#if TALLFIT_AVX512

/// Rows are turned in their own type, which for float32 halves the shuffles.
template <class T, Index kPitch>
void turn_to_columns(const PieceToTurn& given) {
  constexpr hn::ScalableTag<T> kTag;
  constexpr Index kWidth = kLanesOf<T>;
  const PieceToTurn piece = given;
  const T* from = static_cast<const T*>(piece.x);
  T* const to = static_cast<T*>(piece.columns);
  const std::byte* ahead = piece.ahead;
  for (Index top = 0; top < piece.rows; top += kWidth) {
    Line<T> lines[kPitch];
#pragma GCC unroll 16
    for (Index j = 0; j < kPitch; ++j, from += kWidth, ahead += piece.fetch_bytes) {
      __builtin_prefetch(ahead);
      lines[j] = hn::LoadU(kTag, from);
    }
    Interleaving<T, kPitch>::to_columns(lines);
#pragma GCC unroll 16
    for (Index j = 0; j < kPitch; ++j) hn::Store(lines[j], kTag, to + j * piece.pitch + top);
  }
}

/// For a single output the turn is half of the work, and only the shortest rows repay it.
inline Turn turn_for(const MatrixView& x, Index outputs, bool /*by_output*/) {
  constexpr Index kMostPitch = 16;
  const bool floats = x.type == DType::float32;
  const Index most_pitch = outputs > 1 ? kMostPitch : floats ? 12 : 4;
  if (runs_down(x) || x.leading > most_pitch || size_of(x.type) < 4) return {};
  return for_count<kMostPitch>(x.leading, [&]<Index kPitch>() -> Turn {
    return {
        .to_columns = floats ? &turn_to_columns<float, kPitch> : &turn_to_columns<double, kPitch>,
        .fetch_bytes = outputs > 1 ? 0 : kCacheLine / 2};
  });
}

#else

inline constexpr Index kMostTurnedCols = 6;

/// A store costs more here than a shuffle, so rows are turned in registers, a square at a time.
template <class T, Index kOutputs>
HWY_NOINLINE void turn_and_score(const ScoreTile& given) {
  const ScoreTile tile = given;
  const T* x = static_cast<const T*>(tile.x);
  const Index lead = static_cast<const T*>(tile.ahead.first) - x;
  double* to = tile.scores;
  for (Index top = 0; top < tile.rows; top += kLanes) {
    Vector sums[kOutputs];
#pragma GCC unroll 8
    for (Index k = 0; k < kOutputs; ++k) sums[k] = ThinTiles::load_for<kOutputs>(tile.bias, k);
    prefetch(x + lead, 8 * kLanes * sizeof(T));
#pragma GCC unroll 8
    for (Index left = 0; left < kMostTurnedCols; left += kLanes) {
      if (left >= tile.cols) break;
      Square z;
      load_square(x + left, tile.pitch, z);
      for (Vector& row : z) row = hn::Sub(row, hn::Load(kDoubles, tile.centre + left));
      transpose(z);
#pragma GCC unroll 8
      for (Index j = 0; j < kLanes; ++j) {
        if (left + j >= kMostTurnedCols || left + j >= tile.cols) break;
        ThinTiles::add_column(z[j], tile.coef + (left + j) * kOutputs, sums);
      }
    }
    ThinTiles::store(sums, to, tile);
    x += kLanes * tile.pitch;
    to += kLanes * tile.scores_pitch;
  }
}

/// Rows of float64 wait for memory either way, unless the scores are wanted `by_output`, which
/// would need a turn of them.
inline Turn turn_for(const MatrixView& x, Index outputs, bool by_output) {
  constexpr Index kMostOutputs = 8;
  constexpr Index kMostPitch = 8;
  const bool gains = x.type == DType::float32 || (x.type == DType::float64 && by_output);
  if (kLanes == 1 || runs_down(x) || !gains || outputs > kMostOutputs || x.cols > kMostTurnedCols ||
      x.leading > kMostPitch) {
    return {};
  }
  return for_count<kMostOutputs>(outputs, [&]<Index kOutputs>() -> Turn {
    return {.tile = x.type == DType::float32 ? &turn_and_score<float, kOutputs>
                                             : &turn_and_score<double, kOutputs>};
  });
}

#endif

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
