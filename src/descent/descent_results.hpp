// From the tracks of a run to its result, in the features' own units.
#pragma once

#include <vector>

#include "src/core/backend.hpp"
#include "src/core/call.hpp"
#include "src/descent/columns.hpp"
#include "src/descent/tracks.hpp"
#include "tallfit/descent.hpp"

namespace tallfit {

struct DescentProblem {
  const Call& call;
  Backend& backend;
  const Rows& rows;
  const ColumnSummary& columns;
  const DescentOptions& options;
};

/// The length of a run's cost history so far. It ends before any target diverged.
Index costed_passes(const Tracks& tracks, Index run);

DescentResult result_of(const DescentProblem& problem, const Tracks& tracks, Index run,
                        const DescentRun& settings, std::vector<double> history);

}  // namespace tallfit
