#include "src/cuda/queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "kernels/common/rows.hpp"
#include "src/cuda/check.hpp"
#include "tallfit/error.hpp"

namespace tallfit::gpu {

namespace {

/// The allocator of a context that was given none.
class Pool final : public Allocator {
 public:
  explicit Pool(Device device) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device.index;
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties));
    pool_.reset(pool);
    // Enough to keep every workspace between fits, without hoarding the large buffers that the
    // rest of a training process may want back.
    std::uint64_t kept_bytes = std::uint64_t{1} << 30;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
  }

  void* allocate(std::size_t bytes, CudaStream stream) override {
    void* memory = nullptr;
    const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream);
    if (status == cudaErrorMemoryAllocation) return nullptr;
    check(status);
    return memory;
  }

  void deallocate(void* memory, std::size_t /*bytes*/, CudaStream stream) noexcept override {
    cudaFreeAsync(memory, stream);
  }

 private:
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
};

}  // namespace

Queue::Queue(const Card& card, std::optional<cudaStream_t> stream,
             std::shared_ptr<Allocator> allocator)
    : card_(card),
      allocator_(allocator ? std::move(allocator) : std::make_shared<Pool>(card.device)) {
  if (stream) {
    stream_ = *stream;
  } else {
    // Not a non-blocking one: a caller who names no stream works on the default one, and expects
    // its copies and kernels to be in order with ours.
    check(cudaStreamCreate(&stream_));
    own_stream_.reset(stream_);
  }
  look_at_free_memory();
}

void Queue::look_at_free_memory() {
  // A pass may have three chunks, a workspace and its partial sums, all of about this size.
  constexpr std::size_t kShareOfFree = 16;
  constexpr Index kLeastDoubles = Index{1} << 13;
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  // A power of two, so that a small change in the free memory changes no result.
  const auto doubles = static_cast<Index>(std::bit_floor(free / kShareOfFree / sizeof(double)));
  workspace_doubles_ = std::clamp(doubles, kLeastDoubles, kWorkspaceDoubles);
}

void* Queue::allocate(std::size_t bytes) const {
  constexpr std::uintptr_t kAlignment = 256;
  if (bytes == 0) return nullptr;
  void* const memory = allocator_->allocate(bytes, stream_);
  if (memory == nullptr) {
    cudaGetLastError();  // Otherwise the next launch would be blamed for it.
    throw OutOfDeviceMemory(fmt::format("out of device memory: {} could not allocate {} bytes",
                                        to_string(card_.device), bytes));
  }
  if (reinterpret_cast<std::uintptr_t>(memory) % kAlignment != 0) {
    deallocate(memory, bytes);
    throw InvalidInput(
        fmt::format("the allocator's memory is not aligned to {} bytes", kAlignment));
  }
  return memory;
}

void Queue::deallocate(void* memory, std::size_t bytes) const noexcept {
  if (memory != nullptr) allocator_->deallocate(memory, bytes, stream_);
}

void Queue::fill(void* memory, int byte, std::size_t bytes) const {
  if (bytes != 0) check(cudaMemsetAsync(memory, byte, bytes, stream_));
}

void Queue::upload(void* to, const void* host, std::size_t bytes) const {
  if (bytes != 0) check(cudaMemcpyAsync(to, host, bytes, cudaMemcpyHostToDevice, stream_));
}

void Queue::download(void* host, const void* from, std::size_t bytes) const {
  if (bytes != 0) check(cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, stream_));
  synchronize();
}

void Queue::synchronize() const { check(cudaStreamSynchronize(stream_)); }

bool Queue::is_captured() const {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream_, &status));
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace tallfit::gpu
