// The inner loops of the affine pass. A sweep widens and centres some rows, and can multiply them
// by one output's factors on the way. A register tile takes the other outputs from the sweep's
// panel, with its vectors across the outputs, so that nothing has to be transposed. Compiled once
// for each Highway target.
#if defined(TALLFIT_CPU_SCORE_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_SCORE_TILES_INL
#undef TALLFIT_CPU_SCORE_TILES_INL
#else
#define TALLFIT_CPU_SCORE_TILES_INL
#endif

#include <hwy/highway.h>

#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/squares-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// Some columns of some rows.
struct Sweep {
  const void* x;
  Index pitch;  ///< From one row to the next, or if columns run down, between them.
  Index rows;   ///< A multiple of kLanes, or if columns run down, of its square.
  Index cols;
  const double* centre;  ///< Padded to whole vectors, like `factors`.
  const double* factors;
  const double* bias;  ///< Null to go on from the present dots.
  double* dots;
  double* panel;
  Index panel_rows;
};

/// With kKeeps, the panel gets, for each vector of columns, that vector of every row. With kDots,
/// each row's dot product with the factors is added to its place in `dots`.
template <class T, bool kKeeps, bool kDots>
HWY_NOINLINE void sweep_rows(const Sweep& given, Lookahead& lookahead) {
  const Sweep sweep = given;
  Lookahead::Pacer ahead(lookahead);
  const Index whole = sweep.cols - sweep.cols % kLanes;
  const auto live = hn::FirstN(kDoubles, sweep.cols - whole);
  const Vector bias = hn::Set(kDoubles, sweep.bias != nullptr ? *sweep.bias : 0);
  const T* rows = static_cast<const T*>(sweep.x);
  for (Index top = 0; top < sweep.rows; top += kLanes, rows += kLanes * sweep.pitch) {
    Square sums;
    zero(sums);
    double* to = sweep.panel + top * kLanes;
    const auto take = [&](Index col, bool partial) HWY_ATTR __attribute__((always_inline)) {
      ahead.tick();
      const Vector centre = hn::Load(kDoubles, sweep.centre + col);
      const Vector factors = hn::Load(kDoubles, sweep.factors + col);
      for (Index r = 0; r < kLanes; ++r) {
        const Vector z = hn::Sub(load_doubles(rows + r * sweep.pitch + col), centre);
        if constexpr (kKeeps) hn::Store(z, kDoubles, to + r * kLanes);
        sums[r] = hn::MulAdd(partial ? hn::IfThenElseZero(live, z) : z, factors, sums[r]);
      }
      to += sweep.panel_rows * kLanes;
    };
#pragma GCC unroll 1
    for (Index col = 0; col < whole; col += kLanes) take(col, false);
    if (whole < sweep.cols) take(whole, true);
    if constexpr (kDots) {
      const Vector start = sweep.bias != nullptr ? bias : hn::Load(kDoubles, sweep.dots + top);
      hn::Store(hn::Add(start, sums_of_lanes(sums)), kDoubles, sweep.dots + top);
    }
  }
}

/// The same for columns that run down, which the panel gets one after another.
template <class T, bool kKeeps, bool kDots>
HWY_NOINLINE void sweep_columns(const Sweep& given, Lookahead& lookahead) {
  const Sweep sweep = given;
  Lookahead::Pacer ahead(lookahead);
  for (Index top = 0; top < sweep.rows; top += kLanes * kLanes) {
    Square sums;
    for (Index i = 0; i < kLanes; ++i) {
      sums[i] = sweep.bias != nullptr ? hn::Set(kDoubles, *sweep.bias)
                                      : hn::Load(kDoubles, sweep.dots + top + i * kLanes);
    }
    const T* from = static_cast<const T*>(sweep.x) + top;
    double* to = sweep.panel + top;
#pragma GCC unroll 1
    for (Index j = 0; j < sweep.cols; ++j, from += sweep.pitch, to += sweep.panel_rows) {
      ahead.tick();
      const Vector centre = hn::Set(kDoubles, sweep.centre[j]);
      const Vector factor = hn::Set(kDoubles, sweep.factors[j]);
      for (Index i = 0; i < kLanes; ++i) {
        const Vector z = hn::Sub(load_doubles(from + i * kLanes), centre);
        if constexpr (kKeeps) hn::Store(z, kDoubles, to + i * kLanes);
        sums[i] = hn::MulAdd(z, factor, sums[i]);
      }
    }
    for (Index i = 0; kDots && i < kLanes; ++i) {
      hn::Store(sums[i], kDoubles, sweep.dots + top + i * kLanes);
    }
  }
}

/// A tile's sums and its operands fill the 16 registers of AVX2.
inline constexpr Index kTileSums = 12;
inline constexpr Index kMostOutputVectors = 3;
/// A step of a tile takes kLanes columns, and about as long as so many steps of a sweep.
inline constexpr Index kTileStepTicks = 3;

/// to = from + panel × coef, for some vectors of outputs.
struct ScoreTile {
  const double* panel;
  Index panel_rows;  ///< A multiple of kTileSums. A tile may run past `rows` up to here.
  Index rows;
  Index cols;
  const double* coef;  ///< Each column's vectors side by side.
  const double* from;
  Index from_pitch;  ///< 0 for the bias.
  double* to;
  Index to_pitch;  ///< The rows are stored in order, so each may spill into the next.
};

template <Index kVectors, bool kRunsDown>
HWY_NOINLINE void score_tile(const ScoreTile& given, Lookahead& lookahead) {
  const ScoreTile tile = given;
  constexpr Index kRows = kTileSums / kVectors;
  constexpr Index kRowStep = kRunsDown ? 1 : kLanes;
  const Index col_step = kRunsDown ? tile.panel_rows : 1;
  Lookahead::Pacer ahead(lookahead);
  const double* from = tile.from;
  double* to = tile.to;
  for (Index top = 0; top < tile.rows; top += kRows) {
    Vector sums[kRows][kVectors];
#pragma GCC unroll 12
    for (Index r = 0; r < kRows; ++r, from += tile.from_pitch) {
      for (Index v = 0; v < kVectors; ++v) sums[r][v] = load_doubles(from + v * kLanes);
    }
    const double* coef = tile.coef;
    const auto add_column = [&](const double* z) HWY_ATTR __attribute__((always_inline)) {
      Vector factors[kVectors];
      for (Vector& factor : factors) {
        factor = hn::Load(kDoubles, coef);
        coef += kLanes;
      }
#pragma GCC unroll 12
      for (Index r = 0; r < kRows; ++r) {
        const Vector value = hn::Set(kDoubles, z[r * kRowStep]);
        for (Index v = 0; v < kVectors; ++v) add_product(sums[r][v], value, factors[v]);
      }
    };
    const double* z = tile.panel + top * kRowStep;
    Index left = tile.cols;
    for (; left >= kLanes; left -= kLanes, z += kLanes * tile.panel_rows) {
      ahead.tick(kTileStepTicks);
#pragma GCC unroll 8
      for (Index j = 0; j < kLanes; ++j) add_column(z + j * col_step);
    }
    if (left > 0) ahead.tick(kTileStepTicks);
#pragma GCC unroll 1
    for (; left > 0; --left, z += col_step) add_column(z);
#pragma GCC unroll 12
    for (Index r = 0; r < kRows; ++r, to += tile.to_pitch) {
      for (Index v = 0; v < kVectors; ++v) hn::StoreU(sums[r][v], kDoubles, to + v * kLanes);
    }
  }
}

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
