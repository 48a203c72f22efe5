// How the scatter kernel divides its work and its shared memory. scatter.cu gives the picture.
#pragma once

#include <cstdint>

#include "kernels/common/rows.hpp"
#include "kernels/cuda/staged_tile.hpp"
#include "src/cuda/card.hpp"

namespace tallfit::gpu {

/// These follow from the cards' limits. None has been tuned by timing yet.
struct ScatterTuning {
  /// With 64 registers of sums a thread, one such block fills a multiprocessor's register file.
  static constexpr int kWarps = 16;
  static constexpr int kThreads = 32 * kWarps;
  /// A full job is then 4 × 4 warp tiles, one to each warp.
  static constexpr int kStripCols = 128;
  /// Up to here one job holds the whole triangle: 15 warp tiles.
  static constexpr int kMaxSingleStripCols = 160;
  static constexpr int kMaxStepRows = 256;
  /// Three stages in flight cover memory latency at an H100's bandwidth. Cards on the FMA path
  /// are bound by arithmetic, and short of shared memory.
  static constexpr int kTensorCoreStages = 4;
  static constexpr int kFmaStages = 2;
  /// Warps that share a tile add up their sums through this much shared memory.
  static constexpr int kMergeBytes = kThreads * 4 * 16;
};

/// A 32 × 32 tile of a job, and which of its quads of rows one warp takes.
struct WarpTask {
  std::uint8_t a_col = 0;     ///< Within the job's first strip.
  std::uint8_t b_col = 0;     ///< Within its second.
  std::uint8_t b_blocks = 0;  ///< Of 8 columns; 0 leaves the warp idle.
  bool diagonal = false;
  std::uint8_t turn = 0;  ///< It takes the quads ≡ turn (mod turns).
  std::uint8_t turns = 1;  ///< Warps that share a tile are consecutive.
};

struct ScatterPlan {
  int cols = 0;        ///< Of Z: those of [X Y], and then the indicators.
  int strips = 0;
  int strip_cols = 0;  ///< A multiple of 8. The last strip may be narrower.
  int step_rows = 0;   ///< A power of two.
  int pitch = 0;       ///< Of a panel, in doubles.

  // To fill a panel, 2^quad_warps_log2 warps share the quads, and the rest divide the columns.
  int quad_warps_log2 = 0;
  int warp_cols = 0;

  // Shared memory holds two panels, each followed by its weights; then the pilots; then the stages.
  int panel_doubles = 0;
  int shared_pilot_rows = 0;  ///< K, or 0 if the pilots stay in global memory.
  int stages_offset = 0;      ///< In bytes, as are the next three.
  int stage_bytes = 0;
  int second_strip_offset = 0;  ///< Of its x and y, from the first strip's.
  int shared_bytes = 0;
  StagedTile x, y, weights, labels;

  /// By whether the job is off the diagonal, and whether its second strip is the last.
  WarpTask tasks[2][2][ScatterTuning::kWarps];

  constexpr int jobs() const { return strips * (strips + 1) / 2; }
};

struct ScatterShape {
  int classes;     ///< Whose pilots a block needs.
  int indicators;  ///< `classes`, or 0.
  int stages;
  int row_granule;  ///< Every block's first row is a multiple of it.
};

ScatterPlan plan_scatter(const Card& card, const Rows& rows, const ScatterShape& shape);

}  // namespace tallfit::gpu
