// The counters of the GPU simulator, when the tests run inside it.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace tallfit::test {

using Counters = std::map<std::string, double>;

struct SimulatorReport {
  std::string card;
  Counters totals;
  std::map<std::string, Counters> kernels;
  std::map<std::string, Counters> library_calls;

  /// The sums over the kernels whose names contain `part`.
  Counters kernel(const std::string& part) const;
  double bytes_read() const { return totals.at("global_bytes_read") + totals.at("library_bytes"); }
};

bool in_simulator();
/// What the simulator counted while `work` ran.
SimulatorReport simulate(const std::function<void()>& work);

}  // namespace tallfit::test
