// The fits that `tallfit bench` times, whole or streamed.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "src/bench/workload.hpp"
#include "tallfit/precision.hpp"

namespace tallfit::bench {

enum class Fit { regression, descent, lda, ridge, pca };

std::string_view name_of(Fit fit);

struct FitSettings {
  Precision precision = Precision::automatic;
  /// If set, the rows go into Moments in batches of this size. Descent cannot be streamed.
  std::optional<Index> batch_rows;
};

/// What a model says of how it was fitted.
struct Diagnostics {
  Arithmetic arithmetic;
  Index outputs = 0;  ///< The model has this many targets, classes or components.
  std::optional<Index> rank = {};
  std::optional<double> condition = {};
  bool converged = true;
};

struct Answer {
  /// These are the coefficients, or a PCA's variances: its directions turn freely where those tie.
  std::vector<double> values;
  Diagnostics diagnostics;
};

/// Fits the first `rows` rows, and has finished when it returns.
Answer run_fit(Fit fit, const FitSettings& settings, Context& context, const Workload& work,
               Index rows);

Cost cost_of(Fit fit, const Workload& work);

}  // namespace tallfit::bench
