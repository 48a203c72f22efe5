// The scatter kernel's front half: from the caller's rows to a shifted float64 panel.
#pragma once

#include <cstddef>

#include "kernels/common/element.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/cuda/scatter_plan.hpp"
#include "kernels/cuda/tile_copy.cuh"
#include "kernels/cuda/warp_product.cuh"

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

  __device__ StripEnds(const ScatterPlan& plan, const Rows& rows, int first)
      : x(max(0, min(static_cast<int>(rows.x.cols) - first, plan.strip_cols))),
        y(max(0, min(static_cast<int>(rows.width()) - first, plan.strip_cols))),
        z(min(round_up(plan.cols, 8) - first, plan.strip_cols)) {}
};

/// The block begins to copy what a job needs of `count` rows into a stage.
__device__ __forceinline__ void stage_rows(std::byte* stage, const ScatterPlan& plan,
                                           const Rows& rows, const Job& job, Index row, int count) {
#pragma unroll 1
  for (int strip = 0; strip < job.strips(); ++strip) {
    const int first = job.first_of(strip);
    const StripEnds ends(plan, rows, first);
    std::byte* const to = stage + strip * plan.second_strip_offset;
    copy_tile(to, plan.x, rows.x, row, count, first, ends.x);
    copy_tile(to, plan.y, rows.y, row, count, first + ends.x - static_cast<int>(rows.x.cols),
              ends.y - ends.x);
  }
  if (rows.weighted()) copy_tile(stage, plan.weights, rows.weights, row, count, 0, 1);
  if (rows.labelled()) copy_tile(stage, plan.labels, rows.labels, row, count, 0, 1);
}

/// The pilots that a block subtracts: in shared memory, in the panel's column order, if they fit.
struct PilotTable {
  const double* global;
  double* shared;

  __device__ void load(const ScatterPlan& plan, const Rows& rows, const Job& job) const {
    const int cols = job.strips() * plan.strip_cols;
    for (int i = static_cast<int>(threadIdx.x); i < plan.shared_pilot_rows * cols;
         i += ScatterTuning::kThreads) {
      const int k = i / cols;
      const int col = i % cols;
      const int source = job.first_of(col / plan.strip_cols) + col % plan.strip_cols;
      if (source < rows.width()) shared[k * plan.pitch + col] = global[k * rows.width() + source];
    }
  }

  __device__ const double* of(const ScatterPlan& plan, const Rows& rows, const Job& job, int strip,
                              int k) const {
    return plan.shared_pilot_rows != 0 ? shared + k * plan.pitch + strip * plan.strip_cols
                                       : global + k * rows.width() + job.first_of(strip);
  }
};

/// Turns the `count` rows of a stage into rows of Z, zero if their weight is, and pads them with
/// zero rows to a whole quad. Lanes are arranged 4 rows × 8 columns, as the product reads them.
template <class T>
__device__ __forceinline__ void shift_rows(double* __restrict__ panel,
                                           const std::byte* __restrict__ stage,
                                           const ScatterPlan& plan, const Rows& rows,
                                           const Job& job, const ClassLookup& classes,
                                           const PilotTable& pilots, int count) {
  // Each warp takes whole quads; if there are fewer quads than warps, part of a quad's columns.
  const int warp = static_cast<int>(threadIdx.x / kWarpSize);
  const int first_row = (warp & ((1 << plan.quad_warps_log2) - 1)) * 4 + lane_in_group();
  const int first_col = (warp >> plan.quad_warps_log2) * plan.warp_cols + lane_group();
  const int last_col = first_col - lane_group() + plan.warp_cols;

#pragma unroll 1
  for (int strip = 0; strip < job.strips(); ++strip) {
    const StripEnds ends(plan, rows, job.first_of(strip));
    const int x_end = min(last_col, ends.x);
    const int z_end = min(last_col, ends.z);
    const int first_indicator = static_cast<int>(rows.width()) - job.first_of(strip);
    const std::byte* const values = stage + strip * plan.second_strip_offset;
#pragma unroll 1
    for (int row = first_row; row < round_up(count, 4); row += 4 << plan.quad_warps_log2) {
      bool present = row < count;
      if (rows.weighted()) {
        const std::byte* const from = stage + plan.weights.offset + row * plan.weights.row_stride;
        const double weight = present ? load_double(from, rows.weights.type) : 0.0;
        if (first_col == 0) panel[plan.step_rows * plan.pitch + row] = weight;
        present = weight > 0;
      }
      int k = 0;
      if (rows.labelled() && present) {
        const std::byte* const from = stage + plan.labels.offset + row * plan.labels.row_stride;
        k = classes(load_label(from, rows.labels.type));
      }

      const double* __restrict__ const pilot = pilots.of(plan, rows, job, strip, k);
      const std::byte* const x = values + plan.x.offset + row * plan.x.row_stride;
      double* const z = panel + row * plan.pitch + strip * plan.strip_cols;
      int col = first_col;
      // A select, not a product with 0: an absent row may hold NaN.
#pragma unroll 2
      for (; col < x_end; col += 8) {
        const T value = *reinterpret_cast<const T*>(x + col * plan.x.col_stride);
        const double shifted = to_double(value) - pilot[col];
        z[col] = present ? shifted : 0.0;
      }
#pragma unroll 1
      for (; col < z_end; col += 8) {
        double value = col == first_indicator + k ? 1.0 : 0.0;
        if (col < ends.y) {
          const std::byte* const y = values + plan.y.offset + row * plan.y.row_stride;
          value = load_double(y + (col - ends.x) * plan.y.col_stride, rows.y.type) - pilot[col];
        }
        z[col] = present ? value : 0.0;
      }
    }
  }
}

}  // namespace tallfit::gpu
