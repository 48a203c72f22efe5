// Locates a NaN or infinity. It runs only after a result has shown one, so it is plain.
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/passes.hpp"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

/// Lowers `*first` to the least row · n + column at which a value is not finite.
__global__ void __launch_bounds__(kItemThreads)
    find_non_finite_kernel(Rows rows, unsigned long long* first) {
  const MatrixView& x = rows.x;
  const bool by_rows = x.layout == Layout::row_major;
  unsigned long long found = kNoRow;
  for_each_item(x.rows * x.cols, [&](Index item) {
    const Index row = by_rows ? item / x.cols : item % x.rows;
    const Index col = by_rows ? item % x.cols : item / x.rows;
    if (!isfinite(load_double(x, row, col)) && rows.weight(row) != 0) {
      found = min(found, static_cast<unsigned long long>(row * x.cols + col));
    }
  });
  if (found != kNoRow) atomicMin(first, found);
}

}  // namespace

std::optional<Cell> find_non_finite(const Queue& queue, const Rows& rows) {
  const Scratch<unsigned long long> first(queue, 1);
  first.fill_bytes(0xFF);
  find_non_finite_kernel<<<item_blocks(queue, rows.count() * rows.x.cols), kItemThreads, 0,
                           queue.stream()>>>(rows, first.data());
  check_launch();
  const unsigned long long found = first.download().front();
  if (found == kNoRow) return std::nullopt;
  return Cell{static_cast<Index>(found) / rows.x.cols, static_cast<Index>(found) % rows.x.cols};
}

}  // namespace tallfit::gpu
