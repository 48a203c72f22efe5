// A stream, and the memory that is allocated and freed in its order.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "src/cuda/card.hpp"
#include "tallfit/context.hpp"
#include "tallfit/view.hpp"

namespace tallfit::gpu {

/// Owns a CUDA handle. Destruction cannot report a failure, so it ignores one.
template <auto kDestroy>
struct Destroy {
  void operator()(auto* handle) const noexcept { kDestroy(handle); }
};
template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<kDestroy>>;

/// The card must be current when a queue is made or used.
class Queue {
 public:
  Queue(const Card& card, std::optional<cudaStream_t> stream,
        std::shared_ptr<Allocator> allocator = {});

  const Card& card() const { return card_; }
  cudaStream_t stream() const { return stream_; }

  /// What one step may hold, by the memory that was free when that was last looked at.
  Index workspace_doubles() const { return workspace_doubles_; }
  void look_at_free_memory();

  void* allocate(std::size_t bytes) const;
  void deallocate(void* memory, std::size_t bytes) const noexcept;
  void fill(void* memory, int byte, std::size_t bytes) const;
  /// Ordinary host memory may be reused at once; pinned memory only after a wait.
  void upload(void* to, const void* host, std::size_t bytes) const;
  /// Waits for the copy.
  void download(void* host, const void* from, std::size_t bytes) const;
  void synchronize() const;
  /// Whether the stream's work is being captured in a graph.
  bool is_captured() const;

 private:
  Card card_;
  Owned<cudaStream_t, cudaStreamDestroy> own_stream_;
  cudaStream_t stream_ = nullptr;
  std::shared_ptr<Allocator> allocator_;
  Index workspace_doubles_ = 0;
};

/// Device memory for the length of one step.
template <class T>
class Scratch {
 public:
  Scratch(const Queue& queue, Index size)
      : memory_(nullptr, Release{&queue, static_cast<std::size_t>(size) * sizeof(T)}) {
    memory_.reset(static_cast<T*>(queue.allocate(bytes())));
  }

  Scratch(const Queue& queue, std::span<const T> host) : Scratch(queue, std::ssize(host)) {
    queue.upload(data(), host.data(), host.size_bytes());
  }

  T* data() const { return memory_.get(); }
  void fill_bytes(int byte) const { queue().fill(data(), byte, bytes()); }

  std::vector<T> download() const {
    std::vector<T> host(bytes() / sizeof(T));
    queue().download(host.data(), data(), bytes());
    return host;
  }

 private:
  struct Release {
    const Queue* queue;
    std::size_t bytes;
    void operator()(T* memory) const noexcept { queue->deallocate(memory, bytes); }
  };

  const Queue& queue() const { return *memory_.get_deleter().queue; }
  std::size_t bytes() const { return memory_.get_deleter().bytes; }

  std::unique_ptr<T, Release> memory_;
};

}  // namespace tallfit::gpu
