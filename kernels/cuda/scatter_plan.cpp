#include "kernels/cuda/scatter_plan.hpp"

#include <algorithm>
#include <bit>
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

/// Lays out shared memory for plan.step_rows.
void lay_out(ScatterPlan& plan, const Rows& rows, const ScatterShape& shape) {
  int offset = 0;
  const auto place = [&](const MatrixView& view, int col_granule) {
    // A warp reads 4 rows × 8 columns of a stage at once. These skews put them in distinct banks.
    const bool wide_skew = view.layout == Layout::row_major || size_of(view.type) == 8;
    StagedTile tile =
        plan_tile(view, {.rows = plan.step_rows,
                         .cols = static_cast<int>(std::min<Index>(view.cols, plan.strip_cols)),
                         .row_granule = std::min(plan.step_rows, shape.row_granule),
                         .col_granule = col_granule,
                         .threads = Tuning::kThreads,
                         .skew = wide_skew ? 32 : 16});
    tile.offset = offset;
    offset += tile.bytes;
    return tile;
  };
  plan.x = place(rows.x, plan.strip_cols);
  plan.y = place(rows.y, plan.strips == 1 ? plan.strip_cols : 1);
  plan.second_strip_offset = offset;
  if (plan.strips > 1) offset *= 2;
  plan.weights = place(rows.weights, plan.strip_cols);
  plan.labels = place(rows.labels, plan.strip_cols);
  plan.stage_bytes = offset;

  plan.panel_doubles = plan.step_rows * (plan.pitch + 1);
  plan.stages_offset = (2 * plan.panel_doubles + plan.shared_pilot_rows * plan.pitch) * 8;
  plan.shared_bytes =
      std::max(plan.stages_offset + shape.stages * plan.stage_bytes, Tuning::kMergeBytes);
}

}  // namespace

ScatterPlan plan_scatter(const Card& card, const Rows& rows, const ScatterShape& shape) {
  ScatterPlan plan;
  plan.cols = static_cast<int>(rows.width()) + shape.indicators;
  const bool single = plan.cols <= Tuning::kMaxSingleStripCols;
  plan.strip_cols = single ? round_up(plan.cols, 8) : Tuning::kStripCols;
  plan.strips = ceil_div(plan.cols, plan.strip_cols);
  plan.pitch = (single ? 1 : 2) * plan.strip_cols + 4;
  const bool pilots_fit = Index{shape.classes} * plan.pitch * 8 <= card.shared_bytes / 6;
  plan.shared_pilot_rows = pilots_fit ? shape.classes : 0;

  for (plan.step_rows = Tuning::kMaxStepRows;; plan.step_rows /= 2) {
    lay_out(plan, rows, shape);
    if (plan.shared_bytes <= card.shared_bytes) break;
    if (plan.step_rows == 4) throw DeviceError("this GPU has too little shared memory");
  }

  const int quad_warps = std::min(plan.step_rows / 4, Tuning::kWarps);
  plan.quad_warps_log2 = std::countr_zero(static_cast<unsigned>(quad_warps));
  plan.warp_cols = round_up(ceil_div(plan.strip_cols, Tuning::kWarps / quad_warps), 8);

  const int last_cols = plan.cols - (plan.strips - 1) * plan.strip_cols;
  for (const int off_diagonal : {0, 1}) {
    if (single && off_diagonal != 0) break;
    for (const int last : {0, 1}) {
      assign_warps(plan.tasks[off_diagonal][last], off_diagonal == 0,
                   last != 0 ? last_cols : plan.strip_cols, plan.step_rows / 4);
    }
  }
  return plan;
}

}  // namespace tallfit::gpu
