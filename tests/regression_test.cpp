#include "tests/support/fixtures.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

void expect_fit(const RegressionModel& got, const reference::Regression& want) {
  EXPECT_TRUE(close(got.coef, want.coef, kSolved));
  EXPECT_TRUE(close(got.intercept, want.intercept, kSolved));
  EXPECT_TRUE(close(got.training.r2, want.r2, kSolved));
  EXPECT_TRUE(close(got.training.cost, want.cost, 1e-9));
}

TALLFIT_ON_BOTH_BACKENDS(Regression);

TEST_P(Regression, ALineByHand) {
  const RegressionModel model =
      fit_regression(context(), Stored(context(), matrix_of({{0}, {1}, {2}})),
                     Stored(context(), matrix_of({{1}, {1}, {4}})));
  expect_fit(model, {matrix_of({{1.5}}), {0.5}, {0.25}, {0.75}});
  EXPECT_EQ(model.rows, 3);
  EXPECT_EQ(model.rank, 1);
  EXPECT_EQ(model.device, device());
}

TEST_P(Regression, EveryFormat) {
  for (const Format& format : all_formats()) {
    SCOPED_TRACE(describe(format));
    const Stored x(context(), random_features(403, 11, 1), format);
    const Stored y(context(), random_targets(x.values(), 2, 1), format);
    expect_fit(fit_regression(context(), x, y), reference::regression(x.values(), y.values()));
    EXPECT_TRUE(x.unchanged() && y.unchanged());
  }
}

TEST_P(Regression, EveryCombinationOfOptions) {
  const Stored x(context(), random_features(500, 7, 2));
  const Stored y(context(), random_targets(x.values(), 3, 2));
  const Stored weights(context(), random_weights(500, 2));
  for (const bool intercept : {true, false}) {
    for (const double ridge : {0.0, 37.5}) {
      for (const bool weighted : {false, true}) {
        SCOPED_TRACE(testing::Message() << intercept << ", " << ridge << ", " << weighted);
        const MatrixView w = weighted ? weights.view() : MatrixView{};
        const auto want = reference::regression(
            x.values(), y.values(), weighted ? weights.values() : Matrix(), intercept, ridge);
        const RegressionModel model =
            fit_regression(context(), x, y, {.intercept = intercept, .ridge = ridge, .weights = w});
        expect_fit(model, want);
        EXPECT_EQ(model.rows, weighted ? 400 : 500);
        EXPECT_EQ(model.rank, 7);
        const RegressionScore again = score(context(), model, x, y, w);
        EXPECT_TRUE(close(again.cost, want.cost, kSolved));
        EXPECT_TRUE(close(again.r2, want.r2, kSolved));
      }
    }
  }
}

TEST_P(Regression, OneColumnAtAnyRowCount) {
  for (const Index rows : {3, 17, 1000, 50'001}) {
    const Stored x(context(), random_features(rows, 1, 3), {DType::float32});
    const Stored y(context(), random_targets(x.values(), 1, 3));
    expect_fit(fit_regression(context(), x, y), reference::regression(x.values(), y.values()));
  }
}

TEST_P(Regression, WideRows) {
  const Stored x(context(), random_features(900, 200, 4), {DType::float32});
  const Stored y(context(), random_targets(x.values(), 1, 4));
  expect_fit(fit_regression(context(), x, y), reference::regression(x.values(), y.values()));
}

TEST_P(Regression, UnitsAndOffsetsCostNoDigits) {
  Matrix x = random_features(3000, 3, 5);
  const Matrix y = random_targets(x, 1, 5);
  for (Index i = 0; i < x.rows(); ++i) {
    x(i, 0) += 1.7e9;
    x(i, 1) *= 1e12;
    x(i, 2) *= 1e-12;
  }
  const RegressionModel got = fit_regression(context(), Stored(context(), x), Stored(context(), y));
  const auto want = reference::regression(x, y);
  for (Index j = 0; j < 3; ++j) EXPECT_NEAR(got.coef(0, j) / want.coef(0, j), 1, kSolved);
  EXPECT_TRUE(close(got.intercept, want.intercept, kSolved));
}

TEST_P(Regression, ANearlyExactFitStillHasItsCost) {
  const Matrix x = random_features(800, 5, 6);
  const Matrix y = random_targets(x, 1, 6, 1e-8);
  const RegressionModel model =
      fit_regression(context(), Stored(context(), x), Stored(context(), y));
  // Each residual of 1e-8 is itself rounded by about 1e-15.
  EXPECT_TRUE(close(model.training.cost, reference::regression(x, y).cost, 1e-6));
}

TEST_P(Regression, AConstantTargetIsMetExactly) {
  const Stored y(context(), column_of(std::vector(50, 0.7)));
  const RegressionModel model =
      fit_regression(context(), Stored(context(), random_features(50, 2, 7)), y);
  EXPECT_THAT(model.coef.values(), testing::Each(0.0));
  EXPECT_EQ(model.intercept[0], 0.7);
  EXPECT_EQ(model.training.r2[0], 1);
}

TEST_P(Regression, RidgeSolvesDependentColumns) {
  const Matrix half = random_features(6, 5, 8);
  const Matrix x = join_columns(half, half);
  const Matrix y = random_targets(half, 1, 8);
  expect_fit(fit_regression(context(), Stored(context(), x), Stored(context(), y), {.ridge = 2}),
             reference::regression(x, y, {}, true, 2));
}

TEST_P(Regression, ScoresRowsThatItHasNotSeen) {
  RegressionModel model;
  model.coef = matrix_of({{2}});
  model.intercept = {1};
  const RegressionScore got =
      score(context(), model, Stored(context(), matrix_of({{0}, {1}, {std::nan("")}, {2}})),
            Stored(context(), matrix_of({{0}, {3}, {9}, {6}})),
            Stored(context(), matrix_of({{1}, {1}, {0}, {1}})));
  EXPECT_DOUBLE_EQ(got.cost[0], 2.0 / 6);
  EXPECT_DOUBLE_EQ(got.r2[0], 1 - 2.0 / 18);
}

}  // namespace
}  // namespace tallfit::test
