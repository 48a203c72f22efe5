// What a register tile of the affine pass is given. Tiles widen and centre X as they load it, which
// costs nothing beside the FMAs, whereas storing a panel of it would. Compiled once for each
// Highway target.
#if defined(TALLFIT_CPU_SCORE_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_SCORE_TILES_INL
#undef TALLFIT_CPU_SCORE_TILES_INL
#else
#define TALLFIT_CPU_SCORE_TILES_INL
#endif

#include <hwy/highway.h>

#include "kernels/cpu/squares-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

class DirectOutput;

inline constexpr Index kMostTileOutputs = kLanes == 8 ? 16 : 6 * kPair;

/// What a tile prefetches. For each line of X that it reads, a row or a column, it asks for as much
/// of another.
struct Ahead {
  const void* first;
  Index pitch;        ///< From one line to the next.
  Index advance = 0;  ///< From one group of rows to the next, or in ColumnTiles one vector of them.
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
  DirectOutput* output;  ///< If there is one, it takes the scores in place of `scores`.
};

using ScoreKernel = void (*)(const ScoreTile&);

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
