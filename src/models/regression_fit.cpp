// The normal equation, from the moments of [X Y].
//
// With an intercept:   (S_xx + λI) θ = S_xy,  θ₀ = ȳ − x̄ · θ
// Without one:         the same with the products about 0, S + N m mᵀ
#include <cmath>
#include <utility>

#include "src/core/backends.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/models/residuals.hpp"
#include "src/models/whitener.hpp"
#include "src/moments/measure.hpp"
#include "tallfit/regression.hpp"

namespace tallfit {
namespace {

/// The residual sum is taken from the moments only if that leaves it ten digits.
constexpr double kResidualTolerance = 1e-10;

/// Rows [top, top + rows) of the products of [X Y] with the n features.
Matrix products_with_features(const MomentsData& moments, Index top, Index rows, Index n,
                              bool intercept) {
  Matrix products = block_of(moments.scatter, top, 0, rows, n);
  if (intercept) return products;
  for (Index i = 0; i < rows; ++i) {
    const double weighted_mean = moments.weights[0] * moments.mean(0, top + i);
    for (Index j = 0; j < n; ++j) products(i, j) += weighted_mean * moments.mean(0, j);
  }
  return products;
}

/// Factors XᵀX + λI, and sets the model's rank and condition.
Whitener factor_system(const Call& call, Backend& backend, const Rows& rows,
                       const MomentsData& moments, RegressionModel& model) {
  const Index n = rows.x.cols;
  std::vector<double> uncentred(n);
  for (Index j = 0; j < n; ++j) uncentred[j] = moments.uncentred_square(j);

  const auto factor = [&](double ridge) {
    Matrix system = products_with_features(moments, 0, n, n, model.has_intercept);
    for (Index j = 0; j < n; ++j) system(j, j) += ridge;
    if (!all_finite(system.values())) {
      throw NumericalError(call.message("XᵀX overflows; rescale the features"));
    }
    return Whitener(backend, std::move(system));
  };
  Whitener whitener = factor(0);
  whitener.judge_rank(uncentred, rows.x.type);
  if (!whitener.flaw()) model.rank = n;
  if (model.ridge > 0) whitener = factor(model.ridge);

  if (const auto& flaw = whitener.flaw()) {
    throw NumericalError(call.message("XᵀX {}. Leave it out, or {} ridge",
                                      describe(*flaw, whitener.condition(), false),
                                      model.ridge > 0 ? "raise the" : "add a"),
                         flaw->column);
  }
  model.condition = whitener.condition();
  return whitener;
}

/// ‖Xθ − y‖² of each target. `explained` is θ · Xᵀy.
std::vector<double> residual_squares(const Call& call, Backend& backend, const Rows& rows,
                                     const MomentsData& moments, const RegressionModel& model,
                                     std::span<const double> explained) {
  const Index n = rows.x.cols;
  std::vector<double> squares;
  bool cancels = false;
  for (Index t = 0; t < rows.y.cols; ++t) {
    const auto theta = model.coef.row(t);
    const double total = total_squares(moments, n + t, model.has_intercept);
    squares.push_back(total - explained[t] - model.ridge * dot(theta, theta));
    double terms = total;
    for (Index j = 0; j < n; ++j) {
      terms += square(theta[j]) * total_squares(moments, j, model.has_intercept);
    }
    cancels |= !(squares.back() * kResidualTolerance >= kRoundoff * terms);
  }
  if (!cancels) return squares;

  // The fit is so nearly exact that only the rows can tell what is left.
  std::vector<double> centre(n);
  std::vector<double> bias(rows.y.cols);
  if (model.has_intercept) {
    const auto pilots = moments.pilots.row(0);
    const auto offsets = moments.offsets.row(0);
    centre.assign(pilots.begin(), pilots.begin() + n);
    for (Index t = 0; t < rows.y.cols; ++t) {
      bias[t] = pilots[n + t] + (offsets[n + t] - dot(model.coef.row(t), offsets));
    }
  }
  return sum_squared_residuals(call, backend, rows, {centre, model.coef, bias});
}

}  // namespace

RegressionModel fit_regression(Context& context, MatrixView x, MatrixView y,
                               const RegressionOptions& options) {
  const Call call("fit_regression");
  const Rows rows = call.checked_rows({x, y, options.weights});
  call.require(rows.y.cols > 0, "y is missing");
  call.check_ridge(options.ridge);
  Backend& backend = context.backends().choose(call, rows, moments_flops_per_row(rows));
  const Index n = rows.x.cols;
  const Index targets = rows.y.cols;

  const Census census = checked_census(call, backend, rows);
  if (const Index unknowns = n + (options.intercept ? 1 : 0);
      options.ridge == 0 && census.rows < unknowns) {
    throw NumericalError(call.message(
        "XᵀX is singular: {} rows cannot determine {} coefficients. Add rows, or a ridge",
        census.rows, unknowns));
  }
  const MomentsData moments = measure_moments(call, backend, rows, census);

  RegressionModel model;
  model.has_intercept = options.intercept;
  model.ridge = options.ridge;
  model.rows = moments.rows;
  model.device = backend.device();
  const Whitener whitener = factor_system(call, backend, rows, moments, model);

  model.coef = products_with_features(moments, n, targets, n, options.intercept);
  whitener.whiten(model.coef);
  std::vector<double> explained(targets);
  for (Index t = 0; t < targets; ++t) explained[t] = dot(model.coef.row(t), model.coef.row(t));
  whitener.unwhiten(model.coef);

  model.intercept.resize(targets);
  for (Index t = 0; options.intercept && t < targets; ++t) {
    const auto theta = model.coef.row(t);
    model.intercept[t] = (moments.pilots(0, n + t) - dot(theta, moments.pilots.row(0))) +
                         (moments.offsets(0, n + t) - dot(theta, moments.offsets.row(0)));
  }
  if (!all_finite(model.coef.values()) || !all_finite(model.intercept)) {
    throw NumericalError(call.message("the coefficients overflow; rescale the data"));
  }

  model.training = score_from(
      moments, residual_squares(call, backend, rows, moments, model, explained), options.intercept);
  return model;
}

}  // namespace tallfit
