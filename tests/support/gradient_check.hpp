// Holding a gradient pass against the oracle.
#pragma once

#include "tests/support/fixtures.hpp"
#include "tests/support/test_data.hpp"
#include "tests/support/textbook_descent.hpp"

namespace tallfit::test {

struct GradientCase {
  Index rows;
  Index cols;
  Index targets = 2;
  Index vectors = 2;
  Format format = {};
  bool weighted = false;
};

inline void check_gradients(Context& context, const GradientCase& given) {
  const Matrix weights = given.weighted ? random_weights(given.rows, 1) : Matrix();
  Matrix features = random_features(given.rows, given.cols, 1);
  Matrix targets = random_matrix(given.rows, given.targets, 2);
  for (Index i = 0; i < weights.rows(); ++i) {
    if (weights(i, 0) == 0) features(i, 0) = targets(i, 0) = std::nan("");
  }
  const Stored x(context, features, given.format);
  const Stored y(context, targets, given.format);
  const Stored stored_weights(context, given.weighted ? weights : Matrix(1, 1));
  const Stored theta(context, random_matrix(given.vectors, given.cols + 1, 3), {.padding = 2});
  Stored cost(context, Matrix(given.vectors, 1));
  Stored gradient(context, Matrix(given.vectors, given.cols + 1), {.layout = given.format.layout});
  cost_and_gradient(context, {x, y, given.weighted ? stored_weights.view() : MatrixView{}, 0.5},
                    theta, cost.output(), gradient.output());

  // Random vectors are far from the optimum, so nothing cancels: a few roundings for each √term.
  const double tolerance =
      (64 + 4 * std::sqrt(static_cast<double>(given.rows + given.cols))) * kRoundoff;
  const Matrix costs = cost.read();
  const Matrix gradients = gradient.read();
  for (Index i = 0; i < given.vectors; ++i) {
    const auto want = reference::slope(x.values(), y.values(), i % given.targets, weights, 0.5,
                                       theta.values().row(i));
    EXPECT_NEAR(costs(i, 0) / want.cost, 1, tolerance);
    EXPECT_TRUE(close(gradients.row(i), want.gradient, tolerance));
  }
  EXPECT_TRUE(x.unchanged() && theta.unchanged());
}

}  // namespace tallfit::test
