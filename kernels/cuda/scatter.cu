// The scatter kernel: the upper triangle of ZᵀWZ, from one read of the rows.
//
//   Z = [ [X Y] − the pilot of each row's class | an indicator column for each class ]
//
// The indicators' rows of the product are the class sums, and their diagonal the class weights.
//
// Z's columns are cut into strips, and a *job* is a pair of strips. Up to 160 columns there is one
// strip, one job, and a block for each multiprocessor. A block takes one job over a slice of the
// rows; blocks of the same slice are neighbours, so that they share its rows in L2. A warp holds a
// 32 × 32 tile of the job in registers, and spare warps split the rows of the costliest tiles.
//
// A block advances by steps of up to 512 rows, with one barrier a step:
//
//   global ── cp.async ──▶ stage ── widen, shift ──▶ panel ── mma or fma ──▶ registers
//              steps ahead           next step                this step
//
// A row costs its own bytes and about d(d + 1) flops, all in float64. On an H100, memory is the
// limit up to about 70 float32 columns. Blocks write their sums apart and a second kernel adds them
// in a fixed order, so a run repeats bit for bit.
#include "kernels/cuda/scatter.hpp"

#include <algorithm>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/scatter_panel.cuh"
#include "kernels/cuda/scatter_plan.hpp"
#include "kernels/cuda/slice_sum.cuh"
#include "kernels/cuda/warp_product.cuh"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

using Tuning = ScatterTuning;

/// Slices start at multiples of this row, so that they start on a sector in either layout.
constexpr int kSliceGranule = 32;
/// A block with fewer rows would spend more on writing its sums than on reading them.
constexpr Index kMinSliceRows = 256;
/// Jobs differ in cost. Several waves of blocks let the hardware even them out.
constexpr int kWaves = 4;

/// One launch. An *item* is a job, or with `starts` a job of one class.
struct Batch {
  Index first_row;
  Index last_row;
  ShiftedSums totals;
  const int* starts;
  Index first_item;
  double* partials;  ///< [item][slice][strip_cols][strip_cols]
};

/// Adds a warp's quads of a panel. The tile's shape is made a constant first, because registers
/// cannot be indexed.
template <class Product, bool kWeighted>
__device__ __forceinline__ void add_panel(WarpSums& sums, const double* panel,
                                          const ScatterPlan& plan, const Job& job,
                                          const WarpTask& task, int count) {
  const double* const first = panel + task.turn * plan.quad_doubles;
  Quad quad{first + 4 * task.a_col, first + 4 * ((job.strips() - 1) * plan.strip_cols + task.b_col),
            first + plan.quad_doubles - 4};
  const int stride = task.turns * plan.quad_doubles;
  const auto add_quads = [&]<bool kDiagonal, int kBlocks>() {
#pragma unroll 1
    for (int row = 4 * task.turn; row < count; row += 4 * task.turns) {
      Product::template add<kWeighted, kDiagonal, kBlocks>(sums, quad);
      quad = {quad.a + stride, quad.b + stride, quad.weights + stride};
    }
  };
  const auto add_tile = [&]<bool kDiagonal>() {
    if (task.b_blocks == 4) {
      add_quads.template operator()<kDiagonal, 4>();
    } else if (task.b_blocks == 1) {
      add_quads.template operator()<kDiagonal, 1>();
    } else if (task.b_blocks == 2) {
      add_quads.template operator()<kDiagonal, 2>();
    } else if (task.b_blocks == 3) {
      add_quads.template operator()<kDiagonal, 3>();
    }
  };
  if (task.diagonal) {
    add_tile.template operator()<true>();
  } else {
    add_tile.template operator()<false>();
  }
}

/// The first warp of each tile adds the others' sums to its own, and writes the tile.
__device__ __forceinline__ void write_partial(WarpSums& sums, const WarpTask& task, double2* merge,
                                              double* partial, int pitch) {
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 4; ++i) merge[i * Tuning::kThreads + threadIdx.x] = sums[i][j];
    __syncthreads();
    if (task.turn != 0 || j >= task.b_blocks) continue;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (task.diagonal && i > j) break;
      double2 sum = sums[i][j];
#pragma unroll 1
      for (int turn = 1; turn < task.turns; ++turn) {
        const double2 other = merge[i * Tuning::kThreads + threadIdx.x + turn * kWarpSize];
        sum = {sum.x + other.x, sum.y + other.y};
      }
      const int a = task.a_col + 8 * i + lane_group();
      const int b = task.b_col + 8 * j + 2 * lane_in_group();
      *reinterpret_cast<double2*>(partial + a * pitch + b) = sum;
    }
  }
}

template <class T, class Product>
__global__ void __launch_bounds__(Tuning::kThreads, 1)
    scatter_kernel(const __grid_constant__ ScatterPlan plan, const __grid_constant__ Batch batch) {
  extern __shared__ __align__(16) std::byte shared[];
  if (batch.totals.is_skipped()) return;

  // Which job, and which rows.
  const Index item = batch.first_item + blockIdx.x;
  const Index segment = item / plan.jobs();
  const Job job(plan, static_cast<int>(item % plan.jobs()));
  const Index begin = batch.starts != nullptr ? batch.starts[segment] : batch.first_row;
  const Index end = batch.starts != nullptr ? batch.starts[segment + 1] : batch.last_row;
  const Index share = round_up(ceil_div(end - begin, gridDim.y), kSliceGranule);
  const Index first_row = begin + share * blockIdx.y;
  const int slice_rows = static_cast<int>(max(Index{0}, min(share, end - first_row)));

  const bool ends_at_last_strip = job.b_first + plan.strip_cols >= plan.cols;
  const WarpTask task = plan.tasks[job.strips() - 1][ends_at_last_strip][threadIdx.x / kWarpSize];
  double* const panels = reinterpret_cast<double*>(shared);
  const PilotTable pilots{batch.totals.pilots + segment * plan.xy_cols,
                          panels + 2 * plan.panel_doubles};
  pilots.load(plan, job);

  const auto rows_in = [&](int step) {
    return min(plan.step_rows(), slice_rows - step * plan.step_rows());
  };
  const auto panel_of = [&](unsigned step) { return panels + step % 2 * plan.panel_doubles; };

  // The steps before 0 fill the pipeline. The barrier publishes the stage that has just arrived
  // and the panel that was just filled, and frees the stage and the panel before them.
  WarpSums sums = {};
  StageRing ring(shared + plan.stages_offset, plan.stages, plan.stage_bytes);
#pragma unroll 1
  for (int step = -plan.stages; step * plan.step_rows() < slice_rows; ++step) {
    ring.wait_for_oldest();
    __syncthreads();

    if (const int ahead = step + plan.stages; rows_in(ahead) > 0) {
      stage_rows(ring.current(), plan, job, first_row + ahead * plan.step_rows(), rows_in(ahead));
    }
    ring.commit_and_advance();

    if (const int next = step + 1; next >= 0 && rows_in(next) > 0) {
      shift_rows<T>(panel_of(next), ring.current(), plan, job, batch.totals.classes, pilots,
                    rows_in(next));
    }

    if (step < 0) continue;
    if (plan.tiles[ScatterPlan::kWeights].bytes != 0) {
      add_panel<Product, true>(sums, panel_of(step), plan, job, task, rows_in(step));
    } else {
      add_panel<Product, false>(sums, panel_of(step), plan, job, task, rows_in(step));
    }
  }

  const Index block = Index{blockIdx.x} * gridDim.y + blockIdx.y;
  write_partial(sums, task, reinterpret_cast<double2*>(shared),
                batch.partials + block * plan.strip_cols * plan.strip_cols, plan.strip_cols);
}

/// It adds each entry of each item over the slices, and puts it where it belongs.
__global__ void __launch_bounds__(kItemThreads)
    combine_kernel(const __grid_constant__ ScatterPlan plan, const __grid_constant__ Batch batch,
                   SliceSum sum) {
  if (batch.totals.is_skipped()) return;
  const int entries = plan.strip_cols * plan.strip_cols;
  const int entry = sum.entry(blockIdx.y);
  const Index item = batch.first_item + blockIdx.x;
  const Index segment = item / plan.jobs();
  const Job job(plan, static_cast<int>(item % plan.jobs()));
  const Index a = job.a_first + entry / plan.strip_cols;
  const Index b = job.b_first + entry % plan.strip_cols;
  sum.add_to(entry < entries && a <= b && b < plan.cols
                 ? total_at(batch.totals, plan.xy_cols, segment, a, b)
                 : nullptr,
             batch.partials + Index{blockIdx.x} * sum.slices * entries + entry, entries);
}

/// The fewest warps that share any tile, and so the fewest runs into which a slice is cut.
int fewest_turns(const ScatterPlan& plan) {
  int turns = plan.strips == 1 ? Tuning::kWarps : 1;
  for (const WarpTask& task : plan.tasks[0][1]) {
    if (task.b_blocks != 0) turns = std::min<int>(turns, task.turns);
  }
  return turns;
}

template <class T, class Product>
void launch(const Queue& queue, const Rows& rows, const int* starts, const ShiftedSums& totals) {
  const int segments = starts != nullptr ? totals.per_class.value().count : 1;
  const int classes = starts != nullptr ? 1 : totals.classes.count;
  const Card& card = queue.card();
  const ScatterPlan plan =
      plan_scatter(card, rows,
                   {.classes = classes,
                    .indicators = classes <= kMaxIndicatorClasses ? classes : 0,
                    .row_granule = starts != nullptr ? 1 : kSliceGranule});
  allow_all_shared_memory(scatter_kernel<T, Product>, card);

  const Index items = Index{segments} * plan.jobs();
  const Index most_blocks = Index{card.multiprocessors} * (items == 1 ? 1 : kWaves);
  const Index batch_items = std::min(items, most_blocks);
  const int slices = static_cast<int>(
      std::clamp<Index>(rows.count() / segments / kMinSliceRows, 1, most_blocks / batch_items));
  const int entries = plan.strip_cols * plan.strip_cols;
  const Scratch<double> partials(queue, batch_items * slices * entries);

  const SliceSum sum{slices};
  const Index batch_rows =
      starts != nullptr ? rows.count() : slices * fewest_turns(plan) * kMaxRunRows;
  for (Index row = 0; row < rows.count(); row += batch_rows) {
    for (Index item = 0; item < items; item += batch_items) {
      const Batch batch{
          row, std::min(row + batch_rows, rows.count()), totals, starts, item, partials.data()};
      const auto count = static_cast<unsigned>(std::min(batch_items, items - item));
      scatter_kernel<T, Product>
          <<<dim3(count, slices), Tuning::kThreads, plan.shared_bytes, queue.stream()>>>(plan,
                                                                                         batch);
      check_launch();
      combine_kernel<<<dim3(count, sum.blocks(entries)), kItemThreads, 0, queue.stream()>>>(
          plan, batch, sum);
      check_launch();
    }
  }
}

void dispatch(const Queue& queue, const Rows& rows, const int* starts, const ShiftedSums& totals) {
  visit_float_type(rows.x.type, [&]<class T>(T) {
    if (has_float64_mma(queue.card())) {
      launch<T, TensorCoreProduct>(queue, rows, starts, totals);
    } else {
      launch<T, FmaProduct>(queue, rows, starts, totals);
    }
  });
}

}  // namespace

bool has_float64_mma(const Card& card) {
  // A build for an older card still runs here through its PTX, but has no mma.
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, combine_kernel));
  return card.float64_tensor_cores && compiled.ptxVersion >= 80;
}

void add_scatter(const Queue& queue, const Rows& rows, const ShiftedSums& totals) {
  dispatch(queue, rows, nullptr, totals);
}

void add_scatter_by_class(const Queue& queue, const Rows& rows, const int* starts,
                          const ShiftedSums& totals) {
  dispatch(queue, rows, starts, totals);
}

}  // namespace tallfit::gpu
