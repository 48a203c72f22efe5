// The float64 moments pass, and its one shortcut. To meet its class's pilot, a column-major row
// must be turned into a vector and back. If the classes overlap, one centre serves them all at the
// cost of a bit or two, and a row is turned only once. A sample says whether to try that, and the
// pass itself whether to keep it.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/cpu/passes.hpp"
#include "kernels/cpu/trial_sums.hpp"

namespace tallfit::cpu {
namespace {

/// Of a column's squares, the share that may come from the gaps between the classes.
constexpr double kMostShareInSample = 1.0 / 2;
constexpr double kMostShare = 3.0 / 4;

/// Past these, the turns are little of the work, or the sample is much of it.
constexpr Index kMostCols = 32;
constexpr Index kFewestRows = Index{1} << 19;

bool may_gain(const Rows& rows, Index classes) {
  return rows.width() <= kMostCols && rows.count() >= kFewestRows &&
         one_pilot_saves_a_turn(rows, classes);
}

double to_eight_bits(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::round(256 * fraction), exponent - 8);
}

/// About the sample's mean, once for each class. It is a pilot plus a short number, so that
/// integers and constants are still summed exactly.
std::vector<double> common_centres(const TrialSums& sample, const double* pilot, Index width) {
  const std::vector<double> means = sample.means();
  const std::span<const double> weights = sample.weights();
  const double total = std::reduce(weights.begin(), weights.end());
  std::vector<double> steps(width);
  for (Index i = 0; i < std::ssize(means); ++i) {
    steps[i % width] += weights[i / width] / total * (means[i] - pilot[i % width]);
  }
  std::vector<double> centres(means.size());
  for (Index i = 0; i < std::ssize(means); ++i) {
    centres[i] = pilot[i % width] + to_eight_bits(steps[i % width]);
  }
  return centres;
}

/// Whether in no column the gaps from the centres make up too much of the sample's squares.
bool classes_overlap(const TrialSums& sample, const ShiftedSums& pass,
                     std::span<const double> centres, Index width) {
  const std::vector<double> means = sample.means();
  for (Index j = 0; j < width; ++j) {
    double between = 0;
    double within = pass.products[j * width + j];
    for (Index i = j; i < std::ssize(means); i += width) {
      const double weight = sample.weights()[i / width];
      between += weight * std::pow(means[i] - centres[i], 2);
      within -= weight * std::pow(means[i] - pass.pilots[i], 2);
    }
    if (!(between <= kMostShareInSample * (between + within))) return false;
  }
  return true;
}

/// Returns false, having added nothing, if the classes lie too far apart.
bool add_about_one_centre(const Rows& rows, const ShiftedSums& totals, int threads) {
  const Index width = rows.width();
  std::vector<double> products(width * width);
  ShiftedSums pass{.classes = totals.classes, .pilots = totals.pilots, .products = products.data()};
  const TrialSums sample(rows, sample_rows(rows.count(), totals.classes.count).value(), pass,
                         threads);
  const std::vector<double> centres = common_centres(sample, totals.pilots, width);
  if (!classes_overlap(sample, pass, centres, width)) return false;

  pass.pilots = centres.data();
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
