// The gradient pass in double-double, for refinement: r = θ₀ + θ₁..ₙ · x − y, Σ w r, Σ w r x, Σ w
// r².
//
// A launch takes one target, and a block tiles of 256 rows. First a thread takes a row, for its
// residual. Then a thread takes a column and a share of the tile's rows, which it reads again from
// the cache, and adds to sums of its own. A second kernel adds those in a fixed order. A value
// costs about 25 flops a target in float64, which is the limit.
#include <algorithm>

#include "kernels/common/arithmetic.hpp"
#include "kernels/common/double_double.hpp"
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/passes.hpp"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

constexpr Index kMostPartials = Index{2} << 20;

/// `turns` threads share each of the n + 2 sums. `partials` is [block][turn][sum].
template <class T>
__global__ void __launch_bounds__(kItemThreads, 2)
    exact_gradient_kernel(Rows rows, const DoubleDouble* __restrict__ theta, int turns,
                          DoubleDouble* partials) {
  __shared__ double2 weighted[kItemThreads];
  __shared__ double residuals[kItemThreads];
  const int n = static_cast<int>(rows.x.cols);
  const Index row_stride = rows.x.row_stride();
  const Index col_stride = rows.x.col_stride();
  partials += Index{blockIdx.x} * turns * (n + 2);

  for (Index top = Index{blockIdx.x} * kItemThreads; top < rows.count();
       top += Index{gridDim.x} * kItemThreads) {
    const T* const tile = static_cast<const T*>(rows.x.data) + top * row_stride;
    const Index row = top + threadIdx.x;
    const double weight = row < rows.count() ? rows.weight(row) : 0.0;
    DoubleDouble residual;
    if (weight > 0) {
      residual = theta[0] + DoubleDouble{-load_double(rows.y, row, 0)};
#pragma unroll 4
      for (int col = 0; col < n; ++col) {
        residual = residual +
                   theta[col + 1] * to_double(tile[threadIdx.x * row_stride + col * col_stride]);
      }
      residual = normalized(residual);
    }
    const DoubleDouble product = residual * weight;
    __syncthreads();
    weighted[threadIdx.x] = {product.high, product.low};
    residuals[threadIdx.x] = residual.high;
    __syncthreads();

    for (int item = static_cast<int>(threadIdx.x); item < turns * (n + 2); item += kItemThreads) {
      const int index = item % (n + 2);
      DoubleDouble sum;
#pragma unroll 2
      for (int r = item / (n + 2); r < kItemThreads; r += turns) {
        const double2 term = weighted[r];
        if (term.x == 0) continue;  // An absent row may hold NaN, or lie past the end.
        const double factor = index == 0 ? 1.0
                              : index > n
                                  ? residuals[r]
                                  : to_double(tile[r * row_stride + (index - 1) * col_stride]);
        sum = sum + DoubleDouble{term.x, term.y} * factor;
      }
      partials[item] = normalized(partials[item] + sum);
    }
  }
}

__global__ void __launch_bounds__(kItemThreads)
    add_partials_kernel(const DoubleDouble* __restrict__ partials, Index count, Index size,
                        DoubleDouble* sums) {
  for_each_item(size, [&](Index index) {
    DoubleDouble sum = sums[index];
    for (Index i = 0; i < count; ++i) sum = normalized(sum + partials[i * size + index]);
    sums[index] = sum;
  });
}

}  // namespace

void add_exact_gradient(const Queue& queue, const Rows& rows, const ExactGradient& pass) {
  const Index size = rows.x.cols + 2;
  const int turns = static_cast<int>(std::clamp<Index>(kItemThreads / size, 1, 16));
  const Index blocks =
      std::min({ceil_div(rows.count(), kItemThreads), Index{2} * queue.card().multiprocessors,
                ceil_div(kMostPartials, size)});
  const Scratch<DoubleDouble> partials(queue, blocks * turns * size);
  for (Index t = 0; t < rows.y.cols; ++t) {
    partials.fill_bytes(0);
    visit_float_type(rows.x.type, [&]<class T>(T) {
      exact_gradient_kernel<T><<<static_cast<unsigned>(blocks), kItemThreads, 0, queue.stream()>>>(
          {rows.x, rows.y.col_range(t, 1), rows.weights}, pass.theta + t * (size - 1), turns,
          partials.data());
    });
    check_launch();
    add_partials_kernel<<<item_blocks(queue, size), kItemThreads, 0, queue.stream()>>>(
        partials.data(), blocks * turns, size, pass.sums + t * size);
    check_launch();
  }
}

}  // namespace tallfit::gpu
