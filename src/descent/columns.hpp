// What descent needs to know of the data before it starts: each column's mean and spread.
#pragma once

#include <vector>

#include "src/core/backend.hpp"
#include "src/core/call.hpp"
#include "src/moments/measure.hpp"

namespace tallfit {

struct ColumnSummary {
  std::vector<double> means;      ///< Of the features.
  std::vector<double> variances;  ///< The same.
  MomentsData targets;            ///< Its last t columns are the targets.

  Index target_count = 0;

  Index target_column(Index target) const { return targets.scatter.cols() - target_count + target; }
};

/// From the moments of [X Y].
ColumnSummary summarize_columns(MomentsData moments, Index features);

/// From one read of the rows, at a cost of order mn however wide they are.
ColumnSummary summarize_columns(const Call& call, Backend& backend, const Rows& rows,
                                const Census& census);

}  // namespace tallfit
