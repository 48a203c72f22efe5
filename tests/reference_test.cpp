// The oracle itself, on problems small enough to do by hand.
#include "tests/support/reference.hpp"

#include "tests/support/fixtures.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

TEST(Reference, Moments) {
  const auto moments = reference::moments(matrix_of({{0, 0}, {2, 4}, {9, 9}, {5, 1}, {8, 1}}),
                                          matrix_of({{7}, {7}, {7}, {-2}, {-2}}),
                                          matrix_of({{1}, {1}, {0}, {2}, {1}}), true);
  EXPECT_THAT(moments.classes, testing::ElementsAre(-2, 7));
  EXPECT_THAT(moments.weights, testing::ElementsAre(3, 2));
  EXPECT_EQ(moments.means, matrix_of({{6, 1}, {1, 2}}));
  EXPECT_EQ(moments.class_scatters[0], matrix_of({{6, 0}, {0, 0}}));
  EXPECT_EQ(moments.scatter, matrix_of({{8, 4}, {4, 8}}));
}

TEST(Reference, Regression) {
  const Matrix x = matrix_of({{0}, {1}, {2}});
  const Matrix y = matrix_of({{1}, {1}, {4}});
  const auto fit = reference::regression(x, y);
  EXPECT_DOUBLE_EQ(fit.coef(0, 0), 1.5);
  EXPECT_DOUBLE_EQ(fit.intercept[0], 0.5);
  EXPECT_DOUBLE_EQ(fit.cost[0], 0.25);
  EXPECT_DOUBLE_EQ(fit.r2[0], 0.75);
  EXPECT_DOUBLE_EQ(reference::regression(x, y, {}, true, 1).coef(0, 0), 1);
  EXPECT_DOUBLE_EQ(reference::regression(x, y, {}, false).coef(0, 0), 1.8);
}

TEST(Reference, Classes) {
  // Means 0 and 2 with variance 1: at x = 2 the odds are e².
  const auto moments =
      reference::moments(matrix_of({{-1}, {1}, {1}, {3}}), matrix_of({{0}, {0}, {1}, {1}}));
  const std::vector halves{0.5, 0.5};
  EXPECT_DOUBLE_EQ(reference::posteriors(moments, halves, matrix_of({{2}}))(0, 0),
                   1 / (1 + std::exp(2)));
  EXPECT_DOUBLE_EQ(reference::between_scatter(moments, halves, halves)(0, 0), 4);
  EXPECT_EQ(reference::solve(matrix_of({{2, 1}, {1, 3}}), matrix_of({{4, 7}})),
            matrix_of({{1, 2}}));
}

}  // namespace
}  // namespace tallfit::test
