// The inner loops of the affine pass. A sweep widens and centres some rows, and takes up to three
// outputs as dot products on the way. A register tile takes the others from the sweep's panel, with
// its vectors across the outputs, so that nothing has to be transposed. Compiled once for each
// Highway target.
#if defined(TALLFIT_CPU_SCORE_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_SCORE_TILES_INL
#undef TALLFIT_CPU_SCORE_TILES_INL
#else
#define TALLFIT_CPU_SCORE_TILES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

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
  const double* centre;   ///< Padded to whole vectors.
  const double* factors;  ///< The same, for each dot product.
  Index factor_pitch;
  const double* bias;  ///< Null to go on from the present dots.
  double* dots;
  Index dot_pitch;
  double* panel;
  Index panel_rows;

  Vector dots_so_far(Index k, Index row) const {
    return bias != nullptr ? hn::Set(kDoubles, bias[k])
                           : hn::Load(kDoubles, dots + k * dot_pitch + row);
  }
};

/// Adds kDots dot products of each row to `dots`. With kKeeps, the panel gets, for each vector of
/// columns, that vector of every row.
template <class T, bool kKeeps, Index kDots>
HWY_NOINLINE void sweep_rows(const Sweep& given, Lookahead& lookahead) {
  const Sweep sweep = given;
  Lookahead::Pacer ahead(lookahead);
  const Index whole = sweep.cols - sweep.cols % kLanes;
  const auto live = hn::FirstN(kDoubles, sweep.cols - whole);
  const T* rows = static_cast<const T*>(sweep.x);
  for (Index top = 0; top < sweep.rows; top += kLanes, rows += kLanes * sweep.pitch) {
    Square sums[std::max<Index>(kDots, 1)];
#pragma GCC unroll 3
    for (Square& square : sums) zero(square);
    double* to = sweep.panel + top * kLanes;
    const auto take = [&](Index col, bool partial) HWY_ATTR __attribute__((always_inline)) {
      ahead.tick();
      const Vector centre = hn::Load(kDoubles, sweep.centre + col);
      Vector factors[std::max<Index>(kDots, 1)];
      for (Index k = 0; k < kDots; ++k) {
        factors[k] = hn::Load(kDoubles, sweep.factors + k * sweep.factor_pitch + col);
      }
#pragma GCC unroll 8
      for (Index r = 0; r < kLanes; ++r) {
        Vector z = hn::Sub(load_doubles(rows + r * sweep.pitch + col), centre);
        if constexpr (kKeeps) hn::Store(z, kDoubles, to + r * kLanes);
        if (partial) z = hn::IfThenElseZero(live, z);
        for (Index k = 0; k < kDots; ++k) sums[k][r] = hn::MulAdd(z, factors[k], sums[k][r]);
      }
      to += sweep.panel_rows * kLanes;
    };
#pragma GCC unroll 1
    for (Index col = 0; col < whole; col += kLanes) take(col, false);
    if (whole < sweep.cols) take(whole, true);
#pragma GCC unroll 3
    for (Index k = 0; k < kDots; ++k) {
      hn::Store(hn::Add(sweep.dots_so_far(k, top), sums_of_lanes(sums[k])), kDoubles,
                sweep.dots + k * sweep.dot_pitch + top);
    }
  }
}

/// The same for columns that run down, which the panel gets one after another.
template <class T, bool kKeeps, Index kDots>
HWY_NOINLINE void sweep_columns(const Sweep& given, Lookahead& lookahead) {
  const Sweep sweep = given;
  Lookahead::Pacer ahead(lookahead);
  for (Index top = 0; top < sweep.rows; top += kLanes * kLanes) {
    Square sums[std::max<Index>(kDots, 1)];
#pragma GCC unroll 24
    for (Index i = 0; i < kDots * kLanes; ++i) {
      sums[i / kLanes][i % kLanes] = sweep.dots_so_far(i / kLanes, top + i % kLanes * kLanes);
    }
    const T* from = static_cast<const T*>(sweep.x) + top;
    double* to = sweep.panel + top;
#pragma GCC unroll 1
    for (Index j = 0; j < sweep.cols; ++j, from += sweep.pitch, to += sweep.panel_rows) {
      ahead.tick();
      const Vector centre = hn::Set(kDoubles, sweep.centre[j]);
      Vector factors[std::max<Index>(kDots, 1)];
      for (Index k = 0; k < kDots; ++k) {
        factors[k] = hn::Set(kDoubles, sweep.factors[k * sweep.factor_pitch + j]);
      }
#pragma GCC unroll 8
      for (Index i = 0; i < kLanes; ++i) {
        const Vector z = hn::Sub(load_doubles(from + i * kLanes), centre);
        if constexpr (kKeeps) hn::Store(z, kDoubles, to + i * kLanes);
        for (Index k = 0; k < kDots; ++k) sums[k][i] = hn::MulAdd(z, factors[k], sums[k][i]);
      }
    }
#pragma GCC unroll 24
    for (Index i = 0; i < kDots * kLanes; ++i) {
      hn::Store(sums[i / kLanes][i % kLanes], kDoubles,
                sweep.dots + i / kLanes * sweep.dot_pitch + top + i % kLanes * kLanes);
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
