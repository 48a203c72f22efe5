// What must not change when the data are rearranged. CMakeLists.txt fixes RapidCheck's seed.
#include <rapidcheck.h>

#include <algorithm>
#include <numeric>

#include "tests/support/fixtures.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

/// Two fits of data with a condition below 1000, each off by some hundred roundings times that.
constexpr double kSame = 1e-10;

Index pick(Index first, Index last) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(first, last + 1));
}

struct Problem {
  Matrix labels;
  Matrix x;
  Matrix y;
  Matrix weights;

  Problem with_rows(std::span<const Index> rows) const {
    return {rows_of(labels, rows), rows_of(x, rows), rows_of(y, rows), rows_of(weights, rows)};
  }
};

/// Its features are multiples of 2⁻¹⁶, so that shifting them is exact.
Problem any_problem() {
  const auto seed = static_cast<unsigned>(pick(0, 1'000'000));
  const Index rows = pick(120, 600);
  Problem problem;
  problem.labels = random_labels(rows, pick(2, 6), seed);
  problem.x = separated_features(problem.labels, pick(1, 12), seed);
  for (double& value : problem.x.values()) value = std::round(value * 65536) / 65536;
  problem.y = random_targets(problem.x, pick(1, 3), seed);
  problem.weights = column_of(std::vector(rows, 1.0));
  return problem;
}

struct Fits {
  RegressionModel regression;
  LdaModel lda;
};

Fits fit_both(Context& context, const Problem& problem) {
  const Layout layout = pick(0, 1) == 0 ? Layout::row_major : Layout::column_major;
  const Stored x(context, problem.x, {DType::float64, layout, pick(0, 5), pick(0, 3)});
  const Stored weights(context, problem.weights);
  return {fit_regression(context, x, Stored(context, problem.y), {.weights = weights}),
          fit_lda(context, x, Stored(context, problem.labels, kLabelFormat), {.weights = weights})};
}

void assert_same(const Fits& a, const Fits& b) {
  RC_ASSERT(static_cast<bool>(close(a.regression.coef, b.regression.coef, kSame)));
  RC_ASSERT(
      static_cast<bool>(close(a.regression.training.cost, b.regression.training.cost, kSame)));
  RC_ASSERT(static_cast<bool>(close(a.lda.fisher_ratios, b.lda.fisher_ratios, kSame)));
  RC_ASSERT(static_cast<bool>(close(a.lda.scalings, b.lda.scalings, kSame)));
}

TALLFIT_ON_BOTH_BACKENDS(Properties);

TEST_P(Properties, RowOrderDoesNotMatter) {
  EXPECT_TRUE(rc::check([&] {
    const Problem problem = any_problem();
    std::vector<Index> order(problem.x.rows());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, std::mt19937_64(pick(0, 1000)));
    assert_same(fit_both(context(), problem), fit_both(context(), problem.with_rows(order)));
  }));
}

TEST_P(Properties, ShiftsMoveOnlyTheMeans) {
  EXPECT_TRUE(rc::check([&] {
    const Problem problem = any_problem();
    Problem shifted = problem;
    for (Index j = 0; j < problem.x.cols(); ++j) {
      const auto shift = static_cast<double>(pick(-2'000'000'000, 2'000'000'000));
      for (Index i = 0; i < problem.x.rows(); ++i) shifted.x(i, j) += shift;
    }
    assert_same(fit_both(context(), problem), fit_both(context(), shifted));
  }));
}

TEST_P(Properties, ScalingTheFeaturesScalesTheCoefficients) {
  EXPECT_TRUE(rc::check([&] {
    const Problem problem = any_problem();
    const double factor = std::pow(10.0, static_cast<double>(pick(-60, 60)));
    Problem scaled = problem;
    for (double& value : scaled.x.values()) value *= factor;
    Fits fits = fit_both(context(), scaled);
    for (double& value : fits.regression.coef.values()) value *= factor;
    for (double& value : fits.lda.scalings.values()) value *= factor;
    assert_same(fit_both(context(), problem), fits);
  }));
}

TEST_P(Properties, WeightsCountAsRepeatedRows) {
  EXPECT_TRUE(rc::check([&] {
    const Problem problem = any_problem();
    Problem weighted = problem;
    std::mt19937_64 engine(pick(0, 1000));
    std::vector<Index> repeats;
    for (Index i = 0; i < problem.x.rows(); ++i) {
      const std::size_t times = engine() % 4;
      weighted.weights(i, 0) = static_cast<double>(times);
      repeats.insert(repeats.end(), times, i);
    }
    assert_same(fit_both(context(), weighted), fit_both(context(), problem.with_rows(repeats)));
  }));
}

}  // namespace
}  // namespace tallfit::test
