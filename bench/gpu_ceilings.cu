#include <cublas_v2.h>

#include <algorithm>

#include "bench/ceilings.hpp"
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/warp_product.cuh"
#include "src/cuda/check.hpp"
#include "src/cuda/queue.hpp"

namespace tallfit::bench {
namespace {

using namespace gpu;

constexpr int kChains = 8;

/// Cards run faster on zeros than on real data.
__global__ void __launch_bounds__(kItemThreads) fill_kernel(double* values, Index count) {
  for_each_item(count, [&](Index i) { values[i] = static_cast<double>(i * 7919 % 10007) / 10007; });
}

/// A thread does 8 flops a round for each chain with FMAs, and 32 with tensor cores.
template <bool kTensorCores>
__global__ void __launch_bounds__(kItemThreads) register_kernel(double* values, int rounds) {
  const double factor = values[threadIdx.x];
  double2 top[kChains];
  double2 bottom[kChains];
  for (int i = 0; i < kChains; ++i) top[i] = bottom[i] = {factor + i, factor - i};
  for (int i = 0; i < kChains; ++i) bottom[i].x += 0.5, bottom[i].y += 0.25;
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < kChains; ++i) {
      if constexpr (kTensorCores) {
        mma_16x8x4(top[i], bottom[i], factor, factor, factor);
      } else {
        top[i] = {fma(top[i].x, factor, factor), fma(top[i].y, factor, factor)};
        bottom[i] = {fma(bottom[i].x, factor, factor), fma(bottom[i].y, factor, factor)};
      }
    }
  }
  double sum = 0;
  for (int i = 0; i < kChains; ++i) sum += top[i].x + top[i].y + bottom[i].x + bottom[i].y;
  if (sum < -1e300) values[threadIdx.x] = sum;  // Never, but the compiler cannot know.
}

}  // namespace

Ceilings measure_gpu_ceilings(Index shrink) {
  const Queue queue(query_card(0), std::nullopt);
  const auto best_on_stream = [&](auto launch) {
    return best_seconds(shrink == 1 ? 5 : 1, [&] {
      launch();
      queue.synchronize();
    });
  };
  const int n = shrink == 1 ? 4096 : 32;
  const Index count = std::max((Index{128} << 20) / shrink, Index{n} * n);
  const Scratch<double> from(queue, count);
  const Scratch<double> to(queue, count);
  fill_kernel<<<item_blocks(queue, count), kItemThreads, 0, queue.stream()>>>(from.data(), count);
  check_launch();

  const double copy_seconds = best_on_stream([&] {
    check(cudaMemcpyAsync(to.data(), from.data(), 8 * count, cudaMemcpyDeviceToDevice,
                          queue.stream()));
  });

  const bool tensor_cores = queue.card().float64_tensor_cores;
  const int blocks = 4 * queue.card().multiprocessors;
  const int rounds = static_cast<int>(ceil_div(Index{20'000}, shrink));
  const double loop_flops = (tensor_cores ? 32.0 : 8.0) * kChains * rounds * kItemThreads * blocks;
  const double loop_seconds = best_on_stream([&] {
    const auto kernel = tensor_cores ? register_kernel<true> : register_kernel<false>;
    kernel<<<blocks, kItemThreads, 0, queue.stream()>>>(from.data(), rounds);
    check_launch();
  });

  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  const Owned<cublasHandle_t, cublasDestroy> owner(handle);
  check(cublasSetStream(handle, queue.stream()));
  const double one = 1;
  const double zero = 0;
  const double gemm_seconds = best_on_stream([&] {
    check(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, n, n, n, &one, from.data(), n, from.data(),
                      n, &zero, to.data(), n));
  });
  return {16.0 * static_cast<double>(count) / copy_seconds,
          std::max(loop_flops / loop_seconds, 2.0 * n * n * n / gemm_seconds)};
}

}  // namespace tallfit::bench
