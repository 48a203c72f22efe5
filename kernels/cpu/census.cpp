// The census of labels and weights. Each thread surveys a slice of the rows, and the surveys are
// merged by taking minima.
#include <algorithm>
#include <array>
#include <exception>
#include <unordered_map>
#include <vector>

#include "kernels/cpu/passes.hpp"

namespace tallfit::cpu {
namespace {

constexpr Index kMinSliceRows = Index{1} << 14;

Census survey_slice(const Rows rows, Index first, Index last) {
  // Nearly every row repeats a label and stratum that have been seen, and stops at this filter.
  struct Seen {
    std::int64_t label = 0;
    unsigned strata = 0;
  };
  std::array<Seen, 1024> filter{};

  std::unordered_map<std::int64_t, ClassSample> classes;
  Index positive = 0;
  for (Index row = first; row < last; ++row) {
    const double weight = rows.weight(row);
    if (!is_valid_weight(weight)) return {.classes = {}, .bad_weight = row};
    if (weight == 0) continue;
    ++positive;

    const std::int64_t label = rows.label(row);
    const int stratum = ClassSample::stratum_of(row);
    Seen& seen = filter[static_cast<std::uint64_t>(label) % filter.size()];
    if (seen.label != label) seen = {label, 0};
    if ((seen.strata >> stratum & 1U) != 0) continue;
    seen.strata |= 1U << stratum;

    ClassSample& sample = classes.try_emplace(label, ClassSample{.label = label}).first->second;
    sample.rows[stratum] = std::min(sample.rows[stratum], static_cast<std::uint64_t>(row));
    if (std::ssize(classes) > kMaxClasses) break;
  }

  Census census{.classes = {}, .rows = positive};
  census.classes.reserve(classes.size());
  for (const auto& [label, sample] : classes) census.classes.push_back(sample);
  std::ranges::sort(census.classes, {}, &ClassSample::label);
  return census;
}

}  // namespace

Census take_census(const Rows& rows, int threads) {
  const Index count = rows.count();
  const Index slices = std::clamp<Index>(count / kMinSliceRows, 1, threads);
  std::vector<Census> surveys(slices);
  std::vector<std::exception_ptr> failures(slices);
#pragma omp parallel for schedule(static) num_threads(static_cast<int>(slices))
  for (Index slice = 0; slice < slices; ++slice) {
    try {
      surveys[slice] = survey_slice(rows, count * slice / slices, count * (slice + 1) / slices);
    } catch (...) {
      failures[slice] = std::current_exception();
    }
  }

  Census census;
  for (Index slice = 0; slice < slices; ++slice) {
    if (failures[slice]) std::rethrow_exception(failures[slice]);
    census.append(surveys[slice]);
  }
  return census;
}

}  // namespace tallfit::cpu
