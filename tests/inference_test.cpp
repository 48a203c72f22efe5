#include "tests/support/fixtures.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

TALLFIT_ON_BOTH_BACKENDS(Inference);

TEST_P(Inference, ALineByHand) {
  // One degree of freedom makes t a Cauchy variable, whose tails are arctangents.
  const RegressionModel model =
      fit_regression(context(), Stored(context(), matrix_of({{0}, {1}, {2}})),
                     Stored(context(), matrix_of({{1}, {1}, {4}})), {.inference = true});
  const RegressionSummary summary = summarize(model, 0, 0.5);
  EXPECT_EQ(summary.residual_df, 1);
  EXPECT_NEAR(summary.residual_sd.value(), std::sqrt(1.5), kSolved);
  EXPECT_NEAR(summary.intercept.value().std_err.value(), std::sqrt(1.25), kSolved);
  EXPECT_NEAR(summary.coef[0].t.value(), std::sqrt(3), kSolved);
  EXPECT_NEAR(summary.coef[0].p.value(), 1.0 / 3, kSolved);
  EXPECT_NEAR(summary.coef[0].upper.value(), 1.5 + std::sqrt(0.75), kSolved);
  EXPECT_NEAR(summary.adjusted_r2.value(), 0.5, kSolved);
  EXPECT_NEAR(summary.f_statistic.value(), 3, kSolved);
  EXPECT_NEAR(summary.f_p.value(), 1.0 / 3, kSolved);

  const Stored row(context(), matrix_of({{3}}));
  for (const auto& [kind, variance] :
       {std::pair{Interval::confidence, 3.5}, {Interval::prediction, 5.0}}) {
    const Array ends = predict_interval(context(), model, row, kind, 0.5);
    EXPECT_EQ(ends.device(), device());
    EXPECT_TRUE(close(to_matrix(ends),
                      matrix_of({{5 - std::sqrt(variance), 5 + std::sqrt(variance)}}), kSolved));
  }
}

TEST_P(Inference, SmallWeightsCountRowsAsRDoes) {
  const Matrix x = random_features(25, 4, 1);
  const Matrix y = random_targets(x, 2, 1);
  Matrix weights = random_weights(25, 1);
  for (double& weight : weights.values()) weight /= 100;
  for (const bool intercept : {true, false}) {
    // σ² (DᵀWD)⁻¹ for the design matrix D.
    const Matrix design = intercept ? join_columns(column_of(std::vector(25, 1.0)), x) : x;
    Matrix weighted = transposed(design);
    for (Index j = 0; j < weighted.rows(); ++j) {
      for (Index i = 0; i < 25; ++i) weighted(j, i) *= weights(i, 0);
    }
    const Index size = design.cols();
    const double total = reference::moments(x, {}, weights).weights[0];
    const double variance = 2 * total * reference::regression(x, y, weights, intercept).cost[1] /
                            static_cast<double>(20 - size);
    const Matrix want = reference::solve(reference::affine(weighted, transposed(design)),
                                         scaled_identity(size, size, variance));

    for (const Solver solver : {Solver::normal, Solver::qr}) {
      const RegressionModel model = fit_regression(
          context(), Stored(context(), x), y.view(),
          {.intercept = intercept, .weights = weights.view(), .solver = solver, .inference = true});
      const RegressionSummary summary = summarize(model, 1);
      EXPECT_EQ(summary.residual_df, 20 - size);
      EXPECT_TRUE(close(block_of(coefficient_covariance(model, 1), 5 - size, 5 - size, size, size),
                        want, kSolved));
      EXPECT_NEAR(square(summary.coef[3].std_err.value()) / want(size - 1, size - 1), 1, kSolved);

      const Matrix ends =
          to_matrix(predict_interval(context(), model, x.view(), Interval::confidence));
      const double critical = (summary.coef[3].upper.value() - summary.coef[3].estimate) /
                              summary.coef[3].std_err.value();
      EXPECT_NEAR(
          (ends(7, 3) - ends(7, 2)) / 2 / critical / std::sqrt(quadratic_form(want, design.row(7))),
          1, 10 * kSolved);
    }
  }
}

TEST_P(Inference, WhatDoesNotExistIsAbsentWithItsReason) {
  const Matrix two = random_features(30, 2, 2);
  const Matrix y = random_targets(two, 1, 2);
  const auto fit = [&](const Matrix& x, const RegressionOptions& options) {
    return fit_regression(context(), Stored(context(), x), y.view().row_range(0, x.rows()),
                          options);
  };
  const RegressionModel dependent =
      fit(join_columns(two, block_of(two, 0, 0, 30, 1)), {.inference = true});
  const RegressionSummary summary = summarize(dependent);
  const RegressionSummary without = summarize(fit(two, {.inference = true}));
  EXPECT_FALSE(summary.coef[0].std_err);
  EXPECT_THAT(summary.coef[2].why_absent, testing::HasSubstr("depends on others"));
  EXPECT_NEAR(summary.coef[1].std_err.value() / without.coef[1].std_err.value(), 1, kSolved);
  EXPECT_NEAR(summary.f_statistic.value() / without.f_statistic.value(), 1, kSolved);
  EXPECT_TRUE(std::isnan(coefficient_covariance(dependent)(1, 2)));

  const RegressionModel saturated = fit(block_of(two, 0, 0, 3, 2), {.inference = true});
  EXPECT_EQ(summarize(saturated).why_absent, "no degrees of freedom are left");
  EXPECT_FALSE(summarize(saturated).residual_sd);
  EXPECT_TRUE(throws<InvalidInput>("no degrees", [&] {
    predict_interval(context(), saturated, two.view(), Interval::prediction);
  }));
  EXPECT_THAT(summarize(fit(two, {.ridge = 1, .inference = true})).why_absent,
              testing::HasSubstr("ridge"));
  EXPECT_THAT(summarize(fit(two, {})).why_absent, testing::HasSubstr("did not ask"));
}

}  // namespace
}  // namespace tallfit::test
