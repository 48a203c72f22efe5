#include <algorithm>
#include <numeric>

#include "src/core/matrix_ops.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

Matrix diagonal(std::span<const double> values, double factor) {
  Matrix matrix(std::ssize(values), std::ssize(values));
  for (Index i = 0; i < matrix.rows(); ++i) matrix(i, i) = factor * values[i];
  return matrix;
}

/// The directions are right if they diagonalise both scatters, in order, and hold all of the trace.
void expect_directions(const LdaModel& model, const reference::Moments& want,
                       const Matrix& between) {
  const double total = std::accumulate(want.weights.begin(), want.weights.end(), 0.0);
  const std::vector<double> ones(model.scalings.cols(), 1.0);
  EXPECT_TRUE(
      close(reference::congruence(want.scatter, model.scalings), diagonal(ones, total), kSolved));
  EXPECT_TRUE(close(reference::congruence(between, model.scalings),
                    diagonal(model.fisher_ratios, total), kSolved));
  EXPECT_TRUE(std::ranges::is_sorted(model.fisher_ratios, std::greater<>()));

  const Matrix quotient = reference::solve(want.scatter, between);
  double trace = 0;
  for (Index j = 0; j < quotient.rows(); ++j) trace += quotient(j, j);
  const Matrix directions = transposed(model.scalings);
  for (Index i = 0; i < directions.rows(); ++i) {
    EXPECT_NEAR(model.explained_variance_ratio[i], model.fisher_ratios[i] / trace, kSolved);
    EXPECT_GT(std::ranges::max(directions.row(i)), -std::ranges::min(directions.row(i)));
  }
}

TALLFIT_ON_BOTH_BACKENDS(Lda);

TEST_P(Lda, EveryFormat) {
  const Matrix labels = random_labels(350, 4, 1);
  const Stored stored_labels(context(), labels, kLabelFormat);
  for (const Format& format : all_formats()) {
    SCOPED_TRACE(describe(format));
    const Stored x(context(), separated_features(labels, 9, 1), format);
    const LdaModel model = fit_lda(context(), x, stored_labels);
    const auto want = reference::moments(x.values(), labels);
    EXPECT_TRUE(close(model.means, want.means, kSolved));
    EXPECT_EQ(model.scalings.cols(), 3);
    expect_directions(model, want, reference::between_scatter(want, model.priors, model.priors));
    EXPECT_TRUE(x.unchanged() && stored_labels.unchanged());
  }
}

TEST_P(Lda, PriorsWeightsAndCentres) {
  const Matrix labels = random_labels(420, 3, 2);
  const Stored x(context(), separated_features(labels, 5, 2));
  const Stored weights(context(), random_weights(420, 2));
  const auto want = reference::moments(x.values(), labels, weights.values(), true);
  std::vector<double> shares = want.weights;
  for (double& share : shares) share /= want.weights[0] + want.weights[1] + want.weights[2];

  for (const std::vector<double>& given : {std::vector<double>{}, {0.7, 0.2, 0.1}}) {
    for (const auto centre : {BetweenCentre::prior_weighted, BetweenCentre::class_average}) {
      const LdaModel model = fit_lda(context(), x, Stored(context(), labels, kLabelFormat),
                                     {.priors = given,
                                      .between_centre = centre,
                                      .keep_scatter = KeepScatter::per_class,
                                      .weights = weights});
      const std::vector<double> priors = given.empty() ? shares : given;
      const Matrix between = reference::between_scatter(
          want, priors, centre == BetweenCentre::prior_weighted ? priors : std::vector(3, 1.0 / 3));
      EXPECT_TRUE(close(model.priors, priors, kSolved));
      EXPECT_TRUE(close(model.class_weights, want.weights, kSolved));
      EXPECT_TRUE(close(model.within_scatter, want.scatter, kSolved));
      EXPECT_TRUE(close(model.between_scatter, between, kSolved));
      for (int k = 0; k < 3; ++k) {
        EXPECT_TRUE(close(model.class_scatters[k], want.class_scatters[k], kSolved));
      }
      expect_directions(model, want, between);
      EXPECT_TRUE(close(to_matrix(predict_proba(context(), model, x)),
                        reference::posteriors(want, priors, x.values()), kSolved));
      const Matrix middle =
          reference::affine(transposed(want.means), transposed(column_of(priors)));
      EXPECT_TRUE(close(
          to_matrix(transform(context(), model, x)),
          reference::affine(x.values(), transposed(model.scalings), {}, middle.values()), kSolved));
    }
  }
}

TEST_P(Lda, TwoClassesAsInTheTextbook) {
  const Matrix labels = random_labels(300, 2, 3);
  const Matrix x = separated_features(labels, 4, 3);
  const LdaModel model =
      fit_lda(context(), Stored(context(), x), Stored(context(), labels, kLabelFormat),
              {.keep_scatter = KeepScatter::pooled});
  const auto want = reference::moments(x, labels, {}, true);
  Matrix gap(1, 4);
  for (Index j = 0; j < 4; ++j) gap(0, j) = want.means(0, j) - want.means(1, j);
  const auto textbook_ratio = [&](std::span<const double> w) {
    return square(dot(w, gap.values())) /
           (quadratic_form(want.class_scatters[0], w) + quadratic_form(want.class_scatters[1], w));
  };

  const TwoClassDiscriminant best = model.two_class.value();
  EXPECT_TRUE(close(best.direction, reference::solve(want.scatter, gap).values(), kSolved));
  EXPECT_NEAR(best.ratio / textbook_ratio(best.direction), 1, kSolved);
  const double to_textbook = 300 / (want.weights[0] * want.weights[1]);
  EXPECT_NEAR(model.fisher_ratios[0] * to_textbook / best.ratio, 1, kSolved);

  const std::vector any{1.0, -2.0, 0.5, 3.0};
  EXPECT_NEAR(two_class_ratio(model, any) / textbook_ratio(any), 1, kSolved);
  EXPECT_NEAR(fisher_ratio(model, any) * to_textbook / textbook_ratio(any), 1, kSolved);
  EXPECT_LT(fisher_ratio(model, any), model.fisher_ratios[0]);
  EXPECT_DOUBLE_EQ(fisher_ratio(model, std::vector{0x1p900, -0x1p901, 0x1p899, 0x3p900}),
                   fisher_ratio(model, any));
}

TEST_P(Lda, MoreClassesThanColumns) {
  for (const auto& [cols, classes] : {std::array<Index, 2>{1, 2}, {1, 5}, {6, 40}, {4, 2500}}) {
    const Matrix labels = random_labels(classes * 4 + 50, classes, 4);
    const Matrix x = separated_features(labels, cols, 4);
    const LdaModel model =
        fit_lda(context(), Stored(context(), x), Stored(context(), labels, kLabelFormat));
    const auto want = reference::moments(x, labels);
    EXPECT_EQ(model.scalings.cols(), cols);
    expect_directions(model, want, reference::between_scatter(want, model.priors, model.priors));
    const Matrix some = block_of(x, 0, 0, 20, cols);
    EXPECT_TRUE(close(to_matrix(predict_proba(context(), model, Stored(context(), some))),
                      reference::posteriors(want, model.priors, some), kSolved));
  }
}

TEST_P(Lda, FewerComponentsAreTheFirstOnes) {
  const Matrix labels = random_labels(300, 5, 5);
  const Stored x(context(), separated_features(labels, 6, 5));
  const Stored stored_labels(context(), labels, kLabelFormat);
  const LdaModel all = fit_lda(context(), x, stored_labels);
  const LdaModel two = fit_lda(context(), x, stored_labels, {.components = 2});
  EXPECT_TRUE(close(two.scalings, block_of(all.scalings, 0, 0, 6, 2), kSolved));
  EXPECT_TRUE(close(two.explained_variance_ratio, std::span(all.explained_variance_ratio).first(2),
                    kSolved));
  EXPECT_EQ(two.coef, all.coef);
}

TEST_P(Lda, MeansInALineGiveOneDirectionAndEqualMeansNone) {
  for (const double step : {1.0, 0.0}) {
    const Matrix cloud = random_features(40, 3, 6);
    Matrix x(120, 3);
    Matrix labels(120, 1);
    for (Index i = 0; i < 120; ++i) {
      const Index k = i / 40;
      labels(i, 0) = static_cast<double>(k);
      for (Index j = 0; j < 3; ++j) x(i, j) = cloud(i % 40, j) + step * labels(i, 0);
    }
    const Stored rows(context(), x);
    const LdaModel model = fit_lda(context(), rows, Stored(context(), labels, kLabelFormat));
    EXPECT_EQ(transform(context(), model, rows).cols(), step == 0 ? 0 : 1);
  }
}

TEST_P(Lda, AWeakDirectionSurvivesAVeryStrongOne) {
  const Matrix labels = random_labels(600, 3, 7);
  Matrix x = random_matrix(600, 2, 7);
  for (Index i = 0; i < 600; ++i) {
    x(i, 0) += labels(i, 0) == 0 ? 1e7 : 0;
    x(i, 1) += labels(i, 0) == 1 ? 1 : 0;
  }
  const LdaModel model =
      fit_lda(context(), Stored(context(), x), Stored(context(), labels, kLabelFormat));
  // The ratios' product is det S_b / det S_w, and det S_b = N₀N₁N₂/N × (the means' doubled area)².
  const auto want = reference::moments(x, labels);
  const auto gap = [&](Index k, Index j) { return want.means(k, j) - want.means(2, j); };
  const double between = want.weights[0] * want.weights[1] * want.weights[2] / 600 *
                         square(gap(0, 0) * gap(1, 1) - gap(0, 1) * gap(1, 0));
  const double within = want.scatter(0, 0) * want.scatter(1, 1) - square(want.scatter(0, 1));
  // Singular values of 1e7 and 1 leave the smaller 9 digits; their squares would leave it 2.
  EXPECT_NEAR(model.fisher_ratios.at(0) * model.fisher_ratios.at(1) * within / between, 1, 1e-8);
}

TEST_P(Lda, PredictsTheCallersLabels) {
  const Stored x(context(), matrix_of({{-11}, {-9}, {0}, {1}, {9}, {12}}));
  const Matrix labels = matrix_of({{70}, {70}, {-1}, {-1}, {5}, {5}});
  const LdaModel model = fit_lda(context(), x, Stored(context(), labels, {DType::int32}));
  EXPECT_THAT(model.classes, testing::ElementsAre(-1, 5, 70));
  EXPECT_EQ(to_matrix(predict(context(), model, x)), labels);
  EXPECT_EQ(model.device, device());
}

}  // namespace
}  // namespace tallfit::test
