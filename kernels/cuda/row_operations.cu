// Runs a row operation with a thread for each row.
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/passes.hpp"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

template <class Operation>
__global__ void __launch_bounds__(kItemThreads, 2)
    row_kernel(Rows rows, Operation operation, OutputView out) {
  for_each_item(rows.count(), [&](Index row) { operation(rows, out, row); });
}

}  // namespace

void for_each_row(const Queue& queue, const Rows& rows, const RowOperation& operation,
                  const OutputView& out) {
  std::visit(
      [&](const auto& chosen) {
        row_kernel<<<item_blocks(queue, rows.count()), kItemThreads, 0, queue.stream()>>>(
            rows, chosen, out);
      },
      operation);
  check_launch();
}

}  // namespace tallfit::gpu
