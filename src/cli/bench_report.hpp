// What `tallfit bench` prints.
#pragma once

#include <memory>

#include "src/bench/survey.hpp"

namespace tallfit::cli {

struct BenchMachine {
  CpuInfo cpu;
  std::optional<GpuInfo> gpu;
  std::string why_no_gpu;
};

/// Tables and JSON lines are printed as the results come, and one JSON object at the end.
enum class BenchFormat { tables, json, json_lines };

/// The report borrows `plan` and `machine`.
std::unique_ptr<bench::SurveyObserver> make_bench_report(BenchFormat format,
                                                         const bench::SurveyPlan& plan,
                                                         const BenchMachine& machine);

}  // namespace tallfit::cli
