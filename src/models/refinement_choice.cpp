// A is the system that is solved, with its ridge, and scaled to a unit diagonal. Relative to ‖θ‖,
//
//   the moments leave an error of about    u κ(A) max(1, ‖y‖ / ‖θ‖)
//   a float64 pass leaves one of at most   u (‖A⁻¹‖ ‖r‖ + √‖A⁻¹‖ (‖y‖ + ‖θ‖)) / ‖θ‖
//
// In the second, one term is the rounding of Xᵀr and the other that of r. The bound is reached only
// if the partial sums of Xᵀr grow in step with the rows. They usually grow as their root.
#include "src/models/refinement_choice.hpp"

#include "src/core/matrix_ops.hpp"
#include "src/models/narrow_solves.hpp"

namespace tallfit {
namespace {

/// This leaves half of the promised error to the last step.
constexpr double kMaxPassError = 5e-11;
/// Up to this bound, a pass usually has ten digits after all, so it is worth trying.
constexpr double kMaxObservedBound = 1e-8;
/// A float64 residual of this share of its terms keeps eleven digits.
constexpr double kLeastResidual = 1e-5;

}  // namespace

Refinement refinement_for(const Whitener& whitener, const Sizes& sizes) {
  if (sizes.total == 0 ||
      (sizes.cancellation() <= kMostAmplification &&
       whitener.has_condition_within(kMostAmplification / sizes.spread_over_fit()))) {
    return Refinement::none;
  }
  const double residual = std::sqrt(std::max(sizes.residual, 0.0));
  const double operands = std::sqrt(sizes.uncentred + sizes.terms);
  if (!(residual >= kLeastResidual * operands) ||
      !whitener.has_condition_within(kMostRefinableCondition)) {
    return Refinement::double_double;
  }
  const double inverse = whitener.inverse_norm();
  const double bound =
      kRoundoff * (inverse * residual + std::sqrt(inverse) * operands) / std::sqrt(sizes.terms);
  if (bound <= kMaxPassError) return Refinement::float64;
  return bound <= kMaxObservedBound ? Refinement::float64_observed : Refinement::double_double;
}

}  // namespace tallfit
