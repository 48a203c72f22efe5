// Beside a few columns, reading the labels for the census and again for the moments is up to a
// fifth of a fit. So a fit may start from a guess, which the moments pass checks.
#pragma once

#include <optional>

#include "src/moments/measure.hpp"

namespace tallfit {

/// A census from the first and last rows alone, where that saves much and looks safe. It is the
/// true one if the moments pass accepts it.
std::optional<Census> guess_census(const Call& call, Backend& backend, const Rows& rows);

/// Returns `fit(census)`, which must measure the moments before it changes anything. `check` throws
/// InvalidInput for a census that does not suit the fit.
template <class Check, class Fit>
auto fit_with_census(const Call& call, Backend& backend, const Rows& rows, Check check, Fit fit) {
  std::optional<Census> census = guess_census(call, backend, rows);
  try {
    if (census) check(*census);
  } catch (const InvalidInput&) {
    census.reset();
  }
  try {
    if (census) return fit(*census);
  } catch (const UnknownLabel&) {
    census.reset();
  }
  census = checked_census(call, backend, rows);
  check(*census);
  return fit(*census);
}

}  // namespace tallfit
