// How much refinement a regression needs for ten digits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "src/algebra/whitener.hpp"

namespace tallfit {

/// Up to here, each step of refinement with a Cholesky factor gains three digits or more.
inline constexpr double kMostRefinableCondition = 1e11;

/// Sums of squares for one target, by the moments.
struct Sizes {
  double total;      ///< Of the target.
  double uncentred;  ///< Of the target about 0.
  double terms;      ///< Of each θⱼxⱼ, added up.
  double residual;

  /// Xᵀy is rounded against all of y, however little of y the features explain.
  double spread_over_fit() const { return total > terms ? std::sqrt(total / terms) : 1; }
  double cancellation() const {
    return total + terms > 0 ? (total + terms) / std::max(residual, 0.0) : 1;
  }
};

/// Each costs more than the one before.
enum class Refinement : std::uint8_t {
  none,
  float64,           ///< The pass's own rounding is known to be small enough.
  float64_observed,  ///< The steps must show that it is.
  double_double,
};

/// The least that gives ten digits of a target's θ and of its ‖Xθ − y‖².
Refinement refinement_for(const Whitener& whitener, const Sizes& sizes);

}  // namespace tallfit
