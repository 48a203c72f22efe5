// A regression as JSON, and as the table that R's summary(lm) prints.
#pragma once

#include "src/cli/output.hpp"
#include "tallfit/regression.hpp"
#include "tallfit/ridge_path.hpp"

namespace tallfit::cli {

/// `level` is that of the confidence intervals.
Json report_regression(const RegressionModel& model, double level);
void print_regression(const RegressionModel& model);

Json report_path(const RidgePath& path);
void print_path(const RidgePath& path);

}  // namespace tallfit::cli
