// The cost and R² of a regression.
#pragma once

#include <span>
#include <vector>

#include "src/core/backend.hpp"
#include "src/core/call.hpp"
#include "src/models/affine.hpp"
#include "src/moments/measure.hpp"
#include "tallfit/regression.hpp"

namespace tallfit {

/// Σ w (h(x) − y)² of each target, from the rows themselves, in bounded memory.
std::vector<double> sum_squared_residuals(const Call& call, Backend& backend, const Rows& rows,
                                          AffineModel model);

/// What R² compares the residuals with: the scatter of a target about its mean, or about 0.
double total_squares(const MomentsData& moments, Index col, bool intercept);

/// The targets are the last columns of `moments`.
RegressionScore score_from(const Call& call, const MomentsData& moments,
                           std::span<const double> residual_squares, bool intercept);

/// The moments of the targets alone.
MomentsData measure_targets(const Call& call, Backend& backend, const Rows& rows,
                            const Census& census);

}  // namespace tallfit
