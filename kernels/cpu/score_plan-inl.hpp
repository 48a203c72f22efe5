// An affine map as the register tiles read it, and the sizes in which they take X. Compiled once
// for each Highway target.
#if defined(TALLFIT_CPU_SCORE_PLAN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_SCORE_PLAN_INL
#undef TALLFIT_CPU_SCORE_PLAN_INL
#else
#define TALLFIT_CPU_SCORE_PLAN_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/common/affine_map.hpp"
#include "kernels/cpu/column_tiles-inl.hpp"
#include "kernels/cpu/for_count.hpp"
#include "kernels/cpu/row_tiles-inl.hpp"
#include "kernels/cpu/score_turns-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// All threads share it.
class ScorePlan {
 public:
  /// Outputs that share a tile.
  struct Bundle {
    Index first;
    Index outputs;
    ScoreKernel for_x;
    ScoreKernel for_copy;  ///< Of the last rows, as doubles that need no turning.
  };

  ScorePlan(const AffineMap& map, const MatrixView& x)
      : outputs(map.outputs),
        turn(turn_for(x, outputs, compares_outputs(map))),
        down(runs_down(x) || turn.exists()),
        by_output(down && compares_outputs(map)),
        padded_cols(round_up(x.cols, kLanes)),
        centre(padded_cols),
        coef(outputs * padded_cols),
        bias(round_up(outputs, kLanes)) {
    for (const Workspace* memory : {&centre, &coef, &bias}) memory->clear();
    std::copy_n(map.centre, x.cols, centre.data());
    std::copy_n(map.bias, outputs, bias.data());
    if (down) {
      // NOLINTNEXTLINE(bugprone-branch-clone): the two differ only on AVX-512.
      x.cols <= kMostThinCols ? make_bundles<ThinTiles>(map, x) : make_bundles<PairedTiles>(map, x);
      if (turn.tile != nullptr) bundles[0].for_x = turn.tile;
      cut_columns(x);
    } else {
      make_bundles<RowTiles>(map, x);
      cut_rows(x);
    }
  }

  Index outputs;
  Turn turn;
  bool down;       ///< Whether vectors run down the rows.
  bool by_output;  ///< As in ScoreTile.
  Index padded_cols;
  Workspace centre;
  Workspace coef;
  Workspace bias;
  std::vector<Bundle> bundles;
  Index row_unit = 0;    ///< Tiles take whole multiples.
  Index chunk_cols = 0;  ///< The columns of one call of a tile.
  Index piece_rows = 0;  ///< Its rows, whose scores stay in L1.
  Index block_rows = 0;  ///< A chunk runs through so many rows before the next chunk starts.

 private:
  // These were tuned on Zen 3 and Zen 5, with 9 outputs and with 1.
  static constexpr Index kMostThinCols = 16;
  static constexpr Index kChunkCoefficients = 2304;
  static constexpr Index kPieceBytes = TALLFIT_AVX512 ? 32768 : 8192;
  static constexpr Index kPieceScores = TALLFIT_AVX512 ? 2304 : 768;
  static constexpr Index kColumnBlockRows = 4096;
  static constexpr Index kColumnBlockScores = 32768;

  static bool compares_outputs(const AffineMap& map) {
    return map.ending != Ending::values && map.ending != Ending::residuals;
  }

  template <class Tiles>
  static ScoreKernel tile_for(DType type, Index outputs) {
    return visit_float_type(type, [&]<class T>(T) {
      return for_count<kMostTileOutputs>(outputs, []<Index kOutputs>() -> ScoreKernel {
        return &Tiles::template score<T, kOutputs>;
      });
    });
  }

  /// Only the last bundle may end in part of a vector. It comes first, since what it spills into
  /// the next row is for the others to overwrite.
  template <class Tiles>
  void make_bundles(const AffineMap& map, const MatrixView& x) {
    const Index count = ceil_div(outputs, kMostTileOutputs);
    for (Index index = count - 1, end = outputs; index >= 0; --index) {
      const Index first = ceil_div(outputs, kLanes) * index / count * kLanes;
      const Index width = std::exchange(end, first) - first;
      bundles.push_back(
          {first, width, tile_for<Tiles>(x.type, width), tile_for<Tiles>(DType::float64, width)});
      double* const own = coef.data() + first * padded_cols;
      for (Index k = 0; k < width; ++k) {
        for (Index j = 0; j < x.cols; ++j) {
          own[Tiles::place_of(width, j, k)] = map.coef[(first + k) * x.cols + j];
        }
      }
    }
  }

  /// A bundle's coefficients stay in L1. If bundles take turns there, enough rows must repay it.
  void cut_rows(const MatrixView& x) {
    row_unit = RowTiles::kRowUnit;
    chunk_cols = round_up(even_share(x.cols, kChunkCoefficients / bundles[0].outputs), kLanes);
    const Index most =
        std::min(kPieceScores / outputs, kPieceBytes / (chunk_cols * size_of(x.type)));
    piece_rows = round_up(std::max<Index>(most, bundles.size() > 1 ? 48 : 1), row_unit);
    block_rows = piece_rows;
  }

  /// Whether over 4 of 16 columns would compete for one set of L1, as they do if they lie near a
  /// multiple of 2 KiB apart. A tile that comes back to a line, as only the narrower targets' do,
  /// would find it gone.
  static bool crowd_the_cache(const MatrixView& x) {
    constexpr Index kWayBytes = 4096;
    Index rivals = 0;
    for (Index j = 0; j < std::min<Index>(x.cols, 16); ++j) {
      const Index place = j * x.col_stride() * size_of(x.type) % kWayBytes;
      rivals += std::min(place, kWayBytes - place) < kCacheLine ? 1 : 0;
    }
    return rivals > 4;
  }

  /// Each column is a stream, and is read in long runs. Few streams are quicker to fetch, and many
  /// spread the cost of loading and storing the sums.
  void cut_columns(const MatrixView& x) {
    row_unit = PairedTiles::kRowUnit;
    const Index uncrowded = kLanes < 8 && crowd_the_cache(x) ? 6 : 16;
    chunk_cols = runs_down(x) ? even_share(x.cols, outputs <= 3 ? 8 : uncrowded) : x.cols;
    const Index most_rows = TALLFIT_AVX512 && size_of(x.type) <= 4 ? 256 : 128;
    piece_rows = round_up(std::clamp<Index>(kPieceScores / outputs, 32, most_rows), row_unit);
    const Index most = std::clamp<Index>(kColumnBlockScores / outputs, 1, kColumnBlockRows);
    block_rows = round_up(most, piece_rows);
  }
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
