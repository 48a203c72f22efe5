// The misfit of θ is Xᵀr + λθ. The pass takes the rows about a centre near their mean, or near 0 if
// there is no intercept, and the gap is then made up through Σ w r.
//
// Each pass moves that centre a little, so that its rounding is not that of the pass before.
// Otherwise the steps could vanish at a solution that is off by that rounding.
#include "src/models/float64_refinement.hpp"

#include <algorithm>
#include <cmath>

#include "src/models/residuals.hpp"

namespace tallfit {

std::optional<std::vector<double>> refine_in_float64(Evidence& evidence, const Whitener& solver,
                                                     const Whitener& rank_judge, Confirmed when,
                                                     RegressionModel& model) {
  const MomentsData& moments = evidence.moments();
  const Index targets = model.coef.rows();
  const Index n = model.coef.cols();
  const double weight = moments.weights[0];

  // Of the latest pass.
  Matrix thetas;
  Matrix gradients;
  std::vector<double> squares(targets);
  const auto misfits = [&](const Matrix& slopes) {
    constexpr double kCentreStep = 1e-3;  // Of a column's spread.
    std::vector<double> centre(n);
    std::vector<double> gaps(n);
    for (Index j = 0; j < n; ++j) {
      const double spread =
          std::sqrt(total_squares(moments, j, model.has_intercept)) / std::sqrt(weight);
      centre[j] = (model.has_intercept ? moments.mean(0, j) : 0) +
                  kCentreStep * static_cast<double>(model.refinement_steps) * spread;
      gaps[j] = model.has_intercept ? (moments.pilots(0, j) - centre[j]) + moments.offsets(0, j)
                                    : -centre[j];
    }
    Matrix vectors(slopes.rows(), n + 1);
    for (Index i = 0; i < slopes.rows(); ++i) {
      vectors(i, 0) = (model.has_intercept && i < targets ? moments.mean(0, n + i) : 0) -
                      dot(slopes.row(i), gaps);
      std::ranges::copy(slopes.row(i), vectors.row(i).begin() + 1);
    }
    const Matrix sums = evidence.gradient_sums(centre, vectors, targets);
    gradients = block_of(sums, 0, 1, sums.rows(), n);
    for (Index i = 0; i < slopes.rows(); ++i) {
      const double total = sums(i, 0);
      const double ridge = i < targets ? model.ridge : 0;
      for (Index j = 0; j < n; ++j) gradients(i, j) += ridge * slopes(i, j) - gaps[j] * total;
      if (i < targets)
        squares[i] = sums(i, n + 1) - (model.has_intercept ? total * (total / weight) : 0);
    }
    thetas = slopes;
    ++model.refinement_steps;
    return gradients;
  };
  if (!confirm(evidence, solver, rank_judge, when, model.coef, misfits)) return std::nullopt;

  for (Index t = 0; t < targets; ++t) {
    for (Index j = 0; j < n; ++j) {
      const double step = thetas(t, j) - model.coef(t, j);
      squares[t] += step * (model.ridge * (thetas(t, j) + model.coef(t, j)) - gradients(t, j));
    }
    squares[t] = std::max(squares[t], 0.0);
  }
  return squares;
}

}  // namespace tallfit
