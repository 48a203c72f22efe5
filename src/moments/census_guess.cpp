#include "src/moments/census_guess.hpp"

#include <algorithm>

namespace tallfit {
namespace {

constexpr Index kGuessRows = Index{1} << 14;
/// Beside more columns, reading the labels twice costs too little to risk a wasted pass.
constexpr Index kMostGuessedCols = 32;

}  // namespace

std::optional<Census> guess_census(const Call& call, Backend& backend, const Rows& rows) {
  if (!backend.checks_labels() || !call.peers().alone() || rows.weighted() ||
      rows.width() > kMostGuessedCols || rows.count() < 16 * kGuessRows) {
    return std::nullopt;
  }
  Census guess = backend.take_census(rows.range(0, kGuessRows));
  // Later rows cannot change a sample that is whole. One that is not hints at rarer classes still.
  const auto is_whole = [](const ClassSample& sample) {
    return sample.label != kNoLabel && std::ranges::max(sample.rows) != kNoRow;
  };
  if (guess.classes.size() < 2 || !std::ranges::all_of(guess.classes, is_whole)) {
    return std::nullopt;
  }
  // Sorted or joined data have new classes at the end, where a wrong guess would cost most.
  const Census end = backend.take_census(rows.range(rows.count() - kGuessRows, kGuessRows));
  if (!std::ranges::includes(guess.classes, end.classes, {}, &ClassSample::label,
                             &ClassSample::label)) {
    return std::nullopt;
  }
  guess.rows = rows.count();
  return guess;
}

}  // namespace tallfit
