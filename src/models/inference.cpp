// With σ² = Σ w r² / (rows − rank − intercept) and WᵀW = (XᵀX)⁻¹ for the centred X,
//
//   cov θ₁..ₙ = σ² WᵀW        var h(x) = σ² (1/N + ‖W(x − x̄)‖²),  and θ₀ = h(0)
#include "tallfit/inference.hpp"

#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/common/arithmetic.hpp"
#include "src/algebra/dense.hpp"
#include "src/core/backends.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/core/non_finite.hpp"
#include "src/core/pass.hpp"
#include "src/models/affine.hpp"
#include "src/models/model_shapes.hpp"

namespace tallfit {
namespace {

Index residual_df(const RegressionModel& model) {
  return model.rows - model.rank.value_or(0) - (model.has_intercept ? 1 : 0);
}

/// Empty if the model has a residual variance.
std::string why_no_inference(const RegressionModel& model) {
  if (model.solver == Solver::gradient_descent) {
    return "inference needs a direct solver, not gradient descent";
  }
  if (model.ridge > 0) {
    return "a ridge biases the coefficients, so the usual standard errors do not hold";
  }
  if (!model.uncertainty || !model.rank || model.training.cost.empty()) {
    return "the fit did not ask for inference";
  }
  return residual_df(model) > 0 ? "" : "no degrees of freedom are left";
}

double residual_sd(const RegressionModel& model, Index target) {
  return std::sqrt(2 * model.training.cost[target]) *
         std::sqrt(model.uncertainty->total_weight / static_cast<double>(residual_df(model)));
}

double critical_t(const RegressionModel& model, double level) {
  return quantile(complement(boost::math::students_t(static_cast<double>(residual_df(model))),
                             (1 - level) / 2));
}

/// A row for each of θ₀..ₙ, whose products are their covariances over σ².
Matrix covariance_factor(const RegressionModel& model) {
  const Uncertainty& uncertainty = model.uncertainty.value();
  const Matrix& w = uncertainty.whitener;
  Matrix factor(w.cols() + 1, w.rows() + 1);
  if (model.has_intercept) factor(0, w.rows()) = 1 / std::sqrt(uncertainty.total_weight);
  for (Index i = 0; i < w.rows(); ++i) factor(0, i) = -dot(w.row(i), uncertainty.centre);
  for_each_tiled(w.rows(), w.cols(), [&](Index i, Index j) { factor(j + 1, i) = w(i, j); });
  return factor;
}

void check_request(const Call& call, const RegressionModel& model, Index target, double level) {
  check_shapes(call, model);
  call.require(target >= 0 && target < model.coef.rows(), "there is no target {}; the model has {}",
               target, model.coef.rows());
  call.require(level > 0 && level < 1, "the level must lie between 0 and 1, but is {}", level);
}

void require_inference(const Call& call, const RegressionModel& model) {
  const std::string why = why_no_inference(model);
  call.require(why.empty(), "{}", why);
}

constexpr const char* kExactFit = "the fit is exact";

void test_coefficient(CoefficientSummary& summary, double std_err, double df, double critical) {
  summary.std_err = std_err;
  summary.lower = summary.estimate - critical * std_err;
  summary.upper = summary.estimate + critical * std_err;
  if (const double t = summary.estimate / std_err; std::isfinite(t)) {
    summary.t = t;
    summary.p = 2 * cdf(complement(boost::math::students_t(df), std::abs(t)));
  } else {
    summary.why_absent = kExactFit;
  }
}

void test_model(RegressionSummary& summary, const RegressionModel& model, Index target) {
  const auto df = static_cast<double>(residual_df(model));
  const auto model_df = static_cast<double>(*model.rank);
  // 1 − R² would lose the digits of a close fit.
  const double unexplained = model.training.cost[target] / model.uncertainty->null_costs[target];
  if (std::isfinite(unexplained)) summary.adjusted_r2 = 1 - unexplained * (df + model_df) / df;
  const double f = std::max(0.0, 1 / unexplained - 1) * df / model_df;
  if (model_df == 0) {
    summary.why_absent = "no feature varies";
  } else if (model.training.cost[target] == 0 || !std::isfinite(f)) {
    summary.why_absent = kExactFit;
  } else {
    summary.f_statistic = f;
    summary.f_p = cdf(complement(boost::math::fisher_f(model_df, df), f));
  }
}

}  // namespace

RegressionSummary summarize(const RegressionModel& model, Index target, double level) {
  check_request(Call("summarize"), model, target, level);
  RegressionSummary summary;
  summary.why_absent = why_no_inference(model);
  if (!model.training.r2.empty()) summary.r2 = model.training.r2[target];
  if (model.has_intercept) {
    summary.intercept = {.estimate = model.intercept[target], .why_absent = summary.why_absent};
  }
  for (const double value : model.coef.row(target)) {
    summary.coef.push_back({.estimate = value, .why_absent = summary.why_absent});
  }
  if (model.rank && model.ridge == 0) {
    summary.model_df = model.rank;
    summary.residual_df = std::max<Index>(0, residual_df(model));
  }
  if (!summary.why_absent.empty()) return summary;

  const double sd = residual_sd(model, target);
  const double critical = critical_t(model, level);
  const Matrix factor = covariance_factor(model);
  const auto test = [&](CoefficientSummary& coefficient, Index row) {
    test_coefficient(coefficient, sd * length_of(factor.row(row)),
                     static_cast<double>(residual_df(model)), critical);
  };
  if (summary.intercept) test(*summary.intercept, 0);
  for (Index j = 0; j < model.coef.cols(); ++j) {
    if (std::ranges::binary_search(model.dependent_columns, j)) {
      summary.coef[j].why_absent =
          "the column is constant or depends on others, so the data do not fix its coefficient";
    } else {
      test(summary.coef[j], j + 1);
    }
  }
  summary.residual_sd = sd;
  test_model(summary, model, target);
  return summary;
}

Matrix coefficient_covariance(const RegressionModel& model, Index target) {
  const Call call("coefficient_covariance");
  check_request(call, model, target, 0.5);
  require_inference(call, model);
  Matrix factor = transposed(covariance_factor(model));
  const double sd = residual_sd(model, target);
  for (double& value : factor.values()) value *= sd;
  Matrix covariance = gram(*make_cpu_backend(1), std::move(factor));
  if (!all_finite(covariance.values())) {
    throw NumericalError(call.message("the covariance overflows; rescale the data"));
  }
  for (const Index j : model.dependent_columns) {
    for (Index i = 0; i < covariance.rows(); ++i) {
      covariance(i, j + 1) = covariance(j + 1, i) = std::numeric_limits<double>::quiet_NaN();
    }
  }
  return covariance;
}

Array predict_interval(Context& context, const RegressionModel& model, MatrixView x, Interval kind,
                       double level) {
  const Call call("predict_interval");
  context.backends().choose(call, call.checked_rows({x}), 0);
  Array result(context.backends().of(x.device), DType::float64, x.rows, 2 * model.coef.rows());
  predict_interval(context, model, x, kind, level, result.view());
  return result;
}

Device predict_interval(Context& context, const RegressionModel& model, MatrixView x, Interval kind,
                        double level, OutputView out) {
  const Call call("predict_interval");
  check_request(call, model, 0, level);
  require_inference(call, model);
  const Rows rows = call.checked_rows({x});
  require_features(call, rows, model.coef.cols());
  const Uncertainty& uncertainty = model.uncertainty.value();
  const Index targets = model.coef.rows();
  call.require(out.type == DType::float64, "the output must be float64, not {}",
               to_string(out.type));
  call.check_output(out, rows.x, 2 * targets, false);

  // One affine pass gives the predictions and the whitened rows.
  const Matrix coef = stacked(model.coef, uncertainty.whitener);
  std::vector<double> bias(coef.rows());
  std::vector<double> half_widths(targets);
  for (Index t = 0; t < targets; ++t) {
    bias[t] = model.intercept[t] + dot(model.coef.row(t), uncertainty.centre);
    half_widths[t] = critical_t(model, level) * residual_sd(model, t);
  }
  Backend& backend =
      context.backends().choose(call, rows, 2.0 * static_cast<double>(coef.values().size()), out);
  const ResidentAffine affine(backend, {uncertainty.centre, coef, bias});
  const Resident<double> resident_widths(backend, half_widths);
  const IntervalEnds ends{resident_widths.data(),
                          (model.has_intercept ? 1 / uncertainty.total_weight : 0) +
                              (kind == Interval::prediction ? 1 : 0)};

  const Index chunk_rows = std::min(x.rows, ceil_div(backend.workspace_doubles(), coef.rows()));
  Array workspace(backend, DType::float64, chunk_rows, coef.rows());
  Pass progress(backend, "intervals", x.rows);
  for (Index first = 0; first < x.rows; first += chunk_rows) {
    const Index count = std::min(chunk_rows, x.rows - first);
    const OutputView values = workspace.view().row_range(0, count);
    if (!backend.apply_affine(rows.range(first, count), affine.map(), values)) {
      throw_for_non_finite(call, backend, rows);
    }
    backend.for_each_row({values}, ends, out.row_range(first, count));
    backend.synchronize();
    progress.reached(first + count);
  }
  return backend.device();
}

}  // namespace tallfit
