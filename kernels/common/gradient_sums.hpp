// What the gradient pass takes and gives. All pointers are to the memory of the device that runs
// it.
#pragma once

#include "kernels/common/element.hpp"
#include "tallfit/view.hpp"

namespace tallfit {

/// For each vector v = (v₀, v₁..ₙ) and each row, with z = x − centre and r = v₀ + v₁..ₙ · z − y,
/// a pass adds to the sums Σ w r, Σ w r z, Σ w r² and Σ w. Vector i takes target i mod t.
struct GradientSums {
  Index features = 0;
  Index count = 0;
  const double* centre = nullptr;  ///< Null means zeros.
  const double* vectors = nullptr;
  Index pitch = 0;
  /// For each vector, 0 to leave y out, which makes its sums a product with XᵀX. Null means all 1.
  const double* targeted = nullptr;
  double* sums = nullptr;  ///< count × sums_pitch().

  constexpr Index squares_at() const { return features + 1; }
  constexpr Index weight_at() const { return features + 2; }
  constexpr Index sums_pitch() const { return features + 3; }
};

/// Turns a batch's sums into its cost, gradient and step. An output that is empty is left out.
struct BatchOutputs {
  double ridge = 0;
  bool intercept = true;
  double learning_rate = 0;
  OutputView cost = {};
  OutputView gradient = {};
  OutputView theta = {};  ///< The vectors themselves, to be updated.

  /// `team` is as in descent_rules.hpp.
  template <class Team>
  TALLFIT_HOST_DEVICE void write(const Team& team, const GradientSums& pass, Index i) const {
    const double* const vector = pass.vectors + i * pass.pitch;
    const double* const sums = pass.sums + i * pass.sums_pitch();
    const double weight = sums[pass.weight_at()];
    const double per_weight = weight > 0 ? 1 / weight : 0;
    const double norm =
        team.sum(pass.features, [&](Index j) { return vector[j + 1] * vector[j + 1]; });
    team.each(pass.features + 1, [&](Index j) {
      const auto entry = [&](const OutputView& view) -> double& {
        return *reinterpret_cast<double*>(view.at(i, j));
      };
      const double slope = per_weight * (j > 0       ? sums[j] + ridge * vector[j]
                                         : intercept ? sums[0]
                                                     : 0);
      if (j == 0 && cost.cols != 0) {
        entry(cost) = per_weight * (sums[pass.squares_at()] + ridge * norm) / 2;
      }
      if (gradient.cols != 0) entry(gradient) = slope;
      if (theta.cols != 0) entry(theta) -= learning_rate * slope;
    });
  }
};

}  // namespace tallfit
