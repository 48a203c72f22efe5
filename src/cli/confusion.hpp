// How an LDA classifies its own training rows.
#pragma once

#include "src/cli/table.hpp"
#include "tallfit/lda.hpp"

namespace tallfit::cli {

struct Confusion {
  /// The weight of each true class (a row) that went to each predicted one. Empty past 1,000
  /// classes.
  Matrix matrix;
  double accuracy = 0;
};

Confusion confusion_of(Context& context, const LdaModel& model, const Columns& columns);

}  // namespace tallfit::cli
