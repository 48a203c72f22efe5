// Σ w and Σ w z of each class, as a segmented reduction over rows ordered by class.
//
// The order is cut into runs of equal length, so that the work is even however unequal the classes
// are. A thread sums one column of one run; column d stands for the weight. The run in which a
// class begins adds to its totals. Later runs of that class leave a carry, and a second kernel adds
// the carries in order. The rows are read once, and memory is the limit.
#include "kernels/cuda/class_sums.hpp"

#include "kernels/common/arithmetic.hpp"
#include "kernels/cuda/grid.cuh"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

__device__ double& total_of(const ShiftedSums& totals, Index width, Index k, Index col) {
  return col < width ? totals.sums[k * width + col] : totals.weights[k];
}

__global__ void __launch_bounds__(kItemThreads, 4)
    sum_runs_kernel(Rows rows, ShiftedSums totals, const int* __restrict__ classes,
                    const int* __restrict__ order, const int* __restrict__ starts,
                    double* carries) {
  const Index width = rows.width();
  const int present = starts[totals.classes.count];
  for_each_item(ceil_div(present, kClassSumRun) * (width + 1), [&](Index item) {
    const Index col = item % (width + 1);
    const int first = static_cast<int>(item / (width + 1)) * kClassSumRun;
    const int last = min(first + kClassSumRun, present);
    for (int position = first; position < last;) {
      const int k = classes[position];
      const double pilot = col < width ? totals.pilots[k * width + col] : 0.0;
      double sum = 0;
#pragma unroll 4
      for (const int end = min(last, starts[k + 1]); position < end; ++position) {
        const int row = order[position];
        sum = fma(rows.weight(row), col < width ? rows.value(row, col) - pilot : 1.0, sum);
      }
      if (starts[k] < first) {
        carries[item] = sum;
      } else {
        total_of(totals, width, k, col) += sum;
      }
    }
  });
}

__global__ void __launch_bounds__(kItemThreads)
    add_carries_kernel(Index width, ShiftedSums totals, const int* __restrict__ starts,
                       const double* __restrict__ carries) {
  for_each_item(totals.classes.count * (width + 1), [&](Index item) {
    const Index k = item / (width + 1);
    const Index col = item % (width + 1);
    const int first_run = starts[k] / kClassSumRun + 1;
    const int last_run = ceil_div(starts[k + 1], kClassSumRun);
    if (first_run >= last_run) return;
    double sum = 0;
    for (int run = first_run; run < last_run; ++run) sum += carries[run * (width + 1) + col];
    total_of(totals, width, k, col) += sum;
  });
}

}  // namespace

void add_class_sums(const Queue& queue, const Rows& rows, const ClassOrder& order,
                    const ShiftedSums& totals) {
  const Index width = rows.width();
  const Index run_items = ceil_div(rows.count(), kClassSumRun) * (width + 1);
  const Scratch<double> carries(queue, run_items);
  sum_runs_kernel<<<item_blocks(queue, run_items), kItemThreads, 0, queue.stream()>>>(
      rows, totals, order.classes.data(), order.rows.data(), order.starts.data(), carries.data());
  check_launch();
  add_carries_kernel<<<item_blocks(queue, totals.classes.count * (width + 1)), kItemThreads, 0,
                       queue.stream()>>>(width, totals, order.starts.data(), carries.data());
  check_launch();
}

}  // namespace tallfit::gpu
