// The scatter kernel's front half: from the caller's rows to a shifted float64 panel.
#pragma once

#include <cstddef>

#include "kernels/common/element.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/cuda/scatter_plan.hpp"
#include "kernels/cuda/tile_copy.cuh"

namespace tallfit::gpu {

/// A pair of strips a ≤ b, by their first columns in Z. In a panel, b follows a unless it is a.
struct Job {
  int a_first;
  int b_first;

  __device__ Job(const ScatterPlan& plan, int index) {
    int b = 0;
    while (index > b) index -= ++b;
    a_first = index * plan.strip_cols;
    b_first = b * plan.strip_cols;
  }

  __device__ int strips() const { return a_first == b_first ? 1 : 2; }
  __device__ int first_of(int strip) const { return strip == 0 ? a_first : b_first; }
};

/// Where, counting from a strip's first column, its columns of X, of Y and of Z end.
struct StripEnds {
  int x;
  int y;
  int z;

  __device__ StripEnds(const ScatterPlan& plan, int first)
      : x(max(0, min(plan.x_cols - first, plan.strip_cols))),
        y(max(0, min(plan.xy_cols - first, plan.strip_cols))),
        z(min(plan.cols - first, plan.strip_cols)) {}
};

/// The block begins to copy what a job needs of `count` rows into a stage. Each quarter of it
/// takes different operands, so that few warps pay for working out each one's addresses.
__device__ __forceinline__ void stage_rows(std::byte* stage, const ScatterPlan& plan,
                                           const Job& job, Index row, int count) {
  static_assert(ScatterTuning::kThreads == 4 * kCopyThreads);
  // From the last quarter, whose warps have the least to multiply: X's strips, Y's, and the rest.
  const int quarter = static_cast<int>(3 - threadIdx.x / kCopyThreads);
  const int last_tile = quarter < 2 ? quarter : 2 * quarter - 1;
#pragma unroll 1
  for (int index = quarter < 2 ? quarter : last_tile - 1; index <= last_tile; ++index) {
    const int operand = index < 4 ? index / 2 : index - 2;
    const int strip = index < 4 ? index % 2 : 0;
    const StagedTile& tile = plan.tiles[operand];
    if (tile.bytes == 0 || strip >= job.strips()) continue;
    const int first = operand == ScatterPlan::kX   ? job.first_of(strip)
                      : operand == ScatterPlan::kY ? job.first_of(strip) - plan.x_cols
                                                   : 0;
    const int last = min(first + plan.strip_cols, static_cast<int>(tile.view.cols));
    copy_tile(stage + strip * plan.second_strip_offset, tile, row, count, max(first, 0),
              last - max(first, 0));
  }
}

/// The pilots that a block subtracts: in shared memory, in the panel's column order, if they fit.
struct PilotTable {
  const double* global;
  double* shared;

  __device__ void load(const ScatterPlan& plan, const Job& job) const {
    for (int strip = 0; strip < job.strips(); ++strip) {
      const int col = static_cast<int>(threadIdx.x);
      if (col >= StripEnds(plan, job.first_of(strip)).y) continue;
#pragma unroll 1
      for (int k = 0; k < plan.shared_pilot_rows; ++k) {
        shared[k * plan.pilot_pitch + strip * plan.strip_cols + col] =
            global[k * plan.xy_cols + job.first_of(strip) + col];
      }
    }
  }

  __device__ const double* of(const ScatterPlan& plan, const Job& job, int strip, int k) const {
    return plan.shared_pilot_rows != 0 ? shared + k * plan.pilot_pitch + strip * plan.strip_cols
                                       : global + Index{k} * plan.xy_cols + job.first_of(strip);
  }
};

/// Turns the `count` rows of a stage into rows of Z, and the rest of the step into zeros. A thread
/// keeps to one row, so it looks up one weight and one class; the row's threads share its columns.
template <class T>
__device__ __forceinline__ void shift_rows(double* __restrict__ panel,
                                           const std::byte* __restrict__ stage,
                                           const ScatterPlan& plan, const Job& job,
                                           const ClassLookup& classes, const PilotTable& pilots,
                                           int count) {
  constexpr int kPiece = Piece<T>::kSize;
  const int row = static_cast<int>(threadIdx.x) & (plan.step_rows() - 1);
  const int turn = static_cast<int>(threadIdx.x >> plan.step_rows_log2);
  const int turns = ScatterTuning::kThreads >> plan.step_rows_log2;
  double* z = panel + row / 4 * plan.quad_doubles + row % 4;  // Column j is z[4j].

  bool present = row < count;
  if (const StagedTile& weights = plan.tiles[ScatterPlan::kWeights]; weights.bytes != 0) {
    const double weight =
        present ? load_double(staged(stage, weights, row, 0), weights.view.type) : 0.0;
    if (turn == 0) z[plan.quad_doubles - 4] = weight;
    present = weight > 0;
  }
  if (!present) {  // Zeros, not a product with 0: an absent row may hold NaN.
#pragma unroll 1
    for (int col = turn; col < job.strips() * plan.strip_cols; col += turns) z[4 * col] = 0;
    return;
  }
  const StagedTile& labels = plan.tiles[ScatterPlan::kLabels];
  const int k =
      labels.bytes != 0 ? classes(load_label(staged(stage, labels, row, 0), labels.view.type)) : 0;

  const StagedTile& x = plan.tiles[ScatterPlan::kX];
  const StagedTile& y = plan.tiles[ScatterPlan::kY];
#pragma unroll 1
  for (int strip = 0; strip < job.strips(); ++strip) {
    const StripEnds ends(plan, job.first_of(strip));
    const double* __restrict__ const pilot = pilots.of(plan, job, strip, k);
    const int whole = ends.x / kPiece * kPiece;
#pragma unroll 1
    for (int col = turn * kPiece; col < whole; col += turns * kPiece) {
      const Piece<T> piece = Piece<T>::load(staged(stage, x, row, col), x);
      double shifted[kPiece];
#pragma unroll
      for (int i = 0; i < kPiece; ++i) shifted[i] = to_double(piece.values[i]) - pilot[col + i];
#pragma unroll
      for (int i = 0; i < kPiece; ++i) z[4 * (col + i)] = shifted[i];
    }

    // The odd columns go first to the threads that had the fewest pieces.
    int col = whole + turns - 1 - turn;
#pragma unroll 1
    for (; col < ends.y; col += turns) {
      const double value = col < ends.x
                               ? to_double(*reinterpret_cast<const T*>(staged(stage, x, row, col)))
                               : load_double(staged(stage, y, row, col - ends.x), y.view.type);
      z[4 * col] = value - pilot[col];
    }
    const int own_indicator = plan.xy_cols - job.first_of(strip) + k;
#pragma unroll 1
    for (; col < ends.z; col += turns) z[4 * col] = col == own_indicator ? 1.0 : 0.0;

    stage += plan.second_strip_offset;
    z += 4 * plan.strip_cols;
  }
}

}  // namespace tallfit::gpu
