#include "src/cuda/queue.hpp"

#include <fmt/core.h>

#include <cstdint>

#include "src/cuda/check.hpp"
#include "tallfit/error.hpp"

namespace tallfit::gpu {

Queue::Queue(const Card& card, std::optional<cudaStream_t> stream) : card_(card) {
  if (stream) {
    stream_ = *stream;
  } else {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    own_stream_.reset(stream_);
  }

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = card.device.index;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties));
  pool_.reset(pool);
  // Enough to keep every workspace between fits, without hoarding the large buffers that the
  // rest of a training process may want back.
  std::uint64_t kept_bytes = std::uint64_t{1} << 30;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
}

void* Queue::allocate(std::size_t bytes) const {
  if (bytes == 0) return nullptr;
  void* memory = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream_);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw OutOfDeviceMemory(fmt::format("out of device memory: {} could not allocate {} bytes",
                                        to_string(card_.device), bytes));
  }
  check(status);
  return memory;
}

void Queue::deallocate(void* memory) const noexcept {
  if (memory != nullptr) cudaFreeAsync(memory, stream_);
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

}  // namespace tallfit::gpu
