// The moments pass with float32 products. The rows are multiplied about centres near their class
// means. So the narrow products carry next to no offset, which would swell their error, and its
// share is added in float64.
//
// The centres come from a sample of the rows. If the pass shows that they were not near enough, it
// is redone about the true means. Where a sample would save little, a first sweep finds those.
#include <algorithm>
#include <random>
#include <vector>

#include "kernels/cpu/passes.hpp"

namespace tallfit::cpu {
namespace {

/// The share of a column's squares that its offsets may make up.
constexpr double kMostOffsetShare = 1.0 / 8;
/// A sample is runs of rows, since a column-major row alone would miss the cache for each value.
constexpr Index kSampleRun = 8;
constexpr Index kSampleRuns = 160;
constexpr Index kSampleRunsPerClass = 12;

/// One run from a random place in each of some equal parts, or nothing if that is many of the rows.
std::optional<std::vector<Index>> sample_rows(Index count, Index classes) {
  const Index runs = kSampleRuns + kSampleRunsPerClass * classes;
  const Index part = count / runs;
  if (part < 4 * kSampleRun) return std::nullopt;
  std::mt19937_64 bits(runs);
  std::vector<Index> rows;
  for (Index run = 0; run < runs; ++run) {
    const Index first = run * part + static_cast<Index>(bits() % (part - kSampleRun));
    for (Index r = 0; r < kSampleRun; ++r) rows.push_back(first + r);
  }
  return rows;
}

/// The classes' weights and sums about some centres.
class ClassSums {
 public:
  /// Adds to `pass.products` too, if that is set.
  ClassSums(const Rows& rows, std::optional<std::span<const Index>> subset, ShiftedSums pass,
            int threads)
      : width_(rows.width()),
        centres_(pass.pilots, pass.pilots + pass.classes.count * width_),
        weights_(pass.classes.count),
        sums_(centres_.size()),
        offsets_(centres_.size()) {
    pass.weights = weights_.data();
    pass.sums = sums_.data();
    add_moments(rows, subset, pass, threads);
    for (Index i = 0; i < std::ssize(sums_); ++i) {
      offsets_[i] = weights_[i / width_] > 0 ? sums_[i] / weights_[i / width_] : 0;
    }
  }

  std::vector<double> means() const {
    std::vector<double> means = centres_;
    for (std::size_t i = 0; i < means.size(); ++i) means[i] += offsets_[i];
    return means;
  }

  bool is_centred(const double* products) const {
    std::vector<double> squares(width_);
    for (Index i = 0; i < std::ssize(sums_); ++i) squares[i % width_] += sums_[i] * offsets_[i];
    for (Index j = 0; j < width_; ++j) {
      if (squares[j] > kMostOffsetShare * products[j * width_ + j]) return false;
    }
    return true;
  }

  /// Adds the weights and sums, and moves products about these centres to the totals' pilots.
  void add_to(const ShiftedSums& totals, int threads) const {
    const Index size = std::ssize(sums_);
    std::vector<double> gaps(size);  // From the pilots to the means.
    for (Index i = 0; i < size; ++i) {
      gaps[i] = (centres_[i] - totals.pilots[i]) + offsets_[i];
      totals.sums[i] += weights_[i / width_] * gaps[i];
    }
    for (Index k = 0; k < std::ssize(weights_); ++k) totals.weights[k] += weights_[k];
#pragma omp parallel for schedule(static, 8) num_threads(threads) if (size > 512)
    for (Index i = 0; i < width_; ++i) {
      double* const line = totals.products + i * width_;
      for (Index at = 0; at < size; at += width_) {
        const double gained = weights_[at / width_] * gaps[at + i];
        const double lost = sums_[at + i];
        for (Index j = i; j < width_; ++j) {
          line[j] += gained * gaps[at + j] - lost * offsets_[at + j];
        }
      }
    }
  }

 private:
  Index width_;
  std::vector<double> centres_;
  std::vector<double> weights_;
  std::vector<double> sums_;
  std::vector<double> offsets_;
};

}  // namespace

void add_narrow_moments(const Rows& rows, const ShiftedSums& totals, int threads) {
  const Index entries = rows.width() * rows.width();
  // A pass that may be thrown away needs products of its own.
  const auto sample =
      entries <= kWorkspaceDoubles ? sample_rows(rows.count(), totals.classes.count) : std::nullopt;
  std::vector<double> centres =
      ClassSums(rows, sample, {.classes = totals.classes, .pilots = totals.pilots}, threads)
          .means();
  const auto multiply_into = [&](double* products) {
    return ClassSums(rows, std::nullopt,
                     {.classes = totals.classes,
                      .pilots = centres.data(),
                      .products = products,
                      .product = totals.product},
                     threads);
  };
  if (sample) {
    std::vector<double> products(entries);
    const ClassSums trial = multiply_into(products.data());
    if (trial.is_centred(products.data())) {
      for (Index i = 0; i < entries; ++i) totals.products[i] += products[i];
      return trial.add_to(totals, threads);
    }
    centres = trial.means();
  }
  multiply_into(totals.products).add_to(totals, threads);
}

}  // namespace tallfit::cpu
