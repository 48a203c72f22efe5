// Refining all the targets of a regression together, with the float64 gradient pass.
#pragma once

#include <optional>
#include <vector>

#include "src/models/narrow_solves.hpp"
#include "tallfit/regression.hpp"

namespace tallfit {

/// Improves the model's coefficients as confirm() does, and counts its steps there. Returns each
/// target's Σ w r², or nothing if they are not confirmed.
std::optional<std::vector<double>> refine_in_float64(Evidence& evidence, const Whitener& solver,
                                                     const Whitener& rank_judge, Confirmed when,
                                                     RegressionModel& model);

}  // namespace tallfit
