// The gradient sums of one vector v: r = Zv − y, then Σ w r, Σ w r z, Σ w r² and Σ w.
//
// Rows reach shared memory as they are, by a RowStream. A *group* of 1 to 32 lanes shares a row,
// and each lane keeps to the same few columns of every row. So v and the sums stay in registers,
// and so does the row between its two products. Several vectors take neighbouring blocks, which
// share their rows in L2.
//
// A row costs its own bytes and 5n flops in float64, so memory is the limit. Groups, warps and then
// blocks add their sums in a fixed order.
#include <algorithm>
#include <bit>

#include "kernels/cuda/gradient_sums.hpp"
#include "kernels/cuda/row_stream.cuh"
#include "kernels/cuda/slice_sum.cuh"

namespace tallfit::gpu {
namespace {

constexpr int kWarps = RowStream::kThreads / kWarpSize;
/// A lane holds three doubles for each of its columns.
constexpr int kMaxLaneCols = 32;
/// A block with fewer values would spend more on its sums than on its rows.
constexpr Index kMinBlockValues = Index{1} << 13;

constexpr int resident_blocks(int lane_cols) {
  return lane_cols <= 8 ? 4 : lane_cols <= 16 ? 3 : 2;
}

struct Task {
  RowStream stream;
  GradientSums pass;
  int group_lanes;
  int centre_bytes;  ///< The centre comes first in shared memory, and then the stages.
  double* partials;  ///< [slice][vector][sum]
};

/// A lane's columns are group_lanes apart. Those past the last repeat it, with a parameter of 0.
template <class T, int kCols>
class LaneSums {
 public:
  __device__ LaneSums(const Task& task, const double* centre, int vector)
      : task_(task),
        first_col_(lane() & (task.group_lanes - 1)),
        centre_(centre + first_col_),
        target_(vector % static_cast<int>(task.stream.tiles[RowStream::kY].view.cols)),
        is_targeted_(task.pass.targeted == nullptr || task.pass.targeted[vector] != 0) {
    const double* const parameters = task.pass.vectors + vector * task.pass.pitch;
    intercept_ = parameters[0];
#pragma unroll
    for (int i = 0; i < kCols; ++i) slopes_[i] = col(i) < features() ? parameters[1 + col(i)] : 0.0;
  }

  /// The whole warp must call it, with a row that has been staged.
  __device__ __forceinline__ void add(const std::byte* stage, int row, bool counts) {
    const auto& [x, y, weights, labels] = task_.stream.tiles;
    double z[kCols];
    double dots[2] = {};  // Two chains halve the wait for the sum.
#pragma unroll
    for (int i = 0; i < kCols; ++i) {
      z[i] = to_double(value_at<T>(staged(stage, x, row, min(col(i), features() - 1)))) -
             centre_[i * task_.group_lanes];
      dots[i % 2] = fma(z[i], slopes_[i], dots[i % 2]);
    }
    const double weight = task_.stream.has(RowStream::kWeights)
                              ? load_double(staged(stage, weights, row, 0), weights.view.type)
                              : 1.0;
    const double target =
        is_targeted_ ? load_double(staged(stage, y, row, target_), y.view.type) : 0.0;
    const double residual =
        sum_over_lanes(dots[0] + dots[1], task_.group_lanes) + (intercept_ - target);
    if (!counts || !(weight > 0)) return;  // An absent row may hold NaN.

    const double weighted = weight * residual;
#pragma unroll
    for (int i = 0; i < kCols; ++i) products_[i] = fma(weighted, z[i], products_[i]);
    residuals_ += weighted;
    squares_ = fma(weighted, residual, squares_);
    weight_ += weight;
  }

  /// The whole warp must call it.
  __device__ __forceinline__ void write(double* sums) const {
    const auto put = [&](Index place, bool is_owner, double value) {
      for (int distance = task_.group_lanes; distance < kWarpSize; distance *= 2) {
        value += __shfl_xor_sync(~0U, value, distance);
      }
      if (is_owner) sums[place] = value;
    };
#pragma unroll
    for (int i = 0; i < kCols; ++i) {
      put(1 + col(i), lane() < task_.group_lanes && col(i) < features(), products_[i]);
    }
    put(0, lane() == 0, residuals_);
    put(task_.pass.squares_at(), lane() == 0, squares_);
    put(task_.pass.weight_at(), lane() == 0, weight_);
  }

 private:
  __device__ int features() const { return static_cast<int>(task_.pass.features); }
  __device__ int col(int i) const { return first_col_ + i * task_.group_lanes; }

  const Task& task_;
  int first_col_;
  const double* centre_;
  int target_;
  bool is_targeted_;
  double intercept_;
  double slopes_[kCols];
  double products_[kCols] = {};
  double residuals_ = 0;
  double squares_ = 0;
  double weight_ = 0;
};

template <class T, int kCols>
__global__ void __launch_bounds__(RowStream::kThreads, resident_blocks(kCols))
    skinny_gradient_kernel(const __grid_constant__ Task task) {
  extern __shared__ __align__(16) std::byte shared[];
  // Only the widest rows need more than 8 columns a lane. Told so, the compiler folds the offsets.
  if (kCols > 8) __builtin_assume(task.group_lanes == kWarpSize);
  const GradientSums& pass = task.pass;
  const int thread = static_cast<int>(threadIdx.x);
  double* const centre = reinterpret_cast<double*>(shared);
  for (int col = thread; col < kCols * task.group_lanes; col += RowStream::kThreads) {
    centre[col] = pass.centre != nullptr && col < pass.features ? pass.centre[col] : 0.0;
  }

  LaneSums<T, kCols> sums(task, centre, static_cast<int>(blockIdx.x));
  const int group = thread / task.group_lanes;
  const int groups = RowStream::kThreads / task.group_lanes;
  std::byte* const stages = shared + task.centre_bytes;
  for_each_step(task.stream, stages, blockIdx.y, gridDim.y, task.stream.steps,
                [&](const std::byte* stage, int count) {
#pragma unroll 1
                  for (int top = 0; top < count; top += groups) {
                    sums.add(stage, min(top + group, count - 1), top + group < count);
                  }
                });

  const int pitch = static_cast<int>(pass.sums_pitch());
  double* const by_warp = reinterpret_cast<double*>(stages);
  sums.write(by_warp + thread / kWarpSize * pitch);
  __syncthreads();
  double* const partial = task.partials + (Index{blockIdx.y} * gridDim.x + blockIdx.x) * pitch;
  for (int j = thread; j < pitch; j += RowStream::kThreads) {
    double sum = 0;
    for (int warp = 0; warp < kWarps; ++warp) sum += by_warp[warp * pitch + j];
    partial[j] = sum;
  }
}

template <class T>
auto kernel_for(int lane_cols) {
  return lane_cols <= 4    ? skinny_gradient_kernel<T, 4>
         : lane_cols <= 8  ? skinny_gradient_kernel<T, 8>
         : lane_cols <= 16 ? skinny_gradient_kernel<T, 16>
         : lane_cols <= 24 ? skinny_gradient_kernel<T, 24>
                           : skinny_gradient_kernel<T, kMaxLaneCols>;
}

}  // namespace

bool try_skinny_gradient(const Queue& queue, const Rows& rows, const GradientSums& pass) {
  if (rows.width() > 2 * kWarpSize * kMaxLaneCols || pass.features > kWarpSize * kMaxLaneCols)
    return false;
  const Card& card = queue.card();
  const int n = static_cast<int>(pass.features);
  const int lanes = std::min<int>(kWarpSize, std::bit_ceil<unsigned>(ceil_div(n, 8)));
  const int lane_cols = n <= 4 ? 4 : round_up(ceil_div(n, lanes), 8);
  const int resident = resident_blocks(lane_cols);
  const int centre_bytes = lane_cols * lanes * int{sizeof(double)};
  const int stream_bytes = card.shared_bytes_for(resident) - centre_bytes;
  const int groups = RowStream::kThreads / lanes;
  const RowStream stream(rows, groups * std::max(1, rows_per_stage(rows, stream_bytes) / groups),
                         stream_bytes);
  const int merge_bytes = kWarps * static_cast<int>(pass.sums_pitch() * sizeof(double));
  if (stream.stages < RowStream::kMinStages || merge_bytes > stream_bytes) return false;

  const auto slices = static_cast<int>(
      std::max<Index>(1, std::min({Index{stream.steps}, rows.count() * n / kMinBlockValues,
                                   resident * card.multiprocessors / pass.count})));
  const Index entries = pass.count * pass.sums_pitch();
  const Scratch<double> partials(queue, slices * entries);
  visit_float_type(rows.x.type, [&]<class T>(T) {
    const auto kernel = kernel_for<T>(lane_cols);
    allow_all_shared_memory(kernel, card);
    kernel<<<dim3(pass.count, slices), RowStream::kThreads,
             centre_bytes + std::max(stream.shared_bytes(), merge_bytes), queue.stream()>>>(
        {stream, pass, lanes, centre_bytes, partials.data()});
  });
  check_launch();
  add_slices(queue, partials.data(), entries, slices, pass.sums);
  return true;
}

}  // namespace tallfit::gpu
