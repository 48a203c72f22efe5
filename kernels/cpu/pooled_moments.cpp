// The float64 moments pass, and its one shortcut. To meet its class's pilot, a column-major row
// must be turned into a vector and back. If the classes overlap, one centre serves them all at the
// cost of a bit or two, and a row is turned only once. A sample says whether to try that, and the
// pass itself whether to keep it.
#include <algorithm>
#include <vector>

#include "kernels/cpu/passes.hpp"
#include "kernels/cpu/trial_sums.hpp"

namespace tallfit::cpu {
namespace {

/// Of a column's squares, the share that may come from the gaps between the classes.
constexpr double kMostShareInSample = 1.0 / 2;
constexpr double kMostShare = 3.0 / 4;

/// Otherwise the sample would cost more than the turns.
bool may_gain(const Rows& rows, Index classes) {
  return classes > 1 && classes <= 64 && rows.x.row_stride() == 1 && rows.width() <= 32 &&
         !rows.weighted() && rows.count() >= Index{1} << 19;
}

/// The sample's mean, once for each class. That of a constant column is exact.
std::vector<double> common_centres(const TrialSums& sample, Index rows, Index width) {
  const std::vector<double> means = sample.means();
  std::vector<double> centres(means.size());
  for (Index i = 0; i < std::ssize(means); ++i) {
    centres[i % width] += sample.weights()[i / width] * (means[i] - means[i % width]);
  }
  for (Index i = 0; i < std::ssize(means); ++i) {
    centres[i] = i < width ? means[i] + centres[i] / static_cast<double>(rows) : centres[i % width];
  }
  return centres;
}

/// Returns false, having added nothing, if the classes lie too far apart.
bool add_about_one_centre(const Rows& rows, const ShiftedSums& totals, int threads) {
  const std::vector<Index> sample = sample_rows(rows.count(), totals.classes.count).value();
  const std::vector<double> centres = common_centres(
      TrialSums(rows, sample, {.classes = totals.classes, .pilots = totals.pilots}, 1),
      std::ssize(sample), rows.width());
  std::vector<double> products(rows.width() * rows.width());
  const ShiftedSums pass{
      .classes = totals.classes, .pilots = centres.data(), .products = products.data()};
  if (!TrialSums(rows, sample, pass, 1).is_centred(products, kMostShareInSample)) return false;

  std::ranges::fill(products, 0.0);
  const TrialSums trial(rows, std::nullopt, pass, threads);
  if (!trial.is_centred(products, kMostShare)) return false;
  trial.add_to(totals, products, threads);
  return true;
}

}  // namespace

void add_pooled_moments(const Rows& rows, const ShiftedSums& totals, int threads) {
  if (may_gain(rows, totals.classes.count) && add_about_one_centre(rows, totals, threads)) return;
  add_moments(rows, std::nullopt, totals, threads);
}

}  // namespace tallfit::cpu
