#include "tests/support/fixtures.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

void check_against_refits(Context& context, const Matrix& x, const Matrix& y,
                          RidgePathOptions options, const Matrix& weights = {}) {
  options.weights = weights.empty() ? MatrixView{} : weights.view();
  const RidgePath path = fit_ridge_path(context, Stored(context, x), Stored(context, y), options);
  Context host({.device = Device::cpu()});
  for (const RidgePoint& point : path.points) {
    SCOPED_TRACE(point.ridge);
    for (Index fold = 0, first = 0; fold < options.folds; ++fold) {
      const Index last =
          first + x.rows() / options.folds + (fold < x.rows() % options.folds ? 1 : 0);
      Matrix training(x.rows(), 1);
      Matrix held_out(x.rows(), 1);
      for (Index i = 0; i < x.rows(); ++i) {
        (i >= first && i < last ? held_out : training)(i, 0) = weights.empty() ? 1 : weights(i, 0);
      }
      const RegressionModel refit = fit_regression(
          host, x.view(), y.view(), {options.intercept, point.ridge, training.view()});
      std::vector<double> errors = score(host, refit, x.view(), y.view(), held_out.view()).cost;
      for (double& error : errors) error *= 2;
      EXPECT_TRUE(close(point.fold_errors.row(fold), errors, 1e-9)) << "fold " << fold;
      first = last;
    }
    const RegressionModel whole =
        fit_regression(host, x.view(), y.view(), {options.intercept, point.ridge, options.weights});
    EXPECT_TRUE(close(point.coef, whole.coef, 1e-9));
    EXPECT_TRUE(close(point.intercept, whole.intercept, 1e-9));
    EXPECT_GE(point.error, path.points[path.best].error);
  }
  const RidgePoint& best = path.points[path.best];
  EXPECT_EQ(path.model.ridge, best.ridge);
  EXPECT_TRUE(close(best.coef, path.model.coef, 1e-9));
  EXPECT_TRUE(close(best.intercept, path.model.intercept, 1e-9));
}

TALLFIT_ON_BOTH_BACKENDS(RidgePaths);

TEST_P(RidgePaths, ScoresEqualRefittingEachFold) {
  const Matrix x = random_features(203, 7, 1);
  const Matrix y = random_targets(x, 2, 1, 5);
  check_against_refits(context(), x, y, {.ridges = {0, 0.1, 30, 1e4}});
  check_against_refits(context(), x, y, {.folds = 7, .intercept = false}, random_weights(203, 1));
  check_against_refits(context(), block_of(x, 0, 0, 12, 7), block_of(y, 0, 0, 12, 2),
                       {.folds = 12});
}

TEST_P(RidgePaths, SoTheyDoOnHardData) {
  const Matrix plain = random_features(203, 4, 2);
  const Matrix y = random_targets(plain, 1, 2);
  Matrix units = plain;
  for (Index i = 0; i < 203; ++i) {
    units(i, 0) *= 1e8;
    units(i, 2) += 1e5;
  }
  check_against_refits(context(), units, y, {});
  check_against_refits(context(), join_columns(plain, plain), y, {.ridges = {0, 1e-20, 1e-6, 1}});
  check_against_refits(context(), join_columns(plain, plain), y,
                       {.ridges = {0}, .intercept = false});
  check_against_refits(context(), plain, random_targets(plain, 1, 2, 1e-4), {.ridges = {1e-8, 1}});
}

TEST_P(RidgePaths, RefusesWhatCannotBeValidated) {
  Matrix x = random_features(20, 2, 3);
  const Matrix y = random_targets(x, 1, 3);
  const auto says = [&](const std::string& text, const RidgePathOptions& options) {
    return throws<InvalidInput>(
        text, [&] { fit_ridge_path(context(), Stored(context(), x), y.view(), options); });
  };
  EXPECT_TRUE(says("allow 2 to 20", {.folds = 21}));
  EXPECT_TRUE(says("no penalties", {.ridges = {}}));
  EXPECT_TRUE(says("fold 3 has no row", {.folds = 20, .weights = random_weights(20, 1).view()}));
  x(17, 1) = HUGE_VAL;
  EXPECT_TRUE(says("row 17, column 1", {}));
}

}  // namespace
}  // namespace tallfit::test
