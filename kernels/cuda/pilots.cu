// Each class's pilot, from its sample of rows. A thread takes one column of one class.
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/passes.hpp"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

__global__ void __launch_bounds__(kItemThreads)
    pilots_kernel(MatrixView values, const ClassSample* samples, OutputView pilots) {
  for_each_item(pilots.rows * pilots.cols, [&](Index item) {
    const Index k = item / pilots.cols;
    const Index col = item % pilots.cols;
    *reinterpret_cast<double*>(pilots.at(k, col)) = pilot_of(values, samples[k], col);
  });
}

}  // namespace

void sample_pilots(const Queue& queue, const MatrixView& values, const ClassSample* samples,
                   const OutputView& pilots) {
  pilots_kernel<<<item_blocks(queue, pilots.rows * pilots.cols), kItemThreads, 0, queue.stream()>>>(
      values, samples, pilots);
  check_launch();
}

}  // namespace tallfit::gpu
