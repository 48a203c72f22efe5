// Dependent or ill-conditioned rows, too many to be refined for free: the answers, and the passes
// that they take.
#include <numeric>

#include "tests/support/exact_solve.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Not;

constexpr double kPromised = 1e-10;
constexpr Index kManyRows = 9000;
constexpr Index kCols = 12;

class ManyHardRows : public BackendTest {
 protected:
  /// Runs `call`, and keeps the names of its passes.
  template <class Call>
  auto watched(Call call) {
    passes.clear();
    context().set_monitor([this](const PassProgress& progress) {
      if (progress.done == progress.total && progress.pass != "census" && progress.pass != "rows") {
        passes.emplace_back(progress.pass);
      }
    });
    auto result = call();
    context().set_monitor({});
    return result;
  }

  RegressionModel fit(const Stored& x, const Matrix& y, RegressionOptions options = {}) {
    options.precision = Precision::float64;
    return watched([&] { return fit_regression(context(), x, stored(y), options); });
  }

  LdaModel classify(const Matrix& x, const Matrix& labels) {
    return watched([&] {
      return fit_lda(context(), stored(x), stored(labels, DType::int64),
                     {.precision = Precision::float64});
    });
  }

  Matrix probabilities(const LdaModel& model, const Matrix& x) {
    return to_matrix(predict_proba(context(), model, stored(x)));
  }

  Stored stored(const Matrix& values, DType type = DType::float64) {
    return {context(), values, {type}};
  }

  std::vector<std::string> passes;
};

INSTANTIATE_TEST_SUITE_P(, ManyHardRows, both_backends(), backend_name);

/// The last three columns become a full set of one-hot codes.
Matrix with_codes(Matrix x) {
  const Matrix levels = random_labels(x.rows(), 3, 99);
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index k = 0; k < 3; ++k)
      x(i, x.cols() - 3 + k) = levels(i, 0) == static_cast<double>(k) ? 1 : 0;
  }
  return x;
}

Matrix without_last(const Matrix& x) { return block_of(x, 0, 0, x.rows(), x.cols() - 1); }

/// Column `to` becomes column 0 and `gap` times itself.
Matrix with_near_copy(Matrix x, Index to, double gap) {
  for (Index i = 0; i < x.rows(); ++i) x(i, to) = x(i, 0) + gap * x(i, to);
  return x;
}

Matrix layer_normed(Matrix x) {
  for (Index i = 0; i < x.rows(); ++i) {
    const auto row = x.row(i);
    const double mean =
        std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(x.cols());
    for (double& value : row) value -= mean;
    const double spread = std::sqrt(dot(row, row) / static_cast<double>(x.cols()));
    for (double& value : row) value /= spread;
  }
  return x;
}

TEST_P(ManyHardRows, OneHotCodesCostOneMorePass) {
  const Matrix x = with_codes(random_matrix(2 * kManyRows, kCols, 1));
  const Matrix y = random_targets(x, 2, 1);
  const Matrix weights = random_weights(x.rows(), 1);
  // The least norm gives the codes coefficients that add up to 0.
  const auto dropped = reference::regression(without_last(x), y, weights);
  Matrix want = join_columns(dropped.coef, Matrix(2, 1));
  for (Index t = 0; t < 2; ++t) {
    const double shift = (want(t, 9) + want(t, 10)) / 3;
    for (double& value : want.row(t).last(3)) value -= shift;
  }
  const Stored tags = stored(weights);
  const RegressionModel model = fit(stored(x), y, {.weights = tags});
  EXPECT_THAT(passes, ElementsAre("moments", "gradient"));
  EXPECT_EQ(model.arithmetic.passes, 2);
  EXPECT_EQ(model.rank, 11);
  EXPECT_THAT(model.dependent_columns, ElementsAre(9, 10, 11));
  EXPECT_TRUE(close(model.coef, want, kSolved));
  EXPECT_TRUE(close(model.training.cost, dropped.cost, kSolved));

  const RegressionModel ridge = fit(stored(x), y, {.ridge = 50, .weights = tags});
  EXPECT_THAT(passes, ElementsAre("moments", "gradient"));
  EXPECT_TRUE(close(ridge.coef, reference::regression(x, y, weights, true, 50).coef, kSolved));

  fit(stored(x), y, {.solver = Solver::qr});
  EXPECT_THAT(passes, Contains("QR"));
}

TEST_P(ManyHardRows, LdaAndPcaOfOneHotCodes) {
  const Matrix labels = random_labels(kManyRows, 4, 2);
  const Matrix x = with_codes(separated_features(labels, kCols, 2));
  const LdaModel lda = classify(x, labels);
  EXPECT_THAT(passes, ElementsAre("moments", "gradient"));
  EXPECT_THAT(lda.dependent_columns, ElementsAre(9, 10, 11));
  const Matrix some = block_of(x, 0, 0, 100, kCols);
  EXPECT_TRUE(close(probabilities(lda, some),
                    reference::posteriors(reference::moments(without_last(x), labels), lda.priors,
                                          without_last(some)),
                    kSolved));

  const PcaModel pca = watched([&] { return fit_pca(context(), stored(x)); });
  EXPECT_THAT(passes, ElementsAre("moments", "gradient"));
  Matrix variances(kCols, kCols);
  for (Index j = 0; j < kCols; ++j) variances(j, j) = pca.explained_variance[j] * (kManyRows - 1);
  EXPECT_TRUE(
      close(reference::congruence(reference::moments(x).scatter, transposed(pca.components)),
            variances, kSolved));
  EXPECT_LT(pca.explained_variance.back(), 1e-26);  // A scatter alone would leave 1e-16.
}

TEST_P(ManyHardRows, LdaKeepsTheDigitsOfANearCopy) {
  // Exact mixtures of the columns span the same space, so they give the same classifier.
  const Matrix labels = random_labels(kManyRows, 4, 3);
  Matrix x = separated_features(labels, kCols, 3);
  for (double& value : x.values()) value = std::round(value * 1024) / 1024;
  const Matrix mixed = with_near_copy(x, 1, 0x1p-22);
  const LdaModel model = classify(mixed, labels);
  EXPECT_THAT(passes, ElementsAre("moments", "gradient"));
  EXPECT_TRUE(close(probabilities(model, block_of(mixed, 0, 0, 100, kCols)),
                    reference::posteriors(reference::moments(x, labels), model.priors,
                                          block_of(x, 0, 0, 100, kCols)),
                    1e-8));
}

TEST_P(ManyHardRows, ADependenceWithinTheClassesAloneTakesQr) {
  const Matrix labels = random_labels(kManyRows, 4, 4);
  Matrix x = separated_features(labels, kCols, 4);
  for (Index i = 0; i < kManyRows; ++i) x(i, 1) = x(i, 0) + labels(i, 0);
  const LdaModel model = classify(x, labels);
  EXPECT_THAT(passes, Contains("QR"));
  EXPECT_THAT(model.dependent_columns, ElementsAre(0, 1));
}

TEST_P(ManyHardRows, LayerNormIsSingularInFloat32ButNotInBfloat16) {
  const Matrix rows = layer_normed(random_matrix(800, 130, 5));
  const Matrix y = random_targets(rows, 2, 5);
  for (const auto& [type, rank] : {std::pair{DType::float32, 129}, {DType::bfloat16, 130}}) {
    const Stored x = stored(rows, type);
    const RegressionModel model = fit(x, y, {.ridge = 1e-3});
    EXPECT_THAT(std::span(passes).subspan(1), Each("gradient"));
    EXPECT_LE(model.arithmetic.passes, 4);
    EXPECT_EQ(model.solver, Solver::normal);
    EXPECT_EQ(model.rank, rank);
    EXPECT_EQ(std::ssize(model.dependent_columns), rank == 130 ? 0 : 130);
    EXPECT_TRUE(
        close(model.coef, reference::regression(x.values(), y, {}, true, 1e-3).coef, kPromised));
  }
}

TEST_P(ManyHardRows, TheLeastNormOfHundredsOfDependentColumns) {
  constexpr Index kWide = 260;
  Matrix x = random_matrix(600, kWide, 6);
  for (Index i = 0; i < x.rows(); ++i) {
    for (double& value : x.row(i)) value = std::round(value * 1024) / 1024;
    x(i, kWide - 1) = -std::accumulate(x.row(i).begin(), x.row(i).end() - 1, 0.0);
  }
  const Matrix y = random_targets(x, 1, 6);
  Matrix want = join_columns(reference::regression(without_last(x), y).coef, Matrix(1, 1));
  const double shift = std::accumulate(want.data(), want.data() + kWide, 0.0) / kWide;
  for (double& value : want.values()) value -= shift;
  const RegressionModel model = fit(stored(x), y);
  EXPECT_THAT(passes, Not(Contains("QR")));
  EXPECT_EQ(model.rank, kWide - 1);
  EXPECT_EQ(std::ssize(model.dependent_columns), kWide);
  EXPECT_TRUE(close(model.coef, want, kSolved));
}

TEST_P(ManyHardRows, NearCopiesOnBothSidesOfTheCutoff) {
  const Matrix base = random_matrix(kManyRows, kCols, 7);
  for (const double gap : {1e-7, 1e-11, 3e-13, 3e-14, 0.0}) {
    SCOPED_TRACE(gap);
    const Matrix x = with_near_copy(base, 5, gap);
    const Matrix y = random_targets(x, 1, 7);
    const RegressionModel model = fit(stored(x), y);
    EXPECT_THAT(passes, Not(Contains("QR")));
    EXPECT_EQ(model.rank, gap > 1e-13 ? 12 : 11);
    if (gap > 1e-13) {
      EXPECT_TRUE(close(parameters_of(model).row(0), reference::exact_regression(x, y), kPromised));
    } else {
      EXPECT_THAT(model.dependent_columns, ElementsAre(0, 5));
      EXPECT_EQ(model.arithmetic.passes, 2);
    }
  }
}

TEST_P(ManyHardRows, ADependenceAmongNearCopiesTakesASecondPass) {
  Matrix x = with_near_copy(random_matrix(kManyRows, kCols, 8), 1, 1e-9);
  for (Index i = 0; i < kManyRows; ++i) x(i, 2) = x(i, 1) + (x(i, 1) - x(i, 0));
  const PcaModel model = watched([&] { return fit_pca(context(), stored(x)); });
  EXPECT_THAT(passes, ElementsAre("moments", "gradient", "gradient"));
  // The three columns are a + (0, e, 2e), which leaves twice e's variance off the line of a.
  EXPECT_NEAR(model.explained_variance[10] / 1e-18, 2, 0.1);
  EXPECT_LT(model.explained_variance[11], 1e-28);
}

TEST_P(ManyHardRows, StandardErrorsOfCorrelatedColumns) {
  Matrix x = random_matrix(kManyRows, kCols, 9);
  for (Index j = 1; j < kCols; ++j) x = with_near_copy(std::move(x), j, 2e-3);
  const Matrix y = random_targets(x, 1, 9);
  const RegressionModel model = fit(stored(x), y, {.inference = true});
  EXPECT_THAT(std::span(passes).subspan(1), Each("gradient"));
  EXPECT_TRUE(close(parameters_of(model).row(0), reference::exact_regression(x, y), kPromised));
  const RegressionSummary got = summarize(model);
  const RegressionSummary want =
      summarize(fit(stored(x), y, {.solver = Solver::qr, .inference = true}));
  for (Index j = 0; j < kCols; ++j)
    EXPECT_NEAR(got.coef[j].t.value() / want.coef[j].t.value(), 1, kPromised);
}

TEST_P(ManyHardRows, ManyTargetsShareOnePassOfRefinement) {
  const Matrix x = conditioned(kManyRows, kCols, 1e3, 10);
  Matrix y = random_targets(x, 40, 10, 0.01);
  for (const bool intercept : {true, false}) {
    const RegressionModel model = fit(stored(x), y, {.intercept = intercept});
    const auto want = reference::regression(x, y, {}, intercept);
    if (intercept) {
      EXPECT_THAT(passes, ElementsAre("moments", "gradient"));
    }
    EXPECT_THAT(passes, Not(Contains("refinement")));
    EXPECT_TRUE(close(model.coef, want.coef, kPromised));
    EXPECT_TRUE(close(model.intercept, want.intercept, kPromised));
    EXPECT_TRUE(close(model.training.cost, want.cost, kPromised));
  }

  // A ridge makes the same rows well-conditioned.
  const RegressionModel ridge = fit(stored(x), y, {.ridge = 10});
  EXPECT_THAT(passes, ElementsAre("moments"));
  EXPECT_TRUE(close(ridge.coef, reference::regression(x, y, {}, true, 10).coef, kPromised));

  // Only double-double can show that a fit is exact.
  for (Index i = 0; i < kManyRows; ++i) y(i, 17) = 2 * x(i, 3);
  const RegressionModel mixed = fit(stored(x), y);
  EXPECT_THAT(passes, Contains("refinement"));
  EXPECT_EQ(mixed.coef(17, 3), 2);
  EXPECT_LT(mixed.training.cost[17], 1e-40);
  EXPECT_TRUE(close(mixed.coef, reference::regression(x, y).coef, kPromised));
}

TEST_P(ManyHardRows, AWaitingUpdateMeasuresOnlyTheWeakDirections) {
  const Matrix labels = random_labels(2 * kManyRows, 3, 11);
  const Matrix rows = with_near_copy(separated_features(labels, kCols, 11), 1, 1e-7);
  const Stored x = stored(rows);
  const Stored tags = stored(labels, DType::int64);
  for (const double noise : {0.1, 1e-9}) {
    const Stored y = stored(random_targets(rows, 1, 11, noise));
    const Moments moments = watched([&] {
      Moments sum;
      for (const Index first : {Index{0}, kManyRows}) {
        sum.update_and_wait(context(), x.view().row_range(first, kManyRows),
                            {.targets = y.view().row_range(first, kManyRows),
                             .labels = tags.view().row_range(first, kManyRows)});
      }
      return sum;
    });
    if (noise == 0.1) {
      EXPECT_THAT(passes, ElementsAre("moments", "gradient", "moments", "gradient"));
    } else {
      EXPECT_THAT(passes, Contains("QR"));  // The scatter has lost such small residuals.
    }
    // The rows' condition is some 1e7, so QR itself keeps seven or eight digits.
    EXPECT_TRUE(close(parameters_of(fit_regression(context(), moments)).row(0),
                      reference::exact_regression(rows, y.values()), 1e-7));
  }
}

TEST_P(ManyHardRows, ACloseFitOfIllConditionedRowsCanBeContinued) {
  const Matrix x = with_near_copy(random_matrix(kManyRows, kCols, 12), 1, 1e-7);
  const Matrix y = random_targets(x, 1, 12, 1e-9);
  Moments moments;
  const RegressionModel model = fit(stored(x), y, {.keep_moments = &moments});
  EXPECT_TRUE(close(fit_regression(context(), moments).coef, model.coef, 1e-7));
}

TEST(ManyHardRowsOnRanks, AllMeasureTheSameDirections) {
  const Matrix x = with_codes(with_near_copy(random_matrix(kManyRows, kCols, 13), 1, 1e-3));
  const Matrix y = random_targets(x, 2, 13, 0.1);
  Context host({.device = Device::cpu()});
  const RegressionModel want = fit_regression(host, x.view(), y.view(), {.solver = Solver::qr});
  DeviceGroup(std::vector(3, Device::cpu())).run([&](Context& own, Communicator& peers) {
    const std::array<Index, 4> cuts{0, 0, 2000, kManyRows};
    const Index first = cuts[peers.rank()];
    const Index count = cuts[peers.rank() + 1] - first;
    const RegressionModel got =
        fit_regression(own, x.view().row_range(first, count), y.view().row_range(first, count),
                       {.peers = &peers, .precision = Precision::float64});
    EXPECT_EQ(got.arithmetic.passes, 2 + got.refinement_steps);
    EXPECT_GT(got.refinement_steps, 0);
    EXPECT_EQ(got.dependent_columns, want.dependent_columns);
    EXPECT_TRUE(close(got.coef, want.coef, kPromised));
  });
}

}  // namespace
}  // namespace tallfit::test
