#include "src/cli/confusion.hpp"

#include <algorithm>
#include <vector>

#include "kernels/common/arithmetic.hpp"
#include "kernels/common/rows.hpp"

namespace tallfit::cli {

Confusion confusion_of(Context& context, const LdaModel& model, const Columns& columns) {
  constexpr Index kMostClasses = 1000;
  constexpr Index kChunkValues = Index{1} << 20;
  const Index classes = std::ssize(model.classes);
  Confusion result{classes <= kMostClasses ? Matrix(classes, classes) : Matrix()};
  const auto place = [&](std::int64_t label) {
    return std::ranges::lower_bound(model.classes, label) - model.classes.begin();
  };
  const Rows rows{.x = columns.features.view, .weights = columns.weights.view};
  const Index chunk_rows = ceil_div(kChunkValues, rows.x.cols);
  double right = 0;
  double total = 0;
  for (Index first = 0; first < rows.count(); first += chunk_rows) {
    const Rows chunk = rows.range(first, std::min(chunk_rows, rows.count() - first));
    // A row of weight 0 may hold NaN, which predict refuses.
    Matrix cleaned(chunk.weighted() ? chunk.count() : 0, rows.x.cols);
    for (Index i = 0; i < cleaned.rows(); ++i) {
      for (Index j = 0; chunk.weight(i) > 0 && j < cleaned.cols(); ++j) {
        cleaned(i, j) = chunk.value(i, j);
      }
    }
    std::vector<std::int64_t> predicted(chunk.count());
    predict(context, model, chunk.weighted() ? cleaned.view() : chunk.x, column(predicted));
    for (Index i = 0; i < chunk.count(); ++i) {
      const double weight = chunk.weight(i);
      if (weight == 0) continue;
      const std::int64_t label = columns.labels.of_row[first + i];
      total += weight;
      right += label == predicted[i] ? weight : 0;
      if (!result.matrix.empty()) result.matrix(place(label), place(predicted[i])) += weight;
    }
  }
  result.accuracy = right / total;
  return result;
}

}  // namespace tallfit::cli
