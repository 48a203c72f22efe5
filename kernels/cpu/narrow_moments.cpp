// The moments pass with float32 products. The rows are multiplied about centres near their class
// means. So the narrow products carry next to no offset, which would swell their error, and its
// share is added in float64.
//
// The centres come from a sample of the rows. If the pass shows that they were not near enough, it
// is redone about the true means. Where a sample would save little, a first sweep finds those.
#include <vector>

#include "kernels/cpu/passes.hpp"
#include "kernels/cpu/trial_sums.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit::cpu {
namespace {

/// The share of a column's squares that its offsets may make up.
constexpr double kMostOffsetShare = 1.0 / 8;

}  // namespace

void add_narrow_moments(const Rows& rows, const ShiftedSums& totals, int threads) {
  const Index entries = rows.width() * rows.width();
  // A pass that may be thrown away needs products of its own.
  const auto sample =
      entries <= kWorkspaceDoubles ? sample_rows(rows.count(), totals.classes.count) : std::nullopt;
  std::vector<double> centres =
      TrialSums(rows, sample, {.classes = totals.classes, .pilots = totals.pilots}, threads)
          .means();
  const auto multiply_into = [&](double* products) {
    return TrialSums(rows, std::nullopt,
                     {.classes = totals.classes,
                      .pilots = centres.data(),
                      .products = products,
                      .product = totals.product},
                     threads);
  };
  if (sample) {
    Matrix products(rows.width(), rows.width());
    const TrialSums trial = multiply_into(products.data());
    if (trial.is_centred(products.values(), kMostOffsetShare))
      return trial.add_to(totals, products.values(), threads);
    centres = trial.means();
  }
  multiply_into(totals.products).add_to(totals, {}, threads);
}

}  // namespace tallfit::cpu
