// The steps of the calls that do not wait, and the log of what they find.
#pragma once

#include "kernels/cuda/deferred.hpp"
#include "src/core/deferred.hpp"
#include "src/cuda/dense_algebra.hpp"
#include "src/cuda/queue.hpp"

namespace tallfit::gpu {

class DeferredSteps final : public Deferred {
 public:
  /// The queue's card must be current.
  DeferredSteps(const Queue& queue, DenseAlgebra& algebra);

  CudaStream stream() const override { return queue_->stream(); }
  void order(CudaStream earlier, CudaStream later) override;
  bool is_captured() override;
  void send(void* to, std::span<const std::byte> host) override;
  void apply_affine(const Call& call, const Rows& part, Index first_row, const AffineMap& map,
                    const OutputView& out) override;
  void survey_batch(const Rows& rows, const BatchMoments& batch) override;
  void review_batch(const RunningMoments& running, const BatchMoments& batch) override;
  void prepare_merge(const Rows& rows, const RunningMoments& running,
                     const BatchMoments& batch) override;
  void commit_batch(const Call& call, const RunningMoments& running,
                    const BatchMoments& batch) override;
  void decay(const RunningMoments& running, double share) override;

  /// As Backend::report_faults. It waits only if there may be something to report.
  void report_faults();

 private:
  Device device() const { return queue_->card().device; }
  /// For a step that is about to be queued.
  FaultLog* log();
  void clear_log();

  const Queue* queue_;
  DenseAlgebra* algebra_;
  Scratch<FaultLog> log_;  // Made at once, so that it is never made in a capture.
  bool unread_ = false;
  bool in_a_graph_ = false;  // Which may write to the log whenever it is launched.
};

}  // namespace tallfit::gpu
