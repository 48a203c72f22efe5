// The census of labels and weights. Each thread surveys a slice of the rows, and the surveys are
// merged by taking minima.
#include <algorithm>
#include <array>
#include <limits>
#include <unordered_map>
#include <vector>

#include "kernels/cpu/first_failure.hpp"
#include "kernels/cpu/known_label.hpp"
#include "kernels/cpu/passes.hpp"

namespace tallfit::cpu {
namespace {

constexpr Index kMinSliceRows = Index{1} << 14;
constexpr Index kChunkRows = 2048;

class Survey {
 public:
  explicit Survey(const Rows& rows) : rows_(rows) {}

  Census of_slice(Index first, Index last) && {
    for (; first < last && !census_.bad_weight && std::ssize(classes_) <= kMaxClasses;
         first += kChunkRows) {
      const Index count = std::min(kChunkRows, last - first);
      count_weights(first, count);
      if (!holds_nothing_new(first, count)) sample(first, count);
    }
    census_.classes.reserve(classes_.size());
    for (const auto& [label, sample] : classes_) census_.classes.push_back(sample);
    std::ranges::sort(census_.classes, {}, &ClassSample::label);
    return std::move(census_);
  }

 private:
  void count_weights(Index first, Index count) {
    if (!rows_.weighted()) {
      census_.rows += count;
      return;
    }
    visit_type(rows_.weights.type, [&]<class T>(T) {
      const T* const weights = static_cast<const T*>(rows_.weights.data);
      const Index stride = rows_.weights.row_stride();
      Index positive = 0;
      for (Index row = first + count - 1; row >= first; --row) {
        const double weight = to_double(weights[row * stride]);
        if (!is_valid_weight(weight)) census_.bad_weight = row;
        positive += weight > 0 ? 1 : 0;
      }
      census_.rows += positive;
    });
  }

  /// The usual case after the first rows: the labels so far are consecutive, each has its whole
  /// sample, and these lie among them. Checking that vectorises.
  bool holds_nothing_new(Index first, Index count) const {
    const auto span = static_cast<std::uint64_t>(highest_) - static_cast<std::uint64_t>(lowest_);
    if (span + 1 != classes_.size() || samples_ != classes_.size() * ClassSample::kStrata) {
      return false;
    }
    if (!rows_.labelled()) return true;
    const auto within = [&]<class T>(const T* labels) {
      const Index stride = rows_.labels.row_stride();
      RangeCheck<T> check(lowest_, highest_);
#pragma GCC unroll 4
      for (Index row = first; row < first + count; ++row) check.take(labels[row * stride]);
      return check.passed();
    };
    return rows_.labels.type == DType::int32
               ? within(static_cast<const std::int32_t*>(rows_.labels.data))
               : within(static_cast<const std::int64_t*>(rows_.labels.data));
  }

  void sample(Index first, Index count) {
    const Rows rows = rows_;
    for (Index row = first; row < first + count; ++row) {
      const std::int64_t label = rows.label(row);
      const int stratum = ClassSample::stratum_of(row);
      Seen& seen = filter_[static_cast<std::uint64_t>(label) % filter_.size()];
      if (seen.label != label) seen = {label, 0};
      if ((seen.strata >> stratum & 1U) != 0 || !(rows.weight(row) > 0)) continue;
      seen.strata |= 1U << stratum;

      ClassSample& sample = classes_.try_emplace(label, ClassSample{.label = label}).first->second;
      if (sample.rows[stratum] != kNoRow) continue;
      sample.rows[stratum] = row;
      ++samples_;
      lowest_ = std::min(lowest_, label);
      highest_ = std::max(highest_, label);
    }
  }

  /// Nearly every row repeats a label and stratum that have been seen, and stops at this filter.
  struct Seen {
    std::int64_t label = 0;
    unsigned strata = 0;
  };

  Rows rows_;
  Census census_;
  std::unordered_map<std::int64_t, ClassSample> classes_;
  std::array<Seen, 1024> filter_{};
  std::size_t samples_ = 0;
  std::int64_t lowest_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t highest_ = std::numeric_limits<std::int64_t>::min();
};

}  // namespace

Census take_census(const Rows& rows, int threads) {
  const Index count = rows.count();
  const Index slices = std::clamp<Index>(count / kMinSliceRows, 1, threads);
  std::vector<Census> surveys(slices);
  FirstFailure failure;
#pragma omp parallel for schedule(static) num_threads(static_cast<int>(slices))
  for (Index slice = 0; slice < slices; ++slice) {
    failure.attempt([&] {
      surveys[slice] = Survey(rows).of_slice(count * slice / slices, count * (slice + 1) / slices);
    });
  }
  failure.rethrow();

  Census census;
  for (Census& survey : surveys) census.append(std::move(survey));
  return census;
}

}  // namespace tallfit::cpu
