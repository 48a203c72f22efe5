// The two rates that bound any pass on a device, measured in the same run as the passes.
#pragma once

#include <algorithm>
#include <chrono>
#include <limits>

#include "tallfit/view.hpp"

namespace tallfit::bench {

struct Ceilings {
  double bytes_per_second = 0;
  double flops_per_second = 0;  ///< The better of the vendor's dgemm and a register-only loop.

  double floor_seconds(double bytes, double flops) const {
    return std::max(bytes / bytes_per_second, flops / flops_per_second);
  }
};

/// `shrink` divides the sizes, for a run that only checks that the benchmarks work.
Ceilings measure_cpu_ceilings(Index shrink);
Ceilings measure_gpu_ceilings(Index shrink);

/// `work` must have finished when it returns.
template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class Work>
double best_seconds(int runs, const Work& work) {
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run < runs; ++run) best = std::min(best, seconds_of(work));
  return best;
}

}  // namespace tallfit::bench
