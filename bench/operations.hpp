// The passes and whole fits that the suite times.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "src/bench/workload.hpp"

namespace tallfit::bench {

/// Work that has been set up.
struct Job {
  std::function<void()> run;
  Cost cost;
  std::function<void()> baseline = {};
  bool interleaves = false;  ///< The baseline is as quick, so it can run as often, in turn.
};

struct Operation {
  std::string name;
  Job (*prepare)(Workload&);
};

std::vector<Operation> operations();

}  // namespace tallfit::bench
