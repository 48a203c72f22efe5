// tallfit bench, and what the command line tells it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/bench/survey.hpp"
#include "src/cli/bench_report.hpp"

namespace tallfit::cli {

struct BenchArguments {
  /// Each count of rows goes with each of columns. With none, `sizes` are scaled to the machine.
  std::vector<Index> rows;
  std::vector<Index> cols;
  std::vector<bench::Size> sizes{bench::kStandardSizes.begin(), bench::kStandardSizes.end()};
  std::vector<DType> types{DType::float32, DType::float64};
  std::vector<Layout> layouts{Layout::row_major};
  std::vector<bench::Data> data{bench::Data::plain};
  Index classes = bench::kClasses;
  Index targets = 1;
  std::vector<bench::Fit> fits{bench::Fit::regression, bench::Fit::descent, bench::Fit::lda};
  bench::FitSettings settings;
  std::vector<bench::Place> places;  ///< Empty means all that the machine has.
  std::optional<Device> device;      ///< Unset means GPU 0 if there is one.
  std::optional<double> seconds;
  Index shrink = 1;
  BenchFormat format = BenchFormat::tables;
};

/// Why the flags do not go together, if they do not.
std::optional<std::string> conflict_in(const BenchArguments& arguments);

void run_bench(const BenchArguments& arguments);

}  // namespace tallfit::cli
