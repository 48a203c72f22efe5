// Descent with a given rate: the textbook's iterates, divergence, and watching a run.
#include <algorithm>

#include "kernels/common/walk.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/test_data.hpp"
#include "tests/support/textbook_descent.hpp"

namespace tallfit::test {
namespace {

constexpr double kSameIterates = 1e-10;

class Descent : public BackendTest {
 protected:
  DescentResult fit(const DescentRun& run, const DescentOptions& options) {
    return fit_descent(context(), Stored(context(), x), Stored(context(), y), run, options);
  }

  Matrix x = random_features(300, 6, 1);
  Matrix y = random_targets(x, 2, 1);
};

INSTANTIATE_TEST_SUITE_P(, Descent, both_backends(), backend_name);

TEST_P(Descent, TakesTheTextbooksSteps) {
  const Stored weights(context(), random_weights(300, 1));
  for (const IterateOn source : {IterateOn::rows, IterateOn::moments}) {
    for (const bool plain : {true, false}) {
      DescentRun run{.learning_rate = 0.03,
                     .ridge = plain ? 0.0 : 40.0,
                     .start = plain ? Matrix() : random_matrix(2, 7, 2)};
      if (!plain) run.start(0, 0) = run.start(1, 0) = 0;
      const DescentResult got = fit(run, {.intercept = plain,
                                          .weights = plain ? MatrixView{} : weights.view(),
                                          .standardize = false,
                                          .max_iter = 300,
                                          .tol = 0,
                                          .iterate_on = source});
      std::vector<double> history(301);
      double gradient_squared = 0;
      for (Index t = 0; t < 2; ++t) {
        std::vector<double> theta(7);
        if (!plain) std::ranges::copy(run.start.row(t), theta.begin());
        for (Index step = 0; step <= 300; ++step) {
          const auto slope =
              reference::slope(x, y, t, plain ? Matrix() : weights.values(), run.ridge, theta);
          history[step] += slope.cost;
          const auto moving = std::span(slope.gradient).subspan(plain ? 0 : 1);
          if (step == 300) gradient_squared += dot(moving, moving);
          if (step < 300) reference::step(theta, slope, 0.03, plain);
        }
        EXPECT_TRUE(close(parameters_of(got.model).row(t), theta, kSameIterates));
      }
      EXPECT_TRUE(close(got.cost_history, history, kSameIterates));
      EXPECT_NEAR(got.gradient_norm, std::sqrt(gradient_squared), kSameIterates);
      EXPECT_EQ(got.steps, 300);
      EXPECT_EQ(got.stop, StopReason::step_limit);
      EXPECT_EQ(got.iterated_on, source);
      EXPECT_EQ(got.model.device, device());
      EXPECT_FALSE(got.model.rank);
    }
  }
}

TEST_P(Descent, TakesTheTextbooksMiniBatchSteps) {
  for (const auto& [rows, cols, batch] :
       {std::array<Index, 3>{101, 6, 1}, {301, 6, 32}, {3000, 40, 1100}}) {
    x = random_features(rows, cols, 3);
    y = random_targets(x, 1, 3);
    std::vector<double> theta(cols + 1);
    std::vector history{reference::slope(x, y, 0, {}, 0, theta).cost};
    for (Index epoch = 0; epoch < 3; ++epoch) {
      const RowOrder order(rows, 42, epoch);
      for (Index first = 0; first < rows; first += batch) {
        std::vector<Index> members;
        for (Index i = first; i < std::min(rows, first + batch); ++i) members.push_back(order(i));
        reference::step(theta, reference::slope(x, y, 0, {}, 0, theta, members), 0.004);
      }
      history.push_back(reference::slope(x, y, 0, {}, 0, theta).cost);
    }

    const DescentOptions options{
        .standardize = false, .batch_size = batch, .max_iter = 3, .tol = 0, .seed = 42};
    const Stored by_rows(context(), x);
    const Stored by_columns(context(), x, {.layout = Layout::column_major});
    for (const MatrixView& features : {by_rows.view(), by_columns.view(), x.view()}) {
      const DescentResult got =
          fit_descent(context(), features, y.view(), {.learning_rate = 0.004}, options);
      EXPECT_TRUE(close(parameters_of(got.model).row(0), theta, kSameIterates));
      EXPECT_TRUE(close(got.cost_history, history, kSameIterates));
    }
  }
}

TEST_P(Descent, ResumesWhereItStopped) {
  for (const std::optional<Index> batch : {std::optional<Index>(), {50}}) {
    DescentOptions options{.standardize = !batch, .batch_size = batch, .max_iter = 10, .tol = 0};
    const DescentResult whole = fit({.learning_rate = 0.01}, options);
    std::vector<double> watched;
    options.progress = [&](const DescentProgress& progress) {
      watched.push_back(progress.costs[0]);
      return progress.step < 4;
    };
    const DescentResult first = fit({.learning_rate = 0.01}, options);
    EXPECT_EQ(first.stop, StopReason::stopped_by_caller);
    EXPECT_EQ(first.steps, 4);
    EXPECT_EQ(watched, first.cost_history);

    options.progress = {};
    options.max_iter = 6;
    options.first_epoch = first.steps;
    const DescentResult rest =
        fit({.learning_rate = 0.01, .start = parameters_of(first.model)}, options);
    EXPECT_TRUE(close(parameters_of(rest.model), parameters_of(whole.model), kSameIterates));
  }
}

TEST_P(Descent, DivergenceGivesItsStepAndTheStableRate) {
  for (const IterateOn source : {IterateOn::rows, IterateOn::moments}) {
    for (const bool standardize : {false, true}) {
      const DescentOptions options{
          .standardize = standardize, .max_iter = 500, .iterate_on = source};
      double stable = 0;
      try {
        fit({.learning_rate = 1e200}, options);
      } catch (const Diverged& error) {
        stable = error.stable_rate();
        EXPECT_EQ(error.step(), 1);
        EXPECT_THAT(error.what(), testing::HasSubstr("diverged at step 1"));
      }
      EXPECT_NE(fit({.learning_rate = stable}, options).stop, StopReason::diverged);
      EXPECT_TRUE(throws<Diverged>("largest stable rate",
                                   [&] { fit({.learning_rate = 1.15 * stable}, options); }));
    }
  }
  for (const bool standardize : {false, true}) {
    EXPECT_TRUE(throws<Diverged>("diverged at step", [&] {
      fit({.learning_rate = 5}, {.standardize = standardize, .batch_size = 8});
    }));
  }
}

TEST_P(Descent, TheStableRateForMiniBatchesOfHeavyTailsHolds) {
  const Matrix divisors = random_matrix(300, 6, 5);
  for (Index i = 0; i < std::ssize(x.values()); ++i) x.values()[i] /= divisors.values()[i];
  const DescentOptions options{.batch_size = 16, .max_iter = 10};
  const std::vector<DescentRun> too_fast{{50.0}};
  const double stable =
      sweep_descent(context(), x.view(), y.view(), too_fast, options)[0].stable_rate.value();
  EXPECT_NE(fit({stable}, options).stop, StopReason::diverged);
}

TEST_P(Descent, ConvergesFromAStartFarOff) {
  Matrix start(2, 7);
  start(0, 1) = start(1, 4) = 1e12;
  const RegressionModel best = fit_regression(context(), x.view(), y.view());
  for (const std::optional<Index> batch : {std::optional<Index>(), {64}}) {
    const DescentResult got = fit({.start = start}, {.batch_size = batch});
    EXPECT_EQ(got.stop, StopReason::converged);
    EXPECT_TRUE(close(got.model.coef, best.coef, 1e-5));
    EXPECT_NEAR(got.cost_history.back() / (best.training.cost[0] + best.training.cost[1]), 1, 1e-9);
  }
}

TEST_P(Descent, NeverEndsWorseThanItsStart) {
  const RegressionModel best = fit_regression(context(), x.view(), y.view());
  const DescentResult got = fit({.learning_rate = 0.01, .start = parameters_of(best)},
                                {.standardize = false, .batch_size = 4, .max_iter = 3, .tol = 0});
  EXPECT_GT(got.cost_history.back(), got.cost_history.front());
  EXPECT_EQ(got.model.coef, best.coef);
}

TEST_P(Descent, ASweepMakesEachRunAsIfAlone) {
  const std::vector<DescentRun> runs{
      {0.05}, {50.0}, {0.2, 30}, {}, {std::nullopt, 1000, random_matrix(2, 7, 4)}};
  for (const std::optional<Index> batch : {std::optional<Index>(), {64}}) {
    const DescentOptions options{.batch_size = batch, .max_iter = 4, .iterate_on = IterateOn::rows};
    const auto results =
        sweep_descent(context(), Stored(context(), x), Stored(context(), y), runs, options);
    ASSERT_EQ(results.size(), runs.size());
    EXPECT_EQ(results[1].stop, StopReason::diverged);
    EXPECT_LT(results[1].stable_rate.value(), 2);
    EXPECT_THAT(results[1].model.coef.values(), testing::Each(0.0));
    for (const std::size_t run : {0, 2, 3, 4}) {
      const DescentResult alone = fit(runs[run], options);
      EXPECT_TRUE(close(results[run].model.coef, alone.model.coef, kSameIterates));
      EXPECT_TRUE(close(results[run].cost_history, alone.cost_history, kSameIterates));
    }
  }
}

TEST_P(Descent, RefusesBadSettings) {
  const auto says = [&](const std::string& text, const DescentRun& run,
                        const DescentOptions& options) {
    return throws<InvalidInput>(text, [&] { fit(run, options); });
  };
  for (const double rate : {0.0, -1.0, std::nan("")}) {
    EXPECT_TRUE(says("rate must be positive", {rate}, {}));
  }
  EXPECT_TRUE(says("batch size must be positive", {}, {.batch_size = 0}));
  EXPECT_TRUE(says("the start is 2 × 6 but must be 2 × 7", {.start = Matrix(2, 6)}, {}));
  EXPECT_TRUE(says("tol must not be negative", {}, {.tol = -1}));
  EXPECT_TRUE(
      says("mini-batches need the rows", {}, {.batch_size = 9, .iterate_on = IterateOn::moments}));
  x = random_features(300, 100, 1);
  x(17, 80) = std::nan("");
  EXPECT_TRUE(says("row 17, column 80", {}, {.batch_size = 9}));
}

}  // namespace
}  // namespace tallfit::test
