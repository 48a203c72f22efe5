// What a scatter can tell without its rows: whether it is enough, and a factor as good as it
// allows.
#pragma once

#include <vector>

#include "src/core/backend.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

/// Up to this condition, a solve from a scatter keeps nine digits.
inline constexpr double kMostSafeCondition = 1e7;
/// Past this condition, a solve from a scatter cannot promise six digits.
inline constexpr double kMostStreamedCondition = 1e9;
/// What rounding may leave of an eigenvalue of 0, as a share of the largest.
inline constexpr double kScatterNoise = 2e-14;

struct Factor {
  Matrix rows;  ///< F, of any shape, with FᵀF = the scatter of [X Y].
  /// 0 if the rows gave every weak direction. Otherwise the worst condition of a scatter of X that
  /// went in.
  double blur = 0;
  bool blurred_residuals = false;  ///< Whether such a scatter had lost a target's residuals.
};

Factor stacked(const Factor& top, const Factor& bottom);

/// Directions that rounding alone could have made are left out.
Factor factor_of_scatter(Backend& backend, const Matrix& scatter, Index features);

/// The scatter gives nine digits of any solve. Rows can only add to its weak directions, so that
/// stays true until some diagonal entry outgrows its limit here. Empty if it is not true now.
std::vector<double> safe_diagonal(Backend& backend, const Matrix& scatter, Index features);

}  // namespace tallfit
