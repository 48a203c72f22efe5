#include "tests/support/fixtures.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

TALLFIT_ON_BOTH_BACKENDS(Pca);

TEST_P(Pca, DiagonalisesTheScatter) {
  const Stored x(context(), random_features(300, 6, 1));
  const Matrix weights = random_weights(300, 1);
  const PcaModel model = fit_pca(context(), x, {.weights = weights.view()});
  const auto want = reference::moments(x.values(), {}, weights);
  const Matrix axes = transposed(model.components);
  Matrix variances(6, 6);
  for (Index i = 0; i < 6; ++i) {
    variances(i, i) = model.explained_variance[i] * want.weights[0] * 239 / 240;
  }
  EXPECT_TRUE(close(reference::congruence(want.scatter, axes), variances, kSolved));
  EXPECT_TRUE(close(reference::congruence(scaled_identity(6, 6, 1), axes), scaled_identity(6, 6, 1),
                    kSolved));
  EXPECT_TRUE(std::ranges::is_sorted(model.explained_variance, std::greater<>()));
  EXPECT_GT(std::ranges::max(model.components.row(2)), -std::ranges::min(model.components.row(2)));
  EXPECT_TRUE(close(to_matrix(transform(context(), model, x)),
                    reference::affine(x.values(), model.components, {}, want.means.row(0)),
                    kSolved));

  const PcaModel two = fit_pca(context(), x, {.components = 2, .weights = weights.view()});
  EXPECT_EQ(two.components, block_of(model.components, 0, 0, 2, 6));
  EXPECT_TRUE(
      throws<InvalidInput>("from 1 to 6", [&] { fit_pca(context(), x, {.components = 7}); }));
}

TEST_P(Pca, ASmallVarianceSurvivesBesideAHugeOne) {
  // Spreads of 2²⁰ along (1, 1) and 2⁻⁴ along (1, −1).
  const double big = 0x1p20;
  const double small = 0x1p-4;
  const Matrix x = matrix_of({{big, big}, {-big, -big}, {small, -small}, {-small, small}});
  const PcaModel model = fit_pca(context(), Stored(context(), x));
  EXPECT_NEAR(model.explained_variance[1] / (4 * small * small / 3), 1, 1e-7);
}

}  // namespace
}  // namespace tallfit::test
