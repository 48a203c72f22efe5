#include "kernels/cuda/slice_sum.cuh"

namespace tallfit::gpu {
namespace {

__global__ void __launch_bounds__(SliceSum::kThreads)
    slice_sum_kernel(const double* partials, Index entries, int slices, double* totals) {
  const Index entry = SliceSum::entry(blockIdx.x);
  SliceSum::add_to(entry < entries ? totals + entry : nullptr, partials + entry, entries, slices);
}

}  // namespace

void add_slices(const Queue& queue, const double* partials, Index entries, int slices,
                double* totals) {
  slice_sum_kernel<<<SliceSum::blocks(entries), SliceSum::kThreads, 0, queue.stream()>>>(
      partials, entries, slices, totals);
  check_launch();
}

}  // namespace tallfit::gpu
