#include "kernels/cuda/slice_sum.cuh"

namespace tallfit::gpu {
namespace {

__global__ void __launch_bounds__(kItemThreads)
    slice_sum_kernel(const double* partials, Index entries, SliceSum sum, double* totals) {
  const Index entry = sum.entry(blockIdx.x);
  sum.add_to(entry < entries ? totals + entry : nullptr, partials + entry, entries);
}

}  // namespace

void add_slices(const Queue& queue, const double* partials, Index entries, int slices,
                double* totals) {
  const SliceSum sum{slices};
  slice_sum_kernel<<<sum.blocks(entries), kItemThreads, 0, queue.stream()>>>(partials, entries, sum,
                                                                             totals);
  check_launch();
}

}  // namespace tallfit::gpu
