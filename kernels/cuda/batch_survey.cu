// The start of an update that does not wait: what the census and the pilots do for a fit.
//
// The classes are known beforehand, so a thread looks up its row's label, and enters the row in
// that class's sample. The only atomics are integer minima and sums. A row costs the bytes of its
// label and weight.
#include <cuda/atomic>

#include "kernels/common/packing.hpp"
#include "kernels/cuda/deferred.hpp"
#include "kernels/cuda/grid.cuh"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

/// Fewer rows to a thread would only add to the contention for each sample's first rows.
constexpr Index kMinThreadRows = 8;

/// `plain_rows` is their count if they need no survey, and otherwise 0.
__global__ void __launch_bounds__(kItemThreads) clear_kernel(BatchMoments batch, Index plain_rows) {
  for_each_item(batch.factor() - batch.weights(), [&](Index i) { batch.weights()[i] = 0; });
  for_each_item(batch.shape.classes.count, [&](Index k) {
    batch.samples()[k] = plain_rows != 0 ? ClassSample::evenly_from(plain_rows) : ClassSample{};
    if (k == 0) batch.verdict() = {.rows = static_cast<RowNumber>(plain_rows)};
  });
}

__global__ void __launch_bounds__(kItemThreads) survey_kernel(Rows rows, BatchMoments batch) {
  BatchMoments::Verdict& verdict = batch.verdict();
  RowNumber positive = 0;
  for_each_item(rows.count(), [&](Index row) {
    const double weight = rows.weighted() ? load_any<double>(rows.weights, row, 0) : 1.0;
    if (!is_valid_weight(weight)) atomicMin(&verdict.bad_weight, row);
    if (!(weight > 0)) return;
    ++positive;
    const std::int64_t label = rows.labelled() ? load_any<std::int64_t>(rows.labels, row, 0) : 0;
    const int k = batch.shape.classes(label);
    if (batch.shape.classes.label_at(k) != label) atomicMin(&verdict.bad_label, row);

    const cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device> first(
        batch.samples()[k].rows[ClassSample::stratum_of(row)]);
    if (static_cast<std::uint64_t>(row) < first.load(cuda::memory_order_relaxed)) {
      first.fetch_min(row, cuda::memory_order_relaxed);
    }
  });
  positive = sum_over_lanes(positive);
  if (lane() == 0 && positive != 0) atomicAdd(&verdict.rows, positive);
}

}  // namespace

void survey_batch(const Queue& queue, const Rows& rows, const BatchMoments& batch) {
  const bool plain = !rows.weighted() && !rows.labelled();
  clear_kernel<<<item_blocks(queue, batch.doubles()), kItemThreads, 0, queue.stream()>>>(
      batch, plain ? rows.count() : 0);
  check_launch();
  if (!plain) {
    survey_kernel<<<item_blocks(queue, rows.count() / kMinThreadRows), kItemThreads, 0,
                    queue.stream()>>>(rows, batch);
    check_launch();
  }
  const OutputView pilots =
      row_major(batch.array(BatchMoments::kPilots), batch.shape.classes.count, rows.width());
  sample_pilots(queue, rows.x, batch.samples(), pilots.col_range(0, rows.x.cols));
  if (rows.y.cols == 0) return;
  sample_pilots(queue, rows.y, batch.samples(), pilots.col_range(rows.x.cols, rows.y.cols));
}

}  // namespace tallfit::gpu
