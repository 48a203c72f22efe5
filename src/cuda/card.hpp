// What the kernels need to know of a GPU, and making one current.
#pragma once

#include "tallfit/device.hpp"

namespace tallfit::gpu {

struct Card {
  Device device;
  int multiprocessors = 0;
  int shared_bytes = 0;  ///< The most that one block can opt into.
  /// Consumer cards accept the instructions too, but run them no faster than their FMA units.
  bool float64_tensor_cores = false;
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
