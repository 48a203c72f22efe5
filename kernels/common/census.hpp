// The census: what the labels and weights alone tell, before X is read.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "kernels/common/packing.hpp"
#include "tallfit/error.hpp"

namespace tallfit {

inline constexpr Index kMaxClasses = Index{1} << 20;

/// All ones, so that filling memory with 0xFF bytes means "no row", and any row is less.
inline constexpr std::uint64_t kNoRow = ~std::uint64_t{0};

/// A few rows of one class: its first of positive weight in each stratum. Taking minima makes the
/// sample the same in whatever order threads visit the rows.
struct ClassSample {
  static constexpr int kStrata = 8;

  /// A Fibonacci hash, so that sorted and periodic labels still reach every stratum.
  static constexpr int stratum_of(Index row) {
    return static_cast<int>(static_cast<std::uint64_t>(row) * 0x9E3779B97F4A7C15U >> 61);
  }

  /// For rows with neither labels nor weights, where there is nothing to look at.
  static constexpr ClassSample evenly_from(Index count) {
    ClassSample sample;
    for (Index i = 0; i < kStrata; ++i) sample.rows[i] = count * (2 * i + 1) / (Index{2} * kStrata);
    return sample;
  }

  constexpr Index first_row() const { return static_cast<Index>(std::ranges::min(rows)); }

  std::int64_t label = 0;
  std::uint64_t rows[kStrata] = {kNoRow, kNoRow, kNoRow, kNoRow, kNoRow, kNoRow, kNoRow, kNoRow};
};

struct Census {
  /// Those with some weight, sorted by label. The count may stop once it is past kMaxClasses.
  std::vector<ClassSample> classes;
  Index rows = 0;  ///< Those of positive weight.
  std::optional<Index> bad_weight =
      {};  ///< The first row whose weight is negative, NaN or infinite.

  /// Takes in the census of rows that come after these, and that it numbers from `first_row`.
  void append(Census later, Index first_row = 0);
};

/// A pass has met a label that its census lacks. Unless that was a guess, the labels have changed.
class UnknownLabel : public InvalidInput {
 public:
  UnknownLabel() : InvalidInput("the labels changed while they were being read") {}
};

constexpr bool is_valid_weight(double weight) {
  return weight >= 0 && weight <= std::numeric_limits<double>::max();
}

/// The pilot of one column: the median of the sample. It shrugs off an outlier, and being one of
/// the data it is exact for a constant column and keeps differences of nearby values exact.
TALLFIT_HOST_DEVICE inline double pilot_of(const MatrixView& view, const ClassSample& sample,
                                           Index col) {
  double values[ClassSample::kStrata];
  int count = 0;
  for (int i = 0; i < ClassSample::kStrata; ++i) {
    const bool present = sample.rows[i] != kNoRow;
    values[i] =
        present ? load_any<double>(view, static_cast<Index>(sample.rows[i]), col) : HUGE_VAL;
    count += present ? 1 : 0;
  }
  // Ranking instead of sorting keeps every index constant, and so the values in registers.
  double median = -HUGE_VAL;
  for (const double candidate : values) {
    int smaller = 0;
    for (const double other : values) smaller += other < candidate ? 1 : 0;
    if (2 * smaller < count && candidate > median) median = candidate;
  }
  return median;
}

}  // namespace tallfit
