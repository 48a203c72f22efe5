#include "kernels/cpu/trial_sums.hpp"

#include <algorithm>
#include <random>

#include "kernels/common/class_mean.hpp"
#include "kernels/cpu/passes.hpp"

namespace tallfit::cpu {
namespace {

/// A sample is runs of rows, since a column-major row alone would miss the cache for each value.
constexpr Index kSampleRun = 8;
constexpr Index kSampleRuns = 160;
constexpr Index kSampleRunsPerClass = 12;

}  // namespace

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

TrialSums::TrialSums(const Rows& rows, std::optional<std::span<const Index>> subset,
                     ShiftedSums pass, int threads)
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

std::vector<double> TrialSums::means() const {
  std::vector<double> means = centres_;
  for (std::size_t i = 0; i < means.size(); ++i) means[i] += offsets_[i];
  return means;
}

bool TrialSums::is_centred(std::span<const double> products, double share) const {
  std::vector<double> squares(width_);
  for (Index i = 0; i < std::ssize(sums_); ++i) {
    // Squares that underflow would hide an offset.
    if (sums_[i] != 0) squares[i % width_] += std::max(sums_[i] * offsets_[i], kSmallestScatter);
  }
  for (Index j = 0; j < width_; ++j) {
    // A difference, so that squares that overflow fail.
    if (!(share * products[j * width_ + j] - squares[j] >= 0)) return false;
  }
  return true;
}

void TrialSums::add_to(const ShiftedSums& totals, std::span<const double> products,
                       int threads) const {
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
    for (Index j = i; !products.empty() && j < width_; ++j) line[j] += products[i * width_ + j];
    for (Index at = 0; at < size; at += width_) {
      const double gained = weights_[at / width_] * gaps[at + i];
      const double lost = sums_[at + i];
      for (Index j = i; j < width_; ++j) {
        line[j] += gained * gaps[at + j] - lost * offsets_[at + j];
      }
    }
  }
}

}  // namespace tallfit::cpu
