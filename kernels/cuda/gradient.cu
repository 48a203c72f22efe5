// The gradient pass: r = Zv − y, then Σ w r, Σ w r z and Σ w r², for many vectors v from one read.
// In a descent the same kernel also moves the vectors, so one launch runs whole epochs.
//
// The blocks share each batch. A block centres and widens a tile of its rows into shared memory,
// and for each group of vectors takes the residuals along the rows and then the sums down the
// columns. After a barrier of the whole grid, the block that owns a vector adds the blocks' sums in
// a fixed order and applies the rules of descent. A small batch gets a single block, which keeps
// the whole descent in shared memory: a step then costs no global traffic but its rows.
//
// A row costs its own bytes and 4n flops a vector, in float64. Memory is the limit for a few
// vectors. A pass that only sums, in the rows' own order, goes to gradient_sums.hpp's launchers.
#include <cooperative_groups.h>

#include <algorithm>
#include <bit>

#include "kernels/common/arithmetic.hpp"
#include "kernels/common/descent_rules.hpp"
#include "kernels/cuda/block_team.cuh"
#include "kernels/cuda/gradient_sums.hpp"
#include "kernels/cuda/gradient_tile.cuh"
#include "kernels/cuda/passes.hpp"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

/// A block with fewer values would spend more on barriers and sums than on its rows.
constexpr Index kMinBlockValues = Index{1} << 14;
/// From here on, a float64 copy of the rows costs less than a read of them for each vector.
constexpr int kMinPanelVectors = 12;
constexpr Index kMostPartialDoubles = Index{8} << 20;

struct Task {
  Rows rows;
  Walk walk;
  GradientSums pass;
  DescentState descent;
  TileGeometry tile;
  bool cached;    ///< The centre, the vectors and the block's sums are in shared memory.
  bool resident;  ///< So is the descent.
  double* partials;
};

constexpr Index sums_size(const GradientSums& pass) { return pass.count * pass.sums_pitch(); }
constexpr Index cache_size(const GradientSums& pass) {
  return pass.features + pass.count * (pass.features + 2) + sums_size(pass);
}

__device__ void sync_grid() {
  if (gridDim.x == 1) {
    __syncthreads();
  } else {
    cooperative_groups::this_grid().sync();
  }
}

/// A block's own view of the task. It is in shared memory because the compiler would hoist all that
/// follows from constants out of the long outer loops, and run out of registers.
struct BlockState {
  Task task;
  DescentState descent;
  GradientSums pass;
  GradientSums own;  ///< With this block's sums, and with its inputs in the cache if there is one.
  double warp_sums[kItemWarps];
};

constexpr Index kStateDoubles = sizeof(BlockState) / sizeof(double);

__device__ void set_up(BlockState& state, const Task& task, double* cache) {
  const BlockTeam team{state.warp_sums};
  const Index n = task.pass.features;
  const Index count = task.pass.count;
  team.each(1, [&](Index) {
    state.task = task;
    state.descent = task.descent;
    state.pass = task.pass;
    if (task.resident) {
      state.descent.memory = cache + cache_size(task.pass);
      state.pass = state.descent.pass();
    }
    state.own = state.pass;
    state.own.sums = task.partials + blockIdx.x * sums_size(task.pass);
    double* const targeted = cache + n + count * (n + 1);
    if (task.cached) state.own = {n, count, cache, cache + n, n + 1, targeted, targeted + count};
  });
  if (task.resident) {
    team.each(task.descent.doubles(),
              [&](Index i) { state.descent.memory[i] = task.descent.memory[i]; });
  }
  if (task.cached) {
    team.each(n,
              [&](Index j) { cache[j] = task.pass.centre != nullptr ? task.pass.centre[j] : 0.0; });
  }
}

/// Clears the block's sums, and brings the cached vectors up to date.
__device__ void begin_batch(BlockState& state, const Task& task, double* cache) {
  const BlockTeam team{state.warp_sums};
  const GradientSums& pass = state.pass;
  if (task.cached) {
    const int size = static_cast<int>(pass.features) + 1;
    double* const vectors = cache + pass.features;
    team.each(pass.count * size, [&](Index index) {
      const int i = static_cast<int>(index) / size;
      const int j = static_cast<int>(index) % size;
      vectors[index] = pass.vectors[i * pass.pitch + j];
      if (j == 0) {
        vectors[pass.count * size + i] = pass.targeted != nullptr ? pass.targeted[i] : 1.0;
      }
    });
  }
  team.each(sums_size(pass), [&](Index i) { state.own.sums[i] = 0; });
}

/// Adds all blocks' sums for one vector to its totals.
__device__ void combine(const BlockTeam& team, const GradientSums& pass, const double* partials,
                        Index vector) {
  team.each(pass.sums_pitch(), [&](Index j) {
    const Index entry = vector * pass.sums_pitch() + j;
    double sum = 0;
#pragma unroll 4
    for (unsigned block = 0; block < gridDim.x; ++block) {
      sum += partials[block * sums_size(pass) + entry];
    }
    pass.sums[entry] += sum;
  });
}

/// Each block totals the vectors that it owns, and moves their tracks.
__device__ void finish_batch(BlockState& state, const Task& task, Index epoch, Index stop) {
  const BlockTeam team{state.warp_sums};
  const Index tracks = state.descent.tracks;
  const Index owners = tracks != 0 ? tracks : state.pass.count;
  for (Index i = blockIdx.x; i < owners; i += gridDim.x) {
    for (Index vector = i; vector < state.pass.count; vector += owners) {
      combine(team, state.pass, gridDim.x > 1 ? task.partials : state.own.sums, vector);
    }
    if (tracks != 0) advance_track(team, state.descent, i, task.walk, epoch, stop);
  }
}

__global__ void __launch_bounds__(kItemThreads, 2)
    gradient_kernel(const __grid_constant__ Task given) {
  extern __shared__ double shared[];
  BlockState& state = *reinterpret_cast<BlockState*>(shared);
  const BlockTeam team{state.warp_sums};
  double* const cache = shared + kStateDoubles + given.tile.doubles();
  set_up(state, given, cache);
  const Task& task = state.task;
  const GradientTile tile(task.rows, task.tile, shared + kStateDoubles);
  const DescentState& descent = state.descent;
  const GradientSums& pass = state.pass;
  const GradientSums& own = state.own;
  const Walk& walk = task.walk;

  for (Index epoch = 0; epoch < walk.epochs && descent.needs_a_pass(); ++epoch) {
    const RowOrder order = walk.order(epoch);
    for (Index first = walk.first, stop = 0; first < walk.last; first = stop) {
      stop = walk.stop_after(first);
      begin_batch(state, task, cache);
      for (Index top = first + Index{blockIdx.x} * task.tile.rows; top < stop;
           top += Index{gridDim.x} * task.tile.rows) {
        tile.add(own, order, top - walk.origin(),
                 static_cast<int>(min(Index{task.tile.rows}, stop - top)));
      }
      __syncthreads();
      if (task.cached && gridDim.x > 1) {
        team.each(sums_size(pass),
                  [&](Index i) { task.partials[blockIdx.x * sums_size(pass) + i] = own.sums[i]; });
      }
      sync_grid();

      finish_batch(state, task, epoch, stop);
      sync_grid();
    }
  }
  if (task.resident) {
    team.each(descent.doubles(), [&](Index i) { task.descent.memory[i] = descent.memory[i]; });
  }
}

__global__ void __launch_bounds__(kItemThreads)
    batch_outputs_kernel(const __grid_constant__ GradientSums pass,
                         const __grid_constant__ BatchOutputs outputs) {
  __shared__ double warp_sums[kItemWarps];
  outputs.write(BlockTeam{warp_sums}, pass, blockIdx.x);
}

TileGeometry choose_tile(const MatrixView& x, Index shared_doubles) {
  const auto log2 = [](int power) { return std::countr_zero(static_cast<unsigned>(power)); };
  const int lanes = static_cast<int>(
      std::min<Index>(kWarpSize, std::bit_ceil<std::uint64_t>(ceil_div(x.cols, 16))));
  const int rows = kItemThreads / lanes;
  const int padding = lanes % 16;
  // At least 16, even for 256 rows in the 64 KiB of the smallest card.
  const int most_cols = static_cast<int>(shared_doubles / rows - kRowExtras - padding) / 16 * 16;
  const int cols = static_cast<int>(std::min<Index>(x.cols, most_cols));
  const bool by_rows = x.layout == Layout::row_major;
  const int along = by_rows ? std::min<int>(kItemThreads, std::bit_ceil<unsigned>(cols))
                            : std::min(rows, kWarpSize);
  return {.row_lanes_log2 = log2(lanes),
          .col_lanes_log2 = log2(std::max(1, 16 / lanes)),
          .rows = rows,
          .cols = cols,
          .pitch = round_up(cols, 16) + padding,
          .load_rows = by_rows ? kItemThreads / along : along,
          .load_cols = by_rows ? along : kItemThreads / along,
          .load_lanes_log2 = log2(along)};
}

}  // namespace

void walk_gradients(const Queue& queue, DenseAlgebra& algebra, const Rows& rows, const Walk& walk,
                    const GradientSums& pass, const DescentState& descent) {
  if (descent.tracks == 0 && walk.epochs == 1 && !walk.order(0).shuffled()) {
    const Rows walked = rows.range(walk.first - walk.origin(), walk.last - walk.first);
    if (pass.count >= kMinPanelVectors && algebra.can_multiply()) {
      add_gradient_by_panels(queue, algebra, walked, pass);
      return;
    }
    if (try_skinny_gradient(queue, walked, pass)) return;
  }

  const Card& card = queue.card();
  const Index limit = card.shared_bytes / 8;
  Task task{rows,  walk,  pass,   descent, choose_tile(rows.x, limit - kStateDoubles),
            false, false, nullptr};
  const Index batch_rows = std::min(walk.batch_rows, walk.last - walk.first);
  const Index wanted_blocks =
      std::min({batch_rows * pass.features / kMinBlockValues, batch_rows / task.tile.rows,
                kMostPartialDoubles / sums_size(pass)});

  Index doubles = kStateDoubles + task.tile.doubles();
  task.cached = doubles + cache_size(pass) <= limit;
  if (task.cached) doubles += cache_size(pass);
  task.resident = task.cached && descent.tracks != 0 && wanted_blocks <= 1 &&
                  doubles + descent.doubles() <= limit;
  if (task.resident) doubles += descent.doubles();

  allow_all_shared_memory(gradient_kernel, card);
  int blocks_per_sm = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, gradient_kernel, kItemThreads,
                                                      8 * doubles));
  const auto blocks = static_cast<unsigned>(
      std::clamp<Index>(wanted_blocks, 1, Index{blocks_per_sm} * card.multiprocessors));
  const Scratch<double> partials(queue, blocks == 1 && task.cached ? 0 : blocks * sums_size(pass));
  task.partials = partials.data();
  void* arguments[] = {&task};
  check(cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(gradient_kernel), blocks,
                                    kItemThreads, arguments, 8 * doubles, queue.stream()));
}

void write_batch_outputs(const Queue& queue, const GradientSums& pass,
                         const BatchOutputs& outputs) {
  batch_outputs_kernel<<<static_cast<unsigned>(pass.count), kItemThreads, 0, queue.stream()>>>(
      pass, outputs);
  check_launch();
}

}  // namespace tallfit::gpu
