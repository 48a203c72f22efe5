// Whole rows, streamed through a ring of stages in a block's shared memory. A kernel that reads
// them there needs no registers for the loads in flight, and sees every layout and alignment alike.
#pragma once

#include <algorithm>

#include "kernels/common/rows.hpp"
#include "kernels/cuda/staged_tile.hpp"

namespace tallfit::gpu {

struct RowStream {
  static constexpr int kThreads = kCopyThreads;
  static constexpr int kMinStages = 2;
  static constexpr int kMaxStages = 4;

  enum Operand { kX, kY, kWeights, kLabels, kOperands };
  StagedTile tiles[kOperands];
  Index rows = 0;
  int step_rows = 0;  ///< A stage holds this many.
  int steps = 0;
  int stage_bytes = 0;
  int stages = 0;  ///< It is below kMinStages if the memory does not suffice.

  /// The operands must be narrow enough for a stage's bytes to fit an int.
  RowStream(const Rows& source, int rows_in_a_step, int shared_bytes)
      : rows(source.count()),
        step_rows(rows_in_a_step),
        steps(static_cast<int>(ceil_div(rows, step_rows))) {
    const MatrixView views[kOperands] = {source.x, source.y, source.weights, source.labels};
    for (int operand = 0; operand < kOperands; ++operand) {
      tiles[operand] = plan_tile(views[operand], {.rows = step_rows,
                                                  .cols = static_cast<int>(views[operand].cols),
                                                  .row_granule = step_rows,
                                                  .col_granule = 0,
                                                  .may_pack = true});
      tiles[operand].offset = stage_bytes;
      stage_bytes += tiles[operand].bytes;
    }
    stages = std::min(kMaxStages, shared_bytes / stage_bytes);
  }

  constexpr bool has(Operand operand) const { return tiles[operand].bytes != 0; }
  constexpr int shared_bytes() const { return stages * stage_bytes; }
};

/// The most rows of which three stages fit in `shared_bytes`, near enough. Two are then in flight
/// while the third is read.
inline int rows_per_stage(const Rows& rows, int shared_bytes) {
  constexpr int kStages = 3;
  constexpr int kSampleRows = 64;
  const RowStream sample(rows, kSampleRows, shared_bytes);
  return static_cast<int>(Index{shared_bytes} / kStages * kSampleRows / sample.stage_bytes);
}

}  // namespace tallfit::gpu
