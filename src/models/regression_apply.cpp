// Predictions and scores of a fitted regression.
#include <vector>

#include "src/core/backends.hpp"
#include "src/models/affine.hpp"
#include "src/models/model_shapes.hpp"
#include "src/models/residuals.hpp"
#include "tallfit/regression.hpp"

namespace tallfit {
namespace {

/// `out` is the caller's array, or nothing.
auto predict_into(Context& context, const RegressionModel& model, const MatrixView& x,
                  const auto&... out) {
  const Call call("predict");
  check_shapes(call, model);
  const std::vector<double> origin(model.coef.cols());
  return apply(call, context, {origin, model.coef, model.intercept}, x, out...);
}

}  // namespace

Array predict(Context& context, const RegressionModel& model, MatrixView x) {
  return predict_into(context, model, x);
}

Device predict(Context& context, const RegressionModel& model, MatrixView x, OutputView out) {
  return predict_into(context, model, x, out);
}

RegressionScore score(Context& context, const RegressionModel& model, MatrixView x, MatrixView y,
                      MatrixView weights) {
  const Call call("score");
  check_shapes(call, model);
  const Rows rows = call.checked_rows({x, y, weights});
  require_features(call, rows, model.coef.cols());
  call.require(rows.y.cols == model.coef.rows(), "y has {} columns but the model has {} targets",
               rows.y.cols, model.coef.rows());
  const double flops_per_row = 2.0 * static_cast<double>(model.coef.values().size());
  Backend& backend = context.backends().choose(call, rows, flops_per_row);

  const MomentsData moments =
      measure_targets(call, backend, rows, checked_census(call, backend, rows));
  const std::vector<double> origin(model.coef.cols());
  return score_from(
      call, moments,
      sum_squared_residuals(call, backend, rows, {origin, model.coef, model.intercept}),
      model.has_intercept);
}

}  // namespace tallfit
