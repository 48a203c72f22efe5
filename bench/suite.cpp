#include "bench/suite.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <thread>
#include <vector>

#include "kernels/common/arithmetic.hpp"
#include "src/bench/timing.hpp"

namespace tallfit::bench {
namespace {

/// Longer than OpenMP's threads spin. A virtual machine's host may move cores that have gone idle,
/// and where they land can halve their bandwidth, so busy cores would stay in one place throughout.
constexpr std::chrono::milliseconds kPause{20};
constexpr double kMostBytes = 4e9;

}  // namespace

void Suite::add_benchmarks() {
  std::vector<Size> sizes(kStandardSizes.begin(), kStandardSizes.end());
  sizes.insert(sizes.end(), kOddSizes.begin(), kOddSizes.end());
  std::vector<Shape> shapes;
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    for (const DType type : {DType::float32, DType::float64}) {
      const Scale scale{.most_bytes = kMostBytes,
                        .spare_row_bytes = static_cast<double>(kClasses * size_of(type)),
                        .shrink = shrink_};
      std::ranges::copy(scaled_shapes(sizes, {.type = type, .layout = layout}, scale),
                        std::back_inserter(shapes));
    }
  }
  for (int round = 1; round <= rounds_; ++round) {
    for (const Shape& shape : shapes) add_shape(shape, round);
  }
}

void Suite::add_shape(const Shape& shape, int round) {
  const std::string ending = rounds_ > 1 ? fmt::format("/round:{}", round) : "";
  for (const Operation& operation : operations()) {
    const std::string name =
        fmt::format("cpu/{}/{}/{}x{}/{}{}", to_string(shape.type), name_of(shape.layout),
                    shape.rows, shape.cols, operation.name, ending);
    benchmark::RegisterBenchmark(
        name.c_str(),
        [=, this](benchmark::State& state) { time(state, workload_for(shape), operation, round); })
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond)
        ->Iterations(ceil_div(runs_for(operation, shape), rounds_));
  }
}

/// Short jobs get more runs, so that all span enough time to meet a quiet moment.
int Suite::runs_for(const Operation& operation, const Shape& shape) const {
  if (shrink_ > 1) return 1;
  if (operation.name.starts_with("qr") || operation.name.ends_with("tenfold")) return 3;
  const bool reads_once = operation.name == "predict" || operation.name == "transform" ||
                          operation.name == "classify" || operation.name == "gradient";
  return reads_once || shape.cols <= 16 ? 100 : shape.cols <= 128 ? 40 : 10;
}

Workload& Suite::workload_for(const Shape& shape) {
  if (!workload_ || workload_->shape() != shape) workload_.emplace(shape);
  return *workload_;
}

void Suite::time(benchmark::State& state, Workload& work, const Operation& operation, int round) {
  const Job job = operation.prepare(work);
  if (rounds_ == 1) {
    job.run();
  } else {
    std::this_thread::sleep_for(kPause);
  }

  const bool has_baseline = job.baseline && (job.interleaves || round == 1);
  std::vector<double> times;
  std::vector<double> baseline_times;
  for ([[maybe_unused]] const auto iteration : state) {
    times.push_back(seconds_of(job.run));
    state.SetIterationTime(times.back());
    if (has_baseline && job.interleaves) baseline_times.push_back(seconds_of(job.baseline));
  }
  // The best run is held against the ceilings, which are best runs too.
  std::ranges::sort(times);
  const double best = times.front();
  if (!gauge_) gauge_.emplace(shrink_);
  const Ceilings latest = gauge_->sample(ceil_div(CpuGauge::kTries, rounds_));
  const Ceilings& ceilings = gauge_->best();
  const double floor = ceilings.floor_seconds(job.cost);
  state.counters["x_floor"] = best / floor;
  state.counters["x_floor_median"] = times[times.size() / 2] / floor;
  state.counters["GB/s"] = job.cost.bytes / best / 1e9;
  state.counters["GFLOP/s"] = job.cost.flops / best / 1e9;
  state.counters["ceiling_GB/s"] = ceilings.bytes_per_second / 1e9;
  state.counters["ceiling_GFLOP/s"] = ceilings.flops_per_second / 1e9;
  state.counters["nearby_GB/s"] = latest.bytes_per_second / 1e9;
  if (has_baseline) {
    if (!job.interleaves) baseline_times.push_back(best_seconds(2, job.baseline));
    state.counters["speed_vs_baseline"] = std::ranges::min(baseline_times) / best;
  }
}

}  // namespace tallfit::bench
