// What the kernels need to know of a GPU, and making one current.
#pragma once

#include "tallfit/device.hpp"

namespace tallfit::gpu {

struct Card {
  Device device;
  int multiprocessors = 0;
  int shared_bytes = 0;  ///< The most that one block can opt into.
  int multiprocessor_shared_bytes = 0;
  int reserved_shared_bytes = 0;  ///< The driver takes these for each block.
  /// Consumer cards accept the instructions too, but run them no faster than their FMA units.
  bool float64_tensor_cores = false;

  /// What each of `blocks` blocks on one multiprocessor can have.
  constexpr int shared_bytes_for(int blocks) const {
    return multiprocessor_shared_bytes / blocks - reserved_shared_bytes;
  }
};

Card query_card(int index);

/// Makes a GPU current for a scope, and then restores the caller's. It does not throw, so that
/// destructors can use it: a context that is broken fails the call that follows.
class DeviceScope {
 public:
  explicit DeviceScope(Device device) noexcept;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int wanted_;
  int previous_ = 0;
};

}  // namespace tallfit::gpu
