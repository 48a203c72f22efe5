// The moments pass, put together from its kernels in one of three ways:
//
//   few classes     the skinny kernel or, for more columns, the scatter kernel, in one read
//   many classes    the scatter kernel, and a second read in class order for the class sums
//   a scatter each  rows gathered in class order, and the scatter kernel over each class's range
//
// The last two work on bounded chunks of rows, so that memory does not grow with m.
#include <algorithm>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cuda/class_order.hpp"
#include "kernels/cuda/class_sums.hpp"
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/passes.hpp"
#include "kernels/cuda/scatter.hpp"
#include "kernels/cuda/skinny_scatter.hpp"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

constexpr Index kMaxSortedRows = Index{1} << 21;
/// A class's rows may all fall to one block, whose running sums should stay short.
constexpr Index kMaxGatheredRows = Index{1} << 17;

/// Row i of `gathered` becomes row order[i] of [X Y w], for i < *count.
__global__ void __launch_bounds__(kItemThreads)
    gather_kernel(Rows rows, const int* __restrict__ order, const int* count, double* gathered,
                  Index pitch) {
  const Index width = rows.width();
  for_each_item(*count * (width + 1), [&](Index item) {
    const Index position = item / (width + 1);
    const Index col = item % (width + 1);
    const int row = order[position];
    gathered[position * pitch + col] = col < width ? rows.value(row, col) : rows.weight(row);
  });
}

void add_with_many_classes(const Queue& queue, const Rows& rows, const ShiftedSums& totals) {
  add_scatter(queue, rows, totals);
  const Index runs = ceil_div(queue.workspace_doubles(), rows.width() + 1);
  for_each_chunk(
      rows, std::min({kMaxSortedRows, queue.workspace_doubles() / 2, runs * kClassSumRun}),
      [&](Index, const Rows& chunk) {
        add_class_sums(queue, chunk, ClassOrder(queue, chunk, totals, {0, totals.classes.count}),
                       totals);
      });
}

void add_with_class_scatters(const Queue& queue, const Rows& rows, const ShiftedSums& totals) {
  const Index width = rows.width();
  const Index pitch = round_up(width + 1, 2);  // Rows aligned for 16-byte copies.
  const Index chunk_rows =
      std::min({rows.count(), kMaxGatheredRows, ceil_div(queue.workspace_doubles(), pitch)});
  const Scratch<double> gathered(queue, chunk_rows * pitch);
  for_each_chunk(rows, chunk_rows, [&](Index, const Rows& chunk) {
    const ClassOrder order(queue, chunk, totals, totals.per_class.value());
    gather_kernel<<<item_blocks(queue, chunk.count() * (width + 1)), kItemThreads, 0,
                    queue.stream()>>>(chunk, order.rows.data(),
                                      order.starts.data() + totals.per_class->count,
                                      gathered.data(), pitch);
    check_launch();
    const MatrixView all = row_major(gathered.data(), chunk.count(), pitch);
    const Rows ordered{.x = all.col_range(0, width),
                       .weights = all.col_range(width, rows.weighted() ? 1 : 0)};
    add_scatter_by_class(queue, ordered, order.starts.data(), totals);
  });
}

}  // namespace

void add_moments(const Queue& queue, const Rows& rows, const ShiftedSums& totals) {
  if (totals.per_class) {
    add_with_class_scatters(queue, rows, totals);
  } else if (totals.classes.count > kMaxIndicatorClasses) {
    add_with_many_classes(queue, rows, totals);
  } else if (!try_skinny_scatter(queue, rows, totals)) {
    add_scatter(queue, rows, totals);
  }
}

}  // namespace tallfit::gpu
