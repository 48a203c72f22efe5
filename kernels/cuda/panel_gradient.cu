// The gradient sums of many vectors V. It takes a panel of rows at a time:
//
//   widen      Z = [1 | X − centre], in float64
//   multiply   R = ZVᵀ, by cuBLAS
//   weigh      R ← W(R − Y), and on the way Σ w r² and Σ w
//   multiply   RᵀZ, by cuBLAS, whose first column is Σ w r
//
// The last product is long and small, so the panel is cut into *runs*, each with sums of its own.
// They fill the card, and are added in a fixed order at the end. A row costs 4np flops in float64.
#include <algorithm>

#include "kernels/cuda/gradient_sums.hpp"
#include "kernels/cuda/panel.hpp"
#include "kernels/cuda/slice_sum.cuh"

namespace tallfit::gpu {
namespace {

constexpr Index kMinRunRows = 256;
constexpr Index kWaves = 4;
/// A block of cuBLAS takes about this many entries of a product.
constexpr Index kTileEntries = Index{128} * 64;

struct Task {
  Rows rows;
  GradientSums pass;
  Index run_rows;
  double* residuals;  ///< R.
  double* partials;   ///< [run][vector][sum]
};

/// A block takes 32 vectors of a run, and its warps share the rows.
__global__ void __launch_bounds__(kItemThreads) weigh_kernel(const __grid_constant__ Task task) {
  const GradientSums& pass = task.pass;
  const Index vector = Index{blockIdx.x} * kWarpSize + lane();
  const bool is_vector = vector < pass.count;
  const bool is_targeted = is_vector && (pass.targeted == nullptr || pass.targeted[vector] != 0);
  const Index target = vector % task.rows.y.cols;
  double squares = 0;
  double total_weight = 0;
  const Index end = is_vector ? (blockIdx.y + 1) * task.run_rows : 0;
#pragma unroll 4
  for (Index row = blockIdx.y * task.run_rows + threadIdx.x / kWarpSize; row < end;
       row += kItemWarps) {
    const double weight = row < task.rows.count() ? task.rows.weight(row) : 0.0;
    double& entry = task.residuals[row * pass.count + vector];
    if (!(weight > 0)) {  // An absent row may hold NaN.
      entry = 0;
      continue;
    }
    const double residual = entry - (is_targeted ? load_double(task.rows.y, row, target) : 0.0);
    entry = weight * residual;
    squares = fma(weight * residual, residual, squares);
    total_weight += weight;
  }
  double* const sums = task.partials + (blockIdx.y * pass.count + vector) * pass.sums_pitch();
  add_over_warps(is_vector ? sums + pass.squares_at() : nullptr, squares);
  add_over_warps(is_vector ? sums + pass.weight_at() : nullptr, total_weight);
}

}  // namespace

void add_gradient_by_panels(const Queue& queue, DenseAlgebra& algebra, const Rows& rows,
                            const GradientSums& pass) {
  const Index cols = pass.features + 1;
  const Index entries = pass.count * pass.sums_pitch();
  const Index height = panel_rows(queue, rows, cols + pass.count);
  const Index runs = std::max<Index>(
      1, std::min({height / kMinRunRows, queue.workspace_doubles() / entries,
                   kWaves * queue.card().multiprocessors / ceil_div(entries, kTileEntries)}));
  const Scratch<double> panel(queue, round_up(height, runs) * cols);
  const Scratch<double> residuals(queue, round_up(height, runs) * pass.count);
  const Scratch<double> partials(queue, runs * entries);
  partials.fill_bytes(0);

  for_each_chunk(rows, height, [&](Index, const Rows& chunk) {
    const Index padded = round_up(chunk.count(), runs);
    const MatrixView z = widen(queue, chunk, pass.centre, true, padded, panel.data());
    algebra.multiply(z, column_major(pass.vectors, cols, pass.count, pass.pitch),
                     row_major(residuals.data(), padded, pass.count));
    weigh_kernel<<<dim3(ceil_div(pass.count, kWarpSize), runs), kItemThreads, 0, queue.stream()>>>(
        {chunk, pass, padded / runs, residuals.data(), partials.data()});
    check_launch();
    algebra.add_products_of_runs(column_major(residuals.data(), pass.count, padded), z, runs,
                                 row_major(partials.data(), pass.count, cols, pass.sums_pitch()));
  });
  add_slices(queue, partials.data(), entries, static_cast<int>(runs), pass.sums);
}

}  // namespace tallfit::gpu
