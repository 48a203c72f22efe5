// The census: the distinct labels with a few rows of each, and the count of positive weights.
//
// Each block enters its rows in a small hash table in shared memory, and at the end merges that
// into a table in global memory. Labels that do not fit the first go straight to the second. The
// only atomics are integer minima and sums, so the result does not depend on their order. A row
// costs the bytes of its label and weight.
#include <cuda/atomic>

#include <algorithm>
#include <cstdint>

#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/passes.hpp"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

constexpr int kBlockSlots = 256;
constexpr int kBlockProbes = 4;
constexpr int kFirstGlobalSlots = 1024;
constexpr int kGlobalProbes = 128;
/// A block's table costs about as much to clear and merge as this many rows.
constexpr Index kMinThreadRows = 16;

/// All ones, like kNoRow, so that one fill empties a table. The label −1 has an extra last slot.
constexpr std::int64_t kVacant = -1;

struct Tally {
  std::uint64_t rows = 0;
  std::uint64_t bad_weight = kNoRow;
  int table_full = 0;
};

template <cuda::thread_scope kScope>
struct Table {
  template <class T>
  using Atomic = cuda::atomic_ref<T, kScope>;
  static constexpr auto kRelaxed = cuda::memory_order_relaxed;

  ClassSample* slots;
  int size;  ///< A power of two, not counting the extra slot.
  int probes;

  __device__ ClassSample* find_or_claim(std::int64_t label) const {
    if (label == kVacant) return slots + size;
    const auto hash =
        static_cast<unsigned>(static_cast<std::uint64_t>(label) * 0x9E3779B97F4A7C15U >> 40);
    for (int probe = 0; probe < probes; ++probe) {
      ClassSample* const slot = slots + ((hash + probe) & (size - 1));
      const Atomic<std::int64_t> owner(slot->label);
      std::int64_t found = owner.load(kRelaxed);
      if (found == kVacant && owner.compare_exchange_strong(found, label, kRelaxed)) return slot;
      if (found == label) return slot;
    }
    return nullptr;
  }

  /// Returns false if there is no room.
  __device__ bool enter(std::int64_t label, int stratum, std::uint64_t row) const {
    ClassSample* const slot = find_or_claim(label);
    if (slot == nullptr) return false;
    const Atomic<std::uint64_t> first(slot->rows[stratum]);
    if (row < first.load(kRelaxed)) first.fetch_min(row, kRelaxed);
    return true;
  }
};

using GlobalTable = Table<cuda::thread_scope_device>;

__global__ void __launch_bounds__(kItemThreads)
    census_kernel(Rows rows, GlobalTable global, Tally* tally) {
  __shared__ alignas(ClassSample) std::uint64_t words[(kBlockSlots + 1) * sizeof(ClassSample) / 8];
  for (unsigned i = threadIdx.x; i < sizeof(words) / 8; i += kItemThreads) words[i] = kNoRow;
  __syncthreads();
  const Table<cuda::thread_scope_block> local{reinterpret_cast<ClassSample*>(words), kBlockSlots,
                                              kBlockProbes};

  bool full = false;
  unsigned positive = 0;
  std::uint64_t bad_weight = kNoRow;
  for_each_item(rows.count(), [&](Index i) {
    const auto row = static_cast<std::uint64_t>(i);
    const double weight = rows.weight(i);
    if (!is_valid_weight(weight)) bad_weight = min(bad_weight, row);
    if (!(weight > 0)) return;
    ++positive;
    const std::int64_t label = rows.label(i);
    const int stratum = ClassSample::stratum_of(i);
    if (!full && !local.enter(label, stratum, row)) full = !global.enter(label, stratum, row);
  });
  __syncthreads();

  for (int i = static_cast<int>(threadIdx.x); i < (kBlockSlots + 1) * ClassSample::kStrata;
       i += kItemThreads) {
    const ClassSample& sample = local.slots[i / ClassSample::kStrata];
    const int stratum = i % ClassSample::kStrata;
    if (sample.rows[stratum] == kNoRow) continue;
    full = full || !global.enter(sample.label, stratum, sample.rows[stratum]);
  }

  const auto warp_positive = sum_over_lanes<std::uint64_t>(positive);
  constexpr auto kRelaxed = GlobalTable::kRelaxed;
  using Word = GlobalTable::Atomic<std::uint64_t>;
  if (lane() == 0) Word(tally->rows).fetch_add(warp_positive, kRelaxed);
  if (bad_weight != kNoRow) Word(tally->bad_weight).fetch_min(bad_weight, kRelaxed);
  if (full) tally->table_full = 1;
}

}  // namespace

Census take_census(const Queue& queue, const Rows& rows) {
  for (int size = kFirstGlobalSlots;; size *= 8) {
    const Scratch<ClassSample> table(queue, size + 1);
    table.fill_bytes(0xFF);
    const Tally empty;
    const Scratch<Tally> tally(queue, std::span(&empty, 1));
    census_kernel<<<item_blocks(queue, rows.count() / kMinThreadRows), kItemThreads, 0,
                    queue.stream()>>>(rows, {table.data(), size, kGlobalProbes}, tally.data());
    check_launch();
    const Tally result = tally.download().front();
    // A table of twice the limit fills up only when there are too many classes.
    if (result.table_full != 0 && size < 2 * kMaxClasses) continue;

    Census census{.classes = table.download(), .rows = static_cast<Index>(result.rows)};
    if (result.bad_weight != kNoRow) census.bad_weight = static_cast<Index>(result.bad_weight);
    std::erase_if(census.classes, [](const ClassSample& sample) {
      return std::ranges::min(sample.rows) == kNoRow;
    });
    std::ranges::sort(census.classes, {}, &ClassSample::label);
    return census;
  }
}

}  // namespace tallfit::gpu
