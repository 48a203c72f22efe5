// The skinny kernel: ZᵀWZ for rows so short that a warp, or a few, can hold the whole triangle.
//
//   Z = [ Y | X | 0 ] − the shifts of the row's class
//
// A class's shifts are its pilots, and then −1 in a column of its own. So the last columns of Z are
// class indicators, whose products are the class sums and weights.
//
// Rows reach shared memory as they are, by a RowStream. A lane reads element (row t, column 8j + g)
// of each block j of 8 columns, where lane = 4g + t. Widened and shifted, that register is both
// operands of mma, so Z is never stored. A *team* of warps shares the triangle, and each team takes
// its own rows of a stage.
//
// A row costs its own bytes and 64 B(B + 1) flops for B blocks, all in float64. On an H100, memory
// is the limit up to about 56 float32 columns. Teams, and then blocks, add their sums in a fixed
// order, so a run repeats bit for bit.
#include "kernels/cuda/skinny_scatter.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cuda/row_stream.cuh"
#include "kernels/cuda/scatter.hpp"
#include "kernels/cuda/slice_sum.cuh"
#include "kernels/cuda/triangle_schedule.hpp"
#include "kernels/cuda/warp_product.cuh"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

constexpr int kWarps = RowStream::kThreads / kWarpSize;
constexpr int kMaxBlocks = 17;
/// The targets must lie within the first block.
constexpr int kMaxTargets = 8;
/// An instruction leaves four sums in each lane.
constexpr int kPairDoubles = 4 * kWarpSize;
/// A block with fewer rows would spend more on writing its sums than on reading them.
constexpr Index kMinBlockRows = 512;

using Schedule = TriangleSchedule<kMaxBlocks>;
template <int kBlocks>
constexpr Schedule kSchedule(kBlocks);

struct Tuning {
  int team_warps;  ///< Each holds up to 23 pairs of blocks, in 184 registers.
  int quads;       ///< A warp loads this many times four rows at once, to spread the loop's cost.
  int resident;    ///< The blocks on a multiprocessor that the registers must allow.

  explicit constexpr Tuning(int blocks)
      : team_warps(blocks <= 9    ? 1
                   : blocks <= 12 ? 2
                                  : 4),
        quads(blocks == 1   ? 4
              : blocks <= 3 ? 2
                            : 1),
        resident(blocks <= 4   ? 4
                 : blocks <= 6 ? 3
                               : 2) {}

  constexpr int teams() const { return kWarps / team_warps; }
};

struct Task {
  RowStream stream;
  ShiftedSums totals;
  int features;
  int targets;
  int lane_rows;     ///< A lane takes this many consecutive rows of a stage.
  int shift_bytes;   ///< The shifts come first in shared memory, and then the stages.
  int run_steps;     ///< After this many steps, a block sets its sums aside.
  double* partials;  ///< [block][pair][4][lane]

  /// The place of a column of Z in [X Y indicators].
  __device__ int place_of(int col) const {
    return col < targets ? features + col : col < targets + features ? col - targets : col;
  }
};

/// The table is [class][block][lane], and ends in zeros for absent rows. Each t has its own copy
/// of a shift, so that rows of different classes meet no bank conflict.
template <int kBlocks>
__device__ void load_shifts(double* shifts, const Task& task) {
  const int width = task.features + task.targets;
  const int classes = task.totals.classes.count;
  for (int line = static_cast<int>(threadIdx.x / kWarpSize); line < (classes + 1) * kBlocks;
       line += kWarps) {
    const int k = line / kBlocks;
    const int place = task.place_of(8 * (line % kBlocks) + lane_group());
    shifts[line * kWarpSize + lane()] = k == classes         ? 0.0
                                        : place < width      ? task.totals.pilots[k * width + place]
                                        : place == width + k ? -1.0
                                                             : 0.0;
  }
}

/// A lane's share of kQuads quads of rows of Z.
template <int kBlocks, int kQuads>
struct Fragments {
  double z[kQuads][kBlocks];
  double weights[kQuads];

  /// The lane's rows are `first` and those after it. From `end` on, they are absent.
  __device__ __forceinline__ void load(const Task& task, const double* shifts,
                                       const std::byte* stage, int first, int end) {
    const auto& [x, y, row_weights, labels] = task.stream.tiles;
    bool present[kQuads];
    int classes[kQuads] = {};
#pragma unroll
    for (int q = 0; q < kQuads; ++q) present[q] = first + q < end;
    if (task.stream.has(RowStream::kWeights)) {
      read(weights, row_weights.view.type, [&]<class T>(T, int q) {
        return present[q] ? value_at<T>(staged(stage, row_weights, first + q, 0)) : T{};
      });
#pragma unroll
      for (int q = 0; q < kQuads; ++q) {
        present[q] = weights[q] > 0;
        if (!present[q]) weights[q] = 0;
      }
    }
    if (task.stream.has(RowStream::kLabels)) {
#pragma unroll
      for (int q = 0; q < kQuads; ++q) {
        if (!present[q]) continue;
        classes[q] =
            task.totals.classes(load_label(staged(stage, labels, first + q, 0), labels.view.type));
      }
    }

    // Targets of X's own type are read with it. An absent row is not read, for it may hold NaN.
    const int col = lane_group() - task.targets;
    const bool is_target = col < 0;
    const bool is_read = is_target ? y.view.type == x.view.type : col < task.features;
    const std::byte* const leading =
        is_target ? staged(stage, y, 0, lane_group()) : staged(stage, x, 0, col);
    const int leading_stride = is_target ? y.row_stride : x.row_stride;
    visit_float_type(x.view.type, [&]<class T>(T) {
#pragma unroll
      for (int q = 0; q < kQuads; ++q) {
        const std::byte* const from = leading + (first + q) * leading_stride;
        z[q][0] = to_double(present[q] && is_read ? value_at<T>(from) : T{});
        const int columns_left = present[q] ? task.features - col : 0;
#pragma unroll
        for (int j = 1; j < kBlocks; ++j) {
          z[q][j] = to_double(
              8 * j < columns_left ? value_at<T>(staged(stage, x, first + q, col + 8 * j)) : T{});
        }
      }
    });
    if (task.targets != 0 && y.view.type != x.view.type) {
      double targets[kQuads];
      read(targets, y.view.type, [&]<class T>(T, int q) {
        return present[q] && is_target ? value_at<T>(leading + (first + q) * leading_stride) : T{};
      });
#pragma unroll
      for (int q = 0; q < kQuads; ++q) z[q][0] = is_target ? targets[q] : z[q][0];
    }

#pragma unroll
    for (int q = 0; q < kQuads; ++q) {
      const int k = present[q] ? classes[q] : task.totals.classes.count;
#pragma unroll
      for (int j = 0; j < kBlocks; ++j) z[q][j] -= shifts[(k * kBlocks + j) * kWarpSize + lane()];
    }
  }

  /// It asks for the type once for all the quads.
  template <class Element>
  static __device__ __forceinline__ void read(double (&values)[kQuads], DType type,
                                              Element element) {
    visit_type(type, [&](auto zero) {
#pragma unroll
      for (int q = 0; q < kQuads; ++q) values[q] = to_double(element(zero, q));
    });
  }
};

/// The pairs of blocks that one warp of a team holds.
template <int kBlocks>
struct TriangleSums {
  static constexpr Tuning kTuning{kBlocks};
  static constexpr int kAllPairs = kSchedule<kBlocks>.count;
  static constexpr int kPairs = ceil_div(kAllPairs, kTuning.team_warps);

  double2 top[kPairs] = {};
  double2 bottom[kPairs] = {};

  template <int kMember, bool kWeighted, int kPair = 0>
  __device__ __forceinline__ void add_quad(const double (&z)[kBlocks], double weight) {
    if constexpr (kPair < kPairs && kMember * kPairs + kPair < kAllPairs) {
      constexpr BlockPair kAt = kSchedule<kBlocks>.pairs[kMember * kPairs + kPair];
      const auto weighted = [&](double value) { return kWeighted ? weight * value : value; };
      mma_16x8x4(top[kPair], bottom[kPair], weighted(z[kAt.top]), weighted(z[kAt.bottom]),
                 z[kAt.col]);
      add_quad<kMember, kWeighted, kPair + 1>(z, weight);
    }
  }

  /// Each member of a team has code of its own, because registers cannot be indexed.
  template <int kMember = 0>
  __device__ __forceinline__ void add_stage(const Task& task, const double* shifts,
                                            const std::byte* stage, int count) {
    const int warp = static_cast<int>(threadIdx.x / kWarpSize);
    if constexpr (kMember + 1 < kTuning.team_warps) {
      if (warp % kTuning.team_warps != kMember) {
        return add_stage<kMember + 1>(task, shifts, stage, count);
      }
    }
    const int team_first = warp / kTuning.team_warps * 4 * task.lane_rows;
    const int first = team_first + lane_in_group() * task.lane_rows;
    const int end = min(first + task.lane_rows, count);
#pragma unroll 1
    for (int row = 0; row < min(task.lane_rows, count - team_first); row += kTuning.quads) {
      Fragments<kBlocks, kTuning.quads> rows;
      rows.load(task, shifts, stage, first + row, end);
      if (task.stream.has(RowStream::kWeights)) {
#pragma unroll
        for (int q = 0; q < kTuning.quads; ++q) add_quad<kMember, true>(rows.z[q], rows.weights[q]);
      } else {
#pragma unroll
        for (int q = 0; q < kTuning.quads; ++q) add_quad<kMember, false>(rows.z[q], 1);
      }
    }
  }

  /// The teams take turns to add to `merged`, which is [pair][4][lane].
  __device__ __forceinline__ void merge_into(double* merged) const {
    const int warp = static_cast<int>(threadIdx.x / kWarpSize);
    double* const own = merged + warp % kTuning.team_warps * kPairs * kPairDoubles + lane();
#pragma unroll 1
    for (int team = 0; team < kTuning.teams(); ++team) {
      if (team == warp / kTuning.team_warps) {
#pragma unroll
        for (int pair = 0; pair < kPairs; ++pair) {
          const double values[4] = {top[pair].x, top[pair].y, bottom[pair].x, bottom[pair].y};
#pragma unroll
          for (int i = 0; i < 4; ++i) {
            double& sum = own[pair * kPairDoubles + i * kWarpSize];
            sum = team == 0 ? values[i] : sum + values[i];
          }
        }
      }
      __syncthreads();
    }
  }
};

template <int kBlocks>
__global__ void __launch_bounds__(RowStream::kThreads, Tuning(kBlocks).resident)
    skinny_kernel(const __grid_constant__ Task task) {
#if __CUDA_ARCH__ >= 800
  extern __shared__ __align__(16) std::byte shared[];
  if (task.totals.is_skipped()) return;
  double* const shifts = reinterpret_cast<double*>(shared);
  std::byte* const stages = shared + task.shift_bytes;
  load_shifts<kBlocks>(shifts, task);

  constexpr int kEntries = TriangleSums<kBlocks>::kAllPairs * kPairDoubles;
  const int block = static_cast<int>(blockIdx.x);
  const int run_length = task.run_steps * static_cast<int>(gridDim.x);
#pragma unroll 1
  for (int first = block; first < task.stream.steps; first += run_length) {
    TriangleSums<kBlocks> sums;
    for_each_step(
        task.stream, stages, first, gridDim.x, min(task.stream.steps, first + run_length),
        [&](const std::byte* stage, int count) { sums.add_stage(task, shifts, stage, count); });
    double* const merged = reinterpret_cast<double*>(stages);
    sums.merge_into(merged);
    double* const partial = task.partials + Index{blockIdx.x} * kEntries;
    for (unsigned i = threadIdx.x; i < kEntries; i += RowStream::kThreads) {
      partial[i] = first == block ? merged[i] : partial[i] + merged[i];
    }
  }
#endif
}

/// It adds each entry over the blocks, and puts it where it belongs.
__global__ void __launch_bounds__(kItemThreads)
    combine_pairs_kernel(const __grid_constant__ Task task,
                         const __grid_constant__ Schedule schedule, SliceSum sum) {
  if (task.totals.is_skipped()) return;
  const int entry = sum.entry(blockIdx.x);
  if (entry >= schedule.count * kPairDoubles) return;  // Only a block that is not shared has such.
  const BlockPair pair = schedule.pairs[entry / kPairDoubles];
  const int part = entry / kWarpSize % 4;
  const int block = part < 2 ? pair.top : pair.bottom;
  const int row = 8 * block + lane_group();
  const int col = 8 * pair.col + 2 * lane_in_group() + part % 2;

  const int width = task.features + task.targets;
  const bool repeats = (block == pair.col && row > col) || (part >= 2 && pair.bottom == pair.top);
  const bool is_wanted = !repeats && max(row, col) < width + task.totals.classes.count;
  const int a = task.place_of(row);
  const int b = task.place_of(col);
  sum.add_to(is_wanted ? total_at(task.totals, width, 0, min(a, b), max(a, b)) : nullptr,
             task.partials + entry, schedule.count * kPairDoubles);
}

/// The four rows of a quad fall in different banks if they are an odd multiple of this many apart.
int conflict_free_spacing(const StagedTile& tile) {
  const int lowest_bit = tile.row_stride & -tile.row_stride;
  return std::max(1, (tile.view.layout == Layout::row_major ? 32 : 4) / lowest_bit);
}

/// The longest steps that leave room for three stages or, failing that, for two.
std::optional<RowStream> plan_stream(const Rows& rows, const Tuning& tuning, int shared_bytes) {
  const int lanes = 4 * tuning.teams();
  const int spacing = conflict_free_spacing(
      RowStream(rows, lanes, 0).tiles[rows.x.cols != 0 ? RowStream::kX : RowStream::kY]);
  const int multiple = rows_per_stage(rows, shared_bytes) / (lanes * spacing);
  const RowStream stream(rows, lanes * spacing * (std::max(multiple - 1, 0) | 1), shared_bytes);
  return stream.stages >= RowStream::kMinStages ? std::optional(stream) : std::nullopt;
}

template <int... kIndices>
constexpr auto kernels_for(std::integer_sequence<int, kIndices...>) {
  return std::array{skinny_kernel<kIndices + 1>...};
}

}  // namespace

bool try_skinny_scatter(const Queue& queue, const Rows& rows, const ShiftedSums& totals) {
  const Card& card = queue.card();
  const Index cols = rows.width() + totals.classes.count;
  if (cols > 8 * kMaxBlocks || rows.width() == 0 || rows.y.cols > kMaxTargets) return false;
  if (!has_float64_mma(card)) return false;
  const int blocks = static_cast<int>(ceil_div(cols, 8));
  const Tuning tuning(blocks);
  const int shift_bytes = (totals.classes.count + 1) * blocks * kWarpSize * int{sizeof(double)};

  int resident = tuning.resident + 1;
  std::optional<RowStream> stream;
  while (!stream && --resident >= 2) {
    stream = plan_stream(rows, tuning, card.shared_bytes_for(resident) - shift_bytes);
  }
  const Schedule schedule(blocks);
  const int merge_bytes =
      round_up(schedule.count, tuning.team_warps) * kPairDoubles * int{sizeof(double)};
  if (!stream || shift_bytes + merge_bytes > card.shared_bytes_for(resident)) return false;

  // Whole waves load the multiprocessors evenly.
  const Index most = std::clamp<Index>(rows.count() / kMinBlockRows, 1, stream->steps);
  const int waves = static_cast<int>(std::min<Index>(resident, most / card.multiprocessors));
  const int slices = waves > 0 ? waves * card.multiprocessors : static_cast<int>(most);
  const int entries = schedule.count * kPairDoubles;
  const Scratch<double> partials(queue, Index{slices} * entries);
  const int team_rows = stream->step_rows / tuning.teams();
  const Task task{.stream = *stream,
                  .totals = totals,
                  .features = static_cast<int>(rows.x.cols),
                  .targets = static_cast<int>(rows.y.cols),
                  .lane_rows = team_rows / 4,
                  .shift_bytes = shift_bytes,
                  .run_steps = static_cast<int>(kMaxRunRows / team_rows),
                  .partials = partials.data()};

  const auto kernel = kernels_for(std::make_integer_sequence<int, kMaxBlocks>())[blocks - 1];
  allow_all_shared_memory(kernel, card);
  kernel<<<slices, RowStream::kThreads, shift_bytes + std::max(stream->shared_bytes(), merge_bytes),
           queue.stream()>>>(task);
  check_launch();
  const SliceSum sum{slices};
  combine_pairs_kernel<<<sum.blocks(entries), kItemThreads, 0, queue.stream()>>>(task, schedule,
                                                                                 sum);
  check_launch();
  return true;
}

}  // namespace tallfit::gpu
