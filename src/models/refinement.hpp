// Iterative refinement of a least-squares solution, with residuals from the rows in double-double.
#pragma once

#include <span>

#include "src/algebra/whitener.hpp"
#include "src/moments/evidence.hpp"
#include "tallfit/regression.hpp"

namespace tallfit {

/// Improves the coefficients and intercepts of as many targets as `residual_squares` has, from
/// `first` on, and sets those to their Σ w r². It adds its steps to the model's. Returns false if
/// `whitener` is too poor a factor to converge with.
bool refine_in_double_double(Evidence& evidence, const Whitener& whitener, Index first,
                             std::span<double> residual_squares, RegressionModel& model);

}  // namespace tallfit
