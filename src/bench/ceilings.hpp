// The rates that bound any pass on a device, measured in the same run as the passes.
//
// `shrink` divides the probes' sizes, for a run that only checks that the benchmarks work.
#pragma once

#include <algorithm>

#include "tallfit/buffer.hpp"

namespace tallfit::bench {

/// The least that some work must move and compute.
struct Cost {
  double bytes = 0;
  double flops = 0;
};

struct Ceilings {
  double bytes_per_second = 0;
  double flops_per_second = 0;  ///< The better of the vendor's dgemm and a register-only loop.

  double floor_seconds(const Cost& cost) const {
    return std::max(cost.bytes / bytes_per_second, cost.flops / flops_per_second);
  }
};

/// What the bandwidth probes read. It is far more than the caches hold.
inline constexpr Index kProbeBytes = Index{1} << 30;

/// A busy spell of the host lowers a reading, and a low reading would flatter every time that is
/// held against it. So the gauge keeps its best, and is sampled again beside each benchmark.
class CpuGauge {
 public:
  explicit CpuGauge(Index shrink);

  static constexpr int kTries = 4;

  /// Returns this reading alone. Each try takes about a twentieth of a second.
  Ceilings sample(int tries = kTries);
  const Ceilings& best() const { return best_; }

 private:
  Index shrink_;
  DeviceBuffer<double> values_;
  Ceilings best_;
};

struct GpuCeilings {
  Ceilings device_rows;
  Ceilings host_rows;  ///< Its bytes are those of a copy from pinned memory.
};

GpuCeilings measure_gpu_ceilings(Device gpu, Index shrink);

}  // namespace tallfit::bench
