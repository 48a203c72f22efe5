// Each pass and each whole fit on the CPU, beside its floor. docs/benchmarks.md gives the method.
//
//   tallfit_bench [--shrink=N] [--rounds=N] [--benchmark_filter=REGEX] [--benchmark_out=FILE]
#include <benchmark/benchmark.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>

#include "bench/suite.hpp"

int main(int argc, char** argv) try {
  using namespace tallfit;
  benchmark::Initialize(&argc, argv);
  Index shrink = 1;
  int rounds = 1;
  CLI::App app("Besides these, it takes Google Benchmark's flags.");
  app.add_option("--shrink", shrink)->check(CLI::PositiveNumber);
  app.add_option("--rounds", rounds)->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);

  bench::Suite suite(shrink, rounds);
  suite.add_benchmarks();
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tallfit_bench: %s\n", error.what());
  return 1;
}
