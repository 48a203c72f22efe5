// From rows to their moments: the census, the pilots, the pass and its correction.
#pragma once

#include <optional>

#include "src/core/backend.hpp"
#include "src/core/call.hpp"
#include "src/moments/moments_data.hpp"

namespace tallfit {

/// Counts the rows and classes, and refuses bad weights and labels. There may be no rows.
Census sound_census(const Call& call, Backend& backend, const Rows& rows);
/// The same for a fit, which needs some.
Census checked_census(const Call& call, Backend& backend, const Rows& rows);

/// A census from the first and last rows alone, where that saves much and looks safe. It is the
/// true one if the moments pass accepts it.
std::optional<Census> guess_census(const Call& call, Backend& backend, const Rows& rows);

/// Returns `fit(census)`, for a fit that measures the moments before it changes anything.
template <class Fit>
auto fit_with_census(const Call& call, Backend& backend, const Rows& rows, Fit fit) {
  const std::optional<Census> guess = guess_census(call, backend, rows);
  try {
    if (guess) return fit(*guess);
  } catch (const InvalidInput&) {  // NOLINT(bugprone-empty-catch): it may be the guess's fault.
  }
  return fit(checked_census(call, backend, rows));
}

/// This rank's product type. Either all ranks narrow or none does. `solutions` is as in Workload.
DType product_for(const Call& call, const Backend& backend, const Rows& rows, const Census& census,
                  Precision precision, Index solutions = 1);

/// Class scatters are always float64.
MomentsData measure_moments(const Call& call, Backend& backend, const Rows& rows,
                            const Census& census, bool class_scatters = false,
                            DType product = DType::float64);

}  // namespace tallfit
