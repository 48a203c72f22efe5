// The affine pass: scores = (X − centre) Wᵀ + b, ending in values, residuals, softmax or arg-max.
//
// A block takes 128 rows, and a thread one of them, with up to 12 scores in registers. The rows
// arrive through shared memory 128 bytes of each at a time, so that global reads are coalesced in
// either layout; the blocks resident beside this one hide the wait. W is read as broadcasts.
//
// A row costs its own bytes and 2np flops in float64. Memory is the limit up to 12 outputs; each
// further 12 read the block's rows again, from L2. Many outputs go to panel_affine.cu.
#include "kernels/common/arithmetic.hpp"
#include "kernels/cuda/affine.cuh"
#include "kernels/cuda/tile_copy.cuh"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

constexpr int kThreads = kCopyThreads;
constexpr int kMinBlocks = 4;  // 64 KiB of rows in flight on each multiprocessor.
constexpr int kLineBytes = 128;
/// From here on, this kernel would read the rows three times or more.
constexpr int kMinPanelOutputs = 25;

template <class T>
constexpr int kTileCols = kLineBytes / sizeof(T);

struct Task {
  Rows rows;
  AffineMap map;
  OutputView out;
  StagedTile tile;
  RowNumber* bad_row;
};

template <class T, int kOutputs>
struct Shared {
  union {
    alignas(16) std::byte tile[kThreads * (kLineBytes + 16)];
    double results[kThreads][kOutputs | 1];  // An odd pitch avoids bank conflicts.
  };
  alignas(16) double coef[kTileCols<T>][kOutputs];
  double centre[kTileCols<T>];
};

/// This thread's scores for `outputs` outputs from `first` on.
template <class T, int kOutputs>
__device__ __forceinline__ void compute_scores(double (&scores)[kOutputs],
                                               Shared<T, kOutputs>& shared, const Task& task,
                                               Index first_row, int count, int first, int outputs) {
  const int width = static_cast<int>(task.rows.x.cols);
#pragma unroll
  for (double& score : scores) score = 0;
  for (int left = 0; left < width; left += kTileCols<T>) {
    const int cols = min(kTileCols<T>, width - left);
    __syncthreads();
    copy_tile(shared.tile, task.tile, first_row, count, left, cols);
    commit_copies();
    for (int i = static_cast<int>(threadIdx.x); i < cols * kOutputs; i += kThreads) {
      const int col = i / kOutputs;
      const int j = i % kOutputs;
      shared.coef[col][j] = j < outputs ? task.map.coef[Index{first + j} * width + left + col] : 0;
    }
    if (threadIdx.x < cols) shared.centre[threadIdx.x] = task.map.centre[left + threadIdx.x];
    wait_for_copies<0>();
    __syncthreads();

    for (int col = 0; col < cols; col += Piece<T>::kSize) {
      const Piece<T> piece = Piece<T>::load(
          staged(shared.tile, task.tile, static_cast<int>(threadIdx.x), col), task.tile);
#pragma unroll
      for (int i = 0; i < Piece<T>::kSize; ++i) {
        if (col + i >= cols) break;
        const double value = to_double(piece.values[i]) - shared.centre[col + i];
#pragma unroll
        for (int j = 0; j < kOutputs; ++j) {
          scores[j] = fma(value, shared.coef[col + i][j], scores[j]);
        }
      }
    }
  }
#pragma unroll
  for (int j = 0; j < kOutputs; ++j) {
    if (j < outputs) scores[j] += task.map.bias[first + j];
  }
}

/// Passes the block's scores through shared memory, so that the writes are coalesced.
template <class T, int kOutputs>
__device__ __forceinline__ void store_scores(const double (&scores)[kOutputs],
                                             Shared<T, kOutputs>& shared, const Task& task,
                                             Index first_row, int count, int first, int outputs) {
  __syncthreads();
#pragma unroll
  for (int j = 0; j < kOutputs; ++j) shared.results[threadIdx.x][j] = scores[j];
  __syncthreads();
  const bool by_rows = task.out.layout == Layout::row_major;
#pragma unroll 1
  for (int i = static_cast<int>(threadIdx.x); i < kThreads * kOutputs; i += kThreads) {
    const int row = by_rows ? i / kOutputs : i % kThreads;
    const int j = by_rows ? i % kOutputs : i / kThreads;
    if (row >= count || j >= outputs) continue;
    double value = shared.results[row][j];
    if (task.map.ending == Ending::residuals) {
      value -= load_double(task.rows.y, first_row + row, first + j);
    }
    store_result(task.out, first_row + row, first + j, value);
  }
}

/// The largest of a row's scores so far, and for softmax Σ exp(score − largest).
struct Leader {
  double score = -HUGE_VAL;
  int output = 0;
  double total = 0;

  template <int kOutputs>
  __device__ __forceinline__ void update(const double (&scores)[kOutputs], int first, int outputs) {
#pragma unroll
    for (int j = 0; j < kOutputs; ++j) {
      if (j < outputs && scores[j] > score) {
        score = scores[j];
        output = first + j;
      }
    }
  }
};

template <class T, int kOutputs>
__global__ void __launch_bounds__(kThreads, kMinBlocks)
    affine_kernel(const __grid_constant__ Task task) {
  __shared__ Shared<T, kOutputs> shared;
  const Index first_row = Index{blockIdx.x} * kThreads;
  const int count = static_cast<int>(min(Index{kThreads}, task.rows.count() - first_row));
  const int all_outputs = static_cast<int>(task.map.outputs);
  const Ending ending = task.map.ending;
  const double limit = largest_score(task.map, task.out);

  // Softmax needs the total before it can store. If the scores do not fit in registers, a second
  // sweep computes them again: the output may be float32, and so cannot hold them meanwhile.
  const bool normalizes = ending == Ending::softmax || ending == Ending::log_softmax;
  const int sweeps = normalizes && all_outputs > kOutputs ? 2 : 1;
  Leader leader;
  bool in_range = true;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (int first = 0; first < all_outputs; first += kOutputs) {
      const int outputs = min(kOutputs, all_outputs - first);
      double scores[kOutputs];
      compute_scores(scores, shared, task, first_row, count, first, outputs);
#pragma unroll
      for (const double score : scores) in_range &= fabs(score) <= limit;

      const double previous_largest = leader.score;
      leader.update(scores, first, outputs);
      if (ending == Ending::arg_max) continue;
      if (normalizes) {
        double added = 0;
#pragma unroll
        for (int j = 0; j < kOutputs; ++j) {
          const double gap = scores[j] - leader.score;
          const double odds = j < outputs ? exp(gap) : 0.0;
          added += odds;
          scores[j] = ending == Ending::softmax ? odds : gap;
        }
        if (sweep == 0) {
          leader.total = fma(leader.total, exp(previous_largest - leader.score), added);
        }
        if (sweep + 1 < sweeps) continue;
        const double scale = ending == Ending::softmax ? __drcp_rn(leader.total) : 1.0;
        const double shift = ending == Ending::softmax ? 0.0 : log(leader.total);
#pragma unroll
        for (double& score : scores) score = fma(score, scale, -shift);
      }
      store_scores(scores, shared, task, first_row, count, first, outputs);
    }
  }

  if (threadIdx.x >= count) return;
  if (!in_range) atomicMin(task.bad_row, first_row + threadIdx.x);
  if (ending == Ending::arg_max) {
    *reinterpret_cast<std::int64_t*>(task.out.at(first_row + threadIdx.x, 0)) =
        task.map.labels[leader.output];
  }
}

}  // namespace

void apply_affine(const Queue& queue, DenseAlgebra& algebra, const Rows& rows, const AffineMap& map,
                  const OutputView& out, RowNumber* bad_row) {
  if (map.outputs >= kMinPanelOutputs && algebra.can_multiply()) {
    apply_affine_by_panels(queue, algebra, rows, map, out, bad_row);
    return;
  }
  visit_float_type(rows.x.type, [&]<class T>(T) {
    const TileShape shape{.rows = kThreads,
                          .cols = kTileCols<T>,
                          .row_granule = kThreads,
                          .col_granule = kTileCols<T>};
    const Task task{rows, map, out, plan_tile(rows.x, shape), bad_row};
    const auto kernel = map.outputs == 1   ? affine_kernel<T, 1>
                        : map.outputs <= 4 ? affine_kernel<T, 4>
                                           : affine_kernel<T, 12>;
    const auto blocks = static_cast<unsigned>(ceil_div(rows.count(), kThreads));
    kernel<<<blocks, kThreads, 0, queue.stream()>>>(task);
    check_launch();
  });
}

}  // namespace tallfit::gpu
