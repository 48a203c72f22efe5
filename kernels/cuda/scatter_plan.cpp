#include "kernels/cuda/scatter_plan.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "kernels/common/arithmetic.hpp"
#include "tallfit/error.hpp"

namespace tallfit::gpu {
namespace {

using Tuning = ScatterTuning;

/// In mma instructions a quad, with a half for the loop around them.
double cost_per_warp(const WarpTask& tile) {
  const int blocks = tile.b_blocks;
  const int instructions = tile.diagonal ? blocks + std::max(blocks - 2, 0) : 2 * blocks;
  return (instructions + 0.5) / tile.turns;
}

/// Gives each tile a warp, and each spare warp to the tile whose warps are then the busiest.
void assign_warps(std::span<WarpTask> warps, bool diagonal_job, int b_cols, int quads) {
  std::vector<WarpTask> tiles;
  for (int b = 0; b < b_cols; b += 32) {
    for (int a = 0; a < (diagonal_job ? b + 1 : Tuning::kStripCols); a += 32) {
      tiles.push_back({.a_col = static_cast<std::uint8_t>(a),
                       .b_col = static_cast<std::uint8_t>(b),
                       .b_blocks = static_cast<std::uint8_t>(std::min(4, ceil_div(b_cols - b, 8))),
                       .diagonal = diagonal_job && a == b});
    }
  }
  for (auto spare = warps.size() - tiles.size(); spare > 0; --spare) {
    WarpTask& busiest = *std::ranges::max_element(tiles, {}, cost_per_warp);
    if (busiest.turns < quads) ++busiest.turns;
  }
  // Consecutive warps run on different schedulers, so this order evens out their loads.
  std::ranges::stable_sort(tiles, std::greater<>(), cost_per_warp);
  auto warp = warps.begin();
  for (WarpTask& tile : tiles) {
    for (tile.turn = 0; tile.turn < tile.turns; ++tile.turn) *warp++ = tile;
  }
}

/// Lays out shared memory for plan.step_rows().
void lay_out(ScatterPlan& plan, const Rows& rows, const ScatterShape& shape) {
  int offset = 0;
  const auto place = [&](ScatterPlan::Operand operand, const MatrixView& view, int col_granule) {
    StagedTile& tile = plan.tiles[operand];
    tile = plan_tile(view, {.rows = plan.step_rows(),
                            .cols = plan.strip_cols,
                            .row_granule = std::min(plan.step_rows(), shape.row_granule),
                            .col_granule = col_granule});
    tile.offset = offset;
    offset += tile.bytes;
  };
  place(ScatterPlan::kX, rows.x, plan.strip_cols);
  place(ScatterPlan::kY, rows.y, plan.strips == 1 ? plan.strip_cols : 1);
  plan.second_strip_offset = offset;
  if (plan.strips > 1) offset *= 2;
  place(ScatterPlan::kWeights, rows.weights, plan.strip_cols);
  place(ScatterPlan::kLabels, rows.labels, plan.strip_cols);
  plan.stage_bytes = offset;

  plan.panel_doubles = plan.step_rows() / 4 * plan.quad_doubles;
  plan.stages_offset =
      round_up((2 * plan.panel_doubles + plan.shared_pilot_rows * plan.pilot_pitch) * 8, 16);
}

}  // namespace

ScatterPlan plan_scatter(const Card& card, const Rows& rows, const ScatterShape& shape) {
  ScatterPlan plan;
  plan.x_cols = static_cast<int>(rows.x.cols);
  plan.xy_cols = static_cast<int>(rows.width());
  plan.cols = plan.xy_cols + shape.indicators;
  const bool single = plan.cols <= Tuning::kMaxSingleStripCols;
  plan.strip_cols = single ? round_up(plan.cols, 8) : Tuning::kStripCols;
  plan.strips = ceil_div(plan.cols, plan.strip_cols);
  const int job_cols = (single ? 1 : 2) * plan.strip_cols;
  plan.quad_doubles = 4 * (job_cols + 1);
  plan.pilot_pitch = job_cols + 1;
  const bool pilots_fit = Index{shape.classes} * plan.pilot_pitch * 8 <= card.shared_bytes / 6;
  plan.shared_pilot_rows = pilots_fit ? shape.classes : 0;

  const bool memory_bound = card.float64_tensor_cores &&
                            plan.x_cols < Tuning::kMemoryBoundColsPerByte * size_of(rows.x.type);
  for (plan.step_rows_log2 = Tuning::kMaxStepRowsLog2;; --plan.step_rows_log2) {
    lay_out(plan, rows, shape);
    plan.stages =
        std::min(Tuning::kMaxStages, (card.shared_bytes - plan.stages_offset) / plan.stage_bytes);
    if (plan.stages >= (memory_bound ? 3 : 2)) break;
    if (plan.step_rows() == 4) throw DeviceError("this GPU has too little shared memory");
  }
  plan.shared_bytes =
      std::max(plan.stages_offset + plan.stages * plan.stage_bytes, Tuning::kMergeBytes);

  const int last_cols = plan.cols - (plan.strips - 1) * plan.strip_cols;
  for (const int off_diagonal : {0, 1}) {
    if (single && off_diagonal != 0) break;
    for (const int last : {0, 1}) {
      assign_warps(plan.tasks[off_diagonal][last], off_diagonal == 0,
                   last != 0 ? last_cols : plan.strip_cols, plan.step_rows() / 4);
    }
  }
  return plan;
}

}  // namespace tallfit::gpu
