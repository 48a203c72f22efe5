#include "src/cuda/deferred_steps.hpp"

#include "src/core/non_finite.hpp"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {

DeferredSteps::DeferredSteps(const Queue& queue, DenseAlgebra& algebra)
    : queue_(&queue), algebra_(&algebra), log_(queue, 1) {
  Call("Context").require(!DeferredSteps::is_captured(),
                          "the stream is being captured; make the context before the capture");
  clear_log();
}

void DeferredSteps::order(CudaStream earlier, CudaStream later) {
  if (earlier == later) return;
  const DeviceScope scope(device());
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  const Owned<cudaEvent_t, cudaEventDestroy> owner(event);
  check(cudaEventRecord(event, earlier));
  check(cudaStreamWaitEvent(later, event));
}

bool DeferredSteps::is_captured() {
  const DeviceScope scope(device());
  return queue_->is_captured();
}

void DeferredSteps::send(void* to, std::span<const std::byte> host) {
  const DeviceScope scope(device());
  upload_by_launch(*queue_, to, host);
}

void DeferredSteps::apply_affine(const Call& call, const Rows& part, Index first_row,
                                 const AffineMap& map, const OutputView& out) {
  const DeviceScope scope(device());
  FaultLog* const faults = log();
  gpu::apply_affine(*queue_, *algebra_, part, map, out, &faults->bad_row);
  explain_bad_row(*queue_, call.name(), part.x, first_row, faults);
}

void DeferredSteps::survey_batch(const Rows& rows, const BatchMoments& batch) {
  const DeviceScope scope(device());
  gpu::survey_batch(*queue_, rows, batch);
}

void DeferredSteps::review_batch(const RunningMoments& running, const BatchMoments& batch) {
  const DeviceScope scope(device());
  gpu::review_batch(*queue_, running, batch);
}

void DeferredSteps::prepare_merge(const Rows& rows, const RunningMoments& running,
                                  const BatchMoments& batch) {
  const DeviceScope scope(device());
  gpu::prepare_merge(*queue_, rows, running, batch);
}

void DeferredSteps::commit_batch(const Call& call, const RunningMoments& running,
                                 const BatchMoments& batch) {
  const DeviceScope scope(device());
  gpu::commit_batch(*queue_, call.name(), running, batch, log());
}

void DeferredSteps::decay(const RunningMoments& running, double share) {
  const DeviceScope scope(device());
  decay_moments(*queue_, running, share);
}

void DeferredSteps::report_faults() {
  // Waiting would also spoil the capture.
  if (is_captured()) {
    throw InvalidInput("this call waits for the GPU, so it cannot be captured in a CUDA graph");
  }
  if (!unread_ && !in_a_graph_) return;
  const DeviceScope scope(device());
  const Fault fault = log_.download().front().first;
  unread_ = false;
  if (fault.kind == FaultKind::none) return;
  clear_log();
  throw_for_fault(fault);
}

FaultLog* DeferredSteps::log() {
  unread_ = true;
  in_a_graph_ = in_a_graph_ || is_captured();
  return log_.data();
}

void DeferredSteps::clear_log() {
  const FaultLog empty;
  upload_by_launch(*queue_, log_.data(), std::as_bytes(std::span(&empty, 1)));
}

}  // namespace tallfit::gpu
