// Registers each operation on each shape with Google Benchmark, and times it against its floor.
#pragma once

#include <benchmark/benchmark.h>

#include <optional>

#include "bench/operations.hpp"

namespace tallfit::bench {

/// It must outlive the run of the benchmarks. It keeps the rows of one shape at a time.
class Suite {
 public:
  /// Each operation's runs are divided among `rounds` turns through all of them.
  Suite(Index shrink, int rounds) : shrink_(shrink), rounds_(rounds) {}

  void add_benchmarks();

 private:
  void add_shape(const Shape& shape, int round);
  int runs_for(const Operation& operation, const Shape& shape) const;
  Workload& workload_for(const Shape& shape);
  void time(benchmark::State& state, Workload& work, const Operation& operation, int round);

  Index shrink_;
  int rounds_;
  std::optional<CpuGauge> gauge_;
  std::optional<Workload> workload_;
};

}  // namespace tallfit::bench
