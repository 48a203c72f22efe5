// The gradient pass, through the calls for a training loop.
#include <algorithm>

#include "kernels/common/walk.hpp"
#include "tests/support/gradient_check.hpp"

namespace tallfit::test {
namespace {

TALLFIT_ON_BOTH_BACKENDS(GradientPass);

TEST_P(GradientPass, EveryFormat) {
  for (const Format& format : all_formats()) {
    SCOPED_TRACE(describe(format));
    for (const Index vectors : {2, 14}) {
      check_gradients(context(), {391, 21, 2, vectors, format, format.padding == 3});
    }
  }
}

TEST_P(GradientPass, EveryShape) {
  for (const auto& [rows, cols, targets, vectors] : {std::array<Index, 4>{1, 1, 1, 1},
                                                     {3, 2, 1, 2},
                                                     {40'001, 3, 1, 1},
                                                     {1500, 16, 2, 6},
                                                     {2100, 64, 3, 9},
                                                     {300, 130, 1, 16},
                                                     {70, 257, 1, 1},
                                                     {70, 1024, 1, 1},
                                                     {70, 1025, 1, 1},
                                                     {1031, 9, 3, 33},
                                                     {133, 600, 1, 5},
                                                     {90, 900, 1, 40},
                                                     {19, 8000, 2, 2}}) {
    for (const Layout layout : {Layout::row_major, Layout::column_major}) {
      SCOPED_TRACE(testing::Message() << rows << " × " << cols << ", " << vectors << " vectors");
      check_gradients(context(),
                      {rows, cols, targets, vectors, {DType::float32, layout}, rows > 3});
    }
  }
}

TEST_P(GradientPass, StepsInPlace) {
  const Stored x(context(), random_features(200, 5, 1));
  const Stored y(context(), random_targets(x.values(), 1, 1));
  for (const bool intercept : {true, false}) {
    Stored theta(context(), Matrix(1, 6));
    Stored cost(context(), Matrix(1, 1));
    std::vector<double> want(6);
    for (int step = 0; step < 3; ++step) {
      descent_step(context(), {.x = x, .y = y, .ridge = 3, .intercept = intercept}, theta.output(),
                   0.01, cost.output());
      const auto slope = reference::slope(x.values(), y.values(), 0, {}, 3, want);
      reference::step(want, slope, 0.01, intercept);
      EXPECT_NEAR(cost.read()(0, 0) / slope.cost, 1, kSolved);
    }
    EXPECT_TRUE(close(theta.read().values(), want, kSolved));
  }
}

TEST_P(GradientPass, RefusesWhatDoesNotFit) {
  const Stored x(context(), random_features(20, 5, 1));
  const Stored y(context(), random_targets(x.values(), 2, 1));
  const auto says = [&](const std::string& text, const Matrix& theta, const Format& format,
                        double rate) {
    return throws<InvalidInput>(text, [&] {
      descent_step(context(), {x, y}, Stored(context(), theta, format).output(), rate);
    });
  };
  EXPECT_TRUE(says("must be 2 × 6 of float64", Matrix(2, 5), {}, 0.1));
  EXPECT_TRUE(says("must be 2 × 6 of float64", Matrix(2, 6), {DType::float32}, 0.1));
  EXPECT_TRUE(says("no multiple of the 2 targets", Matrix(3, 6), {}, 0.1));
  EXPECT_TRUE(says("must be positive", Matrix(2, 6), {}, 0));
}

TEST(RowOrder, IsAPermutationThatMixesSortedRows) {
  for (const Index rows : {1, 2, 3, 64, 1000, 4097}) {
    const RowOrder order(rows, 5, 0);
    std::vector<Index> visited(rows);
    for (Index position = 0; position < rows; ++position) visited[position] = order(position);
    if (rows >= 1000) {
      EXPECT_NE(visited[7], RowOrder(rows, 5, 1)(7));
      EXPECT_NE(visited[7], RowOrder(rows, 6, 0)(7));
      // The mean of 100 uniform draws has a deviation of 2.9% of the range.
      for (Index first = 0; first + 100 <= rows; first += 100) {
        const double mean = std::accumulate(&visited[first], &visited[first] + 100, 0.0) / 100;
        EXPECT_NEAR(mean / static_cast<double>(rows), 0.5, 0.12);
      }
    }
    std::ranges::sort(visited);
    for (Index row = 0; row < rows; ++row) ASSERT_EQ(visited[row], row);
  }
}

}  // namespace
}  // namespace tallfit::test
