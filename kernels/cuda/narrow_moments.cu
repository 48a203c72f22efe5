// The moments pass with float32 or float16 products. It takes a panel of rows at a time:
//
//   measure    in float64, each column's Σ w z² and each class's Σ w and Σ w z
//   narrow     √w (z − the panel's class mean), with each column scaled to the same length
//   multiply   cuBLAS, on short runs of rows, with float32 sums
//   fold       the runs, unscaled, and the means' share, into float64; the diagonal as measured
//
// Centring leaves no offset to swell the error, and scaling keeps any unit within float16's range.
// float16 then has all the digits of TF32, at twice its rate. A row is read twice, the second time
// mostly from L2, and costs about 8 float64 operations a value. Sums are added in a fixed order.
#include <cuda_fp16.h>

#include <algorithm>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cuda/class_sums.hpp"
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/passes.hpp"
#include "kernels/cuda/shifted_tile.cuh"
#include "src/cuda/check.hpp"
#include "src/cuda/dense_algebra.hpp"

namespace tallfit::gpu {
namespace {

constexpr int kSliceRows = 128;
/// Up to here the class sums are kept in shared memory. More classes are sorted.
constexpr int kFewClasses = 16;
constexpr Index kMostRuns = 128;
/// The length of each narrowed column: float16 holds up to 65,504.
constexpr double kColumnLength = 0x1p14;

/// One panel's float64 figures.
struct Panel {
  Rows rows;
  ShiftedSums totals;
  int few_classes;   ///< K, or 0 if they are many.
  double* partials;  ///< [slice][1 + few_classes][d + 1]: the squares, and then the class sums.
  double* squares;   ///< d.
  double* scales;    ///< d.
  double* lengths;   ///< d: their inverses.
  double* weights;   ///< K.
  double* sums;      ///< K × d.
  double* offsets;   ///< K × d: the class means, less the pilots.
};

/// Column d stands for the weights.
template <class T>
__global__ void __launch_bounds__(ShiftedTile::kCols)
    measure_kernel(const __grid_constant__ Panel panel) {
  __shared__ ShiftedTile tile;
  __shared__ double sums[kFewClasses][ShiftedTile::kCols];
  const Index width = panel.rows.width();
  const Index left = Index{blockIdx.x} * ShiftedTile::kCols;
  const Index col = left + threadIdx.x;
  for (int k = 0; k < panel.few_classes; ++k) sums[k][threadIdx.x] = 0;

  double squares = 0;
  for (int first = 0; first < kSliceRows; first += ShiftedTile::kRows) {
    tile.load<T>(panel.rows, panel.totals, Index{blockIdx.y} * kSliceRows + first, left);
    if (col > width) continue;
#pragma unroll 4
    for (int r = 0; r < ShiftedTile::kRows; ++r) {
      const double z = col < width ? tile.z[r][threadIdx.x] : 1.0;
      const double weighted = tile.weights[r] * z;
      squares = fma(weighted, z, squares);
      if (panel.few_classes != 0) sums[tile.classes[r]][threadIdx.x] += weighted;
    }
  }

  if (col > width) return;
  double* const own = panel.partials + blockIdx.y * (1 + panel.few_classes) * (width + 1) + col;
  own[0] = squares;
  for (int k = 0; k < panel.few_classes; ++k) own[(k + 1) * (width + 1)] = sums[k][threadIdx.x];
}

__global__ void __launch_bounds__(kItemThreads)
    add_slices_kernel(const __grid_constant__ Panel panel, int slices) {
  const Index width = panel.rows.width();
  const Index items = (1 + panel.few_classes) * (width + 1);
  for_each_item(items, [&](Index item) {
    double sum = 0;
#pragma unroll 8
    for (int slice = 0; slice < slices; ++slice) sum += panel.partials[slice * items + item];
    const Index k = item / (width + 1) - 1;
    const Index col = item % (width + 1);
    if (k >= 0) {
      (col < width ? panel.sums[k * width + col] : panel.weights[k]) = sum;
    } else if (col < width) {
      // Below this, the squares have underflowed too far to tell the length.
      const double length = sum > 0x1p-1000 ? sqrt(sum) / kColumnLength : 0.0;
      panel.squares[col] = sum;
      panel.lengths[col] = length;
      panel.scales[col] = length > 0 ? 1 / length : 0.0;
    }
  });
}

__global__ void __launch_bounds__(kItemThreads)
    class_means_kernel(const __grid_constant__ Panel panel) {
  const Index width = panel.rows.width();
  for_each_item(panel.totals.classes.count * width, [&](Index item) {
    const double weight = panel.weights[item / width];
    panel.offsets[item] = weight > 0 ? panel.sums[item] / weight : 0.0;
    panel.totals.sums[item] += panel.sums[item];
    if (item % width == 0) panel.totals.weights[item / width] += weight;
  });
}

/// It also writes the zeros that pad the rows and the columns.
template <class T, class Narrow>
__global__ void __launch_bounds__(ShiftedTile::kCols)
    narrow_kernel(const __grid_constant__ Panel panel, Narrow* __restrict__ out, Index pitch) {
  __shared__ ShiftedTile tile;
  const Index width = panel.rows.width();
  const Index left = Index{blockIdx.x} * ShiftedTile::kCols;
  const Index col = left + threadIdx.x;
  const double scale = col < width ? panel.scales[col] : 0.0;
  for (int first = 0; first < kSliceRows; first += ShiftedTile::kRows) {
    const Index top = Index{blockIdx.y} * kSliceRows + first;
    tile.load<T>(panel.rows, panel.totals, top, left);
    if (col >= pitch) continue;
#pragma unroll 4
    for (int r = 0; r < ShiftedTile::kRows; ++r) {
      const double offset = col < width ? panel.offsets[tile.classes[r] * width + col] : 0.0;
      const double value = (tile.z[r][threadIdx.x] - offset) * tile.roots[r] * scale;
      out[(top + r) * pitch + col] = static_cast<Narrow>(static_cast<float>(value));
    }
  }
}

__global__ void __launch_bounds__(kItemThreads)
    fold_kernel(const __grid_constant__ Panel panel, const float* __restrict__ grams, Index pitch,
                int runs) {
  const Index width = panel.rows.width();
  for_each_item(width * width, [&](Index item) {
    const Index a = item / width;
    const Index b = item % width;
    if (a == b) panel.totals.products[item] += panel.squares[a];
    if (a >= b) return;
    double sum = 0;
    for (int run = 0; run < runs; ++run) sum += grams[(run * pitch + a) * pitch + b];
    sum = sum * panel.lengths[a] * panel.lengths[b];
    for (int k = 0; k < panel.totals.classes.count; ++k) {
      sum = fma(panel.sums[k * width + a], panel.offsets[k * width + b], sum);
    }
    panel.totals.products[item] += sum;
  });
}

/// How the rows are cut.
struct Plan {
  Index pitch;  ///< Tensor cores want rows of whole 16-byte pieces.
  Index run_rows;
  Index runs;  ///< In a panel.

  Plan(const Queue& queue, const Rows& rows, DType product) : pitch(round_up(rows.width(), 8)) {
    const Index budget = queue.workspace_doubles() * Index{sizeof(double)};
    const Index row_bytes = pitch * size_of(product);
    // Each run writes a square of sums, so wide ones are longer. narrow_error() allows for these.
    const Index longest = product == DType::float16 && pitch >= 512 ? 4096 : 1024;
    run_rows = round_up(std::min({longest, rows.count(), budget / row_bytes + 1}), kSliceRows);
    const Index run_bytes = run_rows * row_bytes + pitch * pitch * Index{sizeof(float)};
    runs = std::clamp<Index>(budget / run_bytes, 1,
                             std::min(kMostRuns, ceil_div(rows.count(), run_rows)));
  }

  Index panel_rows() const { return runs * run_rows; }
};

template <class T>
void measure(const Queue& queue, const Panel& panel) {
  const Index width = panel.rows.width();
  const int classes = panel.totals.classes.count;
  const auto slices = static_cast<int>(ceil_div(panel.rows.count(), kSliceRows));
  measure_kernel<T><<<dim3(ceil_div(width + 1, ShiftedTile::kCols), slices), ShiftedTile::kCols, 0,
                      queue.stream()>>>(panel);
  check_launch();
  add_slices_kernel<<<item_blocks(queue, (1 + panel.few_classes) * (width + 1)), kItemThreads, 0,
                      queue.stream()>>>(panel, slices);
  check_launch();
  if (panel.few_classes == 0) {
    const ShiftedSums own{panel.totals.classes, panel.totals.pilots, panel.weights, panel.sums};
    queue.fill(panel.weights, 0, classes * sizeof(double));
    queue.fill(panel.sums, 0, classes * width * sizeof(double));
    add_class_sums(queue, panel.rows, ClassOrder(queue, panel.rows, own, {0, classes}), own);
  }
  class_means_kernel<<<item_blocks(queue, classes * width), kItemThreads, 0, queue.stream()>>>(
      panel);
  check_launch();
}

template <class T, class Narrow>
void add_panels(const Queue& queue, DenseAlgebra& algebra, const Rows& rows,
                const ShiftedSums& totals) {
  const Plan plan(queue, rows, totals.product);
  const Index width = rows.width();
  const int classes = totals.classes.count;
  const int few = classes <= kFewClasses ? classes : 0;
  const Scratch<double> partials(queue, plan.panel_rows() / kSliceRows * (1 + few) * (width + 1));
  const Scratch<double> figures(queue, (3 + 2 * classes) * width + classes);
  const Scratch<Narrow> narrowed(queue, plan.panel_rows() * plan.pitch);
  const Scratch<float> grams(queue, plan.runs * plan.pitch * plan.pitch);
  const auto line = [&](Index index) { return figures.data() + index * width; };

  for_each_chunk(rows, plan.panel_rows(), [&](Index, const Rows& chunk) {
    const Panel panel{chunk,   totals,           few,     partials.data(),
                      line(0), line(1),          line(2), line(3 + 2 * classes),
                      line(3), line(3 + classes)};
    measure<T>(queue, panel);

    const Index runs = ceil_div(chunk.count(), plan.run_rows);
    const Index padded = runs * round_up(ceil_div(chunk.count(), runs), kSliceRows);
    narrow_kernel<T><<<dim3(ceil_div(plan.pitch, ShiftedTile::kCols), padded / kSliceRows),
                       ShiftedTile::kCols, 0, queue.stream()>>>(panel, narrowed.data(), plan.pitch);
    check_launch();
    algebra.narrow_grams(
        {narrowed.data(), totals.product, padded, plan.pitch, Layout::row_major, plan.pitch}, runs,
        grams.data());
    fold_kernel<<<item_blocks(queue, width * width), kItemThreads, 0, queue.stream()>>>(
        panel, grams.data(), plan.pitch, static_cast<int>(runs));
    check_launch();
  });
}

}  // namespace

void add_narrow_moments(const Queue& queue, DenseAlgebra& algebra, const Rows& rows,
                        const ShiftedSums& totals) {
  visit_float_type(rows.x.type, [&]<class T>(T) {
    if (totals.product == DType::float16) {
      add_panels<T, __half>(queue, algebra, rows, totals);
    } else {
      add_panels<T, float>(queue, algebra, rows, totals);
    }
  });
}

}  // namespace tallfit::gpu
