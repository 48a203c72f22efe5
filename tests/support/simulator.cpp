#include "tests/support/simulator.hpp"

#include <dlfcn.h>

#include <nlohmann/json.hpp>

#include "tests/support/fixtures.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

template <class Function>
Function* simulator_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

Counters numbers_in(const nlohmann::json& object) {
  Counters counters;
  for (const auto& [name, value] : object.items()) {
    if (value.is_number()) counters[name] = value.get<double>();
  }
  return counters;
}

}  // namespace

Counters SimulatorReport::kernel(const std::string& part) const {
  Counters sums;
  for (const auto& [name, counters] : kernels) {
    if (name.find(part) == std::string::npos) continue;
    for (const auto& [counter, value] : counters) sums[counter] += value;
  }
  return sums;
}

bool in_simulator() { return simulator_function<void()>("gpusim_reset_counters") != nullptr; }

SimulatorReport simulate(const std::function<void()>& work) {
  const TemporaryFolder folder;
  const std::string path = folder / "report.json";
  simulator_function<void()>("gpusim_reset_counters")();
  work();
  simulator_function<int(const char*)>("gpusim_write_report")(path.c_str());

  const auto json = nlohmann::json::parse(read_file(path));
  SimulatorReport report{json["card"], numbers_in(json["totals"]), {}, {}};
  for (const auto& [name, value] : json["kernels"].items()) {
    report.kernels[name] = numbers_in(value);
  }
  for (const auto& [name, value] : json["library_calls"].items()) {
    report.library_calls[name] = numbers_in(value);
  }
  return report;
}

}  // namespace tallfit::test
