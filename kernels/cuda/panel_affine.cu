// The affine pass for many outputs. It takes a panel of rows at a time:
//
//   widen      Z = X − centre, in float64
//   multiply   S = ZWᵀ, by cuBLAS
//   finish     a warp adds the bias to a row of S, and writes what the pass ends in
//
// A row costs 2np flops in float64, which are the limit once n and p are both in the hundreds.
#include "kernels/cuda/affine.cuh"
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/panel.hpp"

namespace tallfit::gpu {
namespace {

struct Task {
  Rows rows;
  AffineMap map;
  OutputView out;
  const double* products;  ///< S.
  Index first_row;         ///< The panel starts at this row of the pass.
  RowNumber* bad_row;
};

/// The first of the largest scores.
struct Leader {
  double score = -HUGE_VAL;
  int output = 0;

  __device__ void meet(double rival_score, int rival) {
    if (rival_score > score || (rival_score == score && rival < output)) {
      *this = {rival_score, rival};
    }
  }

  __device__ void meet_all_lanes() {
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      meet(__shfl_xor_sync(~0U, score, distance), __shfl_xor_sync(~0U, output, distance));
    }
  }
};

__global__ void __launch_bounds__(kItemThreads, 4)
    finish_scores_kernel(const __grid_constant__ Task task) {
  const int outputs = static_cast<int>(task.map.outputs);
  const Ending ending = task.map.ending;
  const bool normalizes = ending == Ending::softmax || ending == Ending::log_softmax;
  const double limit = largest_score(task.map, task.out);
  for_each_item(task.rows.count() * kWarpSize, [&](Index item) {
    const Index row = item / kWarpSize;
    const auto for_each_score = [&](auto body) {
#pragma unroll 4
      for (int j = lane(); j < outputs; j += kWarpSize) {
        body(j, __ldg(task.products + row * outputs + j) + __ldg(task.map.bias + j));
      }
    };

    Leader leader;
    bool in_range = true;
    for_each_score([&](int j, double score) {
      in_range &= fabs(score) <= limit;
      if (normalizes || ending == Ending::arg_max) {
        leader.meet(score, j);
      } else {
        const double target = ending == Ending::residuals ? load_double(task.rows.y, row, j) : 0.0;
        store_result(task.out, row, j, score - target);
      }
    });
    if (!in_range) atomicMin(task.bad_row, task.first_row + row);

    leader.meet_all_lanes();
    if (ending == Ending::arg_max && lane() == 0) {
      *reinterpret_cast<std::int64_t*>(task.out.at(row, 0)) = task.map.labels[leader.output];
    }
    if (!normalizes) return;
    double total = 0;
    for_each_score([&](int, double score) { total += exp(score - leader.score); });
    total = sum_over_lanes(total);
    const double factor = ending == Ending::softmax ? __drcp_rn(total) : log(total);
    for_each_score([&](int j, double score) {
      const double gap = score - leader.score;
      store_result(task.out, row, j, ending == Ending::softmax ? exp(gap) * factor : gap - factor);
    });
  });
}

}  // namespace

void apply_affine_by_panels(const Queue& queue, DenseAlgebra& algebra, const Rows& rows,
                            const AffineMap& map, const OutputView& out, RowNumber* bad_row) {
  const Index n = rows.x.cols;
  const Index height = panel_rows(queue, rows, n + map.outputs);
  const Scratch<double> panel(queue, height * n);
  const Scratch<double> products(queue, height * map.outputs);
  for_each_chunk(rows, height, [&](Index first, const Rows& chunk) {
    algebra.multiply(widen(queue, chunk, map.centre, false, chunk.count(), panel.data()),
                     column_major(map.coef, n, map.outputs),
                     row_major(products.data(), chunk.count(), map.outputs));
    finish_scores_kernel<<<item_blocks(queue, chunk.count() * kWarpSize), kItemThreads, 0,
                           queue.stream()>>>(
        {chunk, map, out.row_range(first, chunk.count()), products.data(), first, bad_row});
    check_launch();
  });
}

}  // namespace tallfit::gpu
