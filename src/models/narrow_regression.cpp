// The misfit of θ is Xᵀr + λθ. With an intercept, the rows are taken about their rounded means, and
// what that leaves of the mean residual is then taken out.
#include "src/models/narrow_regression.hpp"

#include <algorithm>

namespace tallfit {

std::optional<std::vector<double>> refine_in_float64(Evidence& evidence, const Whitener& solver,
                                                     const Whitener& rank_judge, Confirmed when,
                                                     RegressionModel& model) {
  const MomentsData& moments = evidence.moments();
  const Index targets = model.coef.rows();
  const Index n = model.coef.cols();
  std::vector<double> centre;
  std::vector<double> roundings(n);
  for (Index j = 0; model.has_intercept && j < n; ++j) {
    centre.push_back(moments.mean(0, j));
    roundings[j] = (moments.pilots(0, j) - centre[j]) + moments.offsets(0, j);
  }

  // Of the latest pass.
  Matrix thetas;
  Matrix gradients;
  std::vector<double> squares(targets);
  const auto misfits = [&](const Matrix& slopes) {
    Matrix vectors(slopes.rows(), n + 1);
    for (Index i = 0; i < slopes.rows(); ++i) {
      vectors(i, 0) = model.has_intercept && i < targets ? moments.mean(0, n + i) : 0;
      std::ranges::copy(slopes.row(i), vectors.row(i).begin() + 1);
    }
    const Matrix sums = evidence.gradient_sums(centre, vectors, targets);
    gradients = block_of(sums, 0, 1, sums.rows(), n);
    for (Index i = 0; i < slopes.rows(); ++i) {
      const double total = model.has_intercept ? sums(i, 0) : 0;
      const double ridge = i < targets ? model.ridge : 0;
      for (Index j = 0; j < n; ++j) gradients(i, j) += ridge * slopes(i, j) - roundings[j] * total;
      if (i < targets) squares[i] = sums(i, n + 1) - total * (total / moments.weights[0]);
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
