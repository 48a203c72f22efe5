#include "src/bench/fits.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "tallfit/descent.hpp"
#include "tallfit/lda.hpp"
#include "tallfit/pca.hpp"

namespace tallfit::bench {
namespace {

/// The targets, the labels, or nothing.
MatrixView read_beside_x(Fit fit, const Workload& work) {
  if (fit == Fit::pca) return {};
  return fit == Fit::lda ? work.labels : work.y;
}

/// Of a regression or an LDA.
template <class Model>
Answer answer_of(const Model& model) {
  return {{model.coef.values().begin(), model.coef.values().end()},
          {model.arithmetic, model.coef.rows(), model.rank, model.condition}};
}

Answer answer_of(const PcaModel& model) {
  return {model.explained_variance, {model.arithmetic, model.components.rows()}};
}

Answer answer_of(const DescentResult& result) {
  Answer answer = answer_of(result.model);
  answer.diagnostics.converged = result.stop == StopReason::converged;
  return answer;
}

RegressionOptions regression_options(Fit fit, Precision precision) {
  return {.ridge = fit == Fit::ridge ? 1.0 : 0.0, .precision = precision};
}

Answer fit_whole(Fit fit, Precision precision, Context& context, const MatrixView& x,
                 const MatrixView& beside) {
  switch (fit) {
    case Fit::descent:
      return answer_of(fit_descent(context, x, beside));
    case Fit::lda:
      return answer_of(fit_lda(context, x, beside, {.precision = precision}));
    case Fit::pca:
      return answer_of(fit_pca(context, x, {.precision = precision}));
    default:
      return answer_of(fit_regression(context, x, beside, regression_options(fit, precision)));
  }
}

Answer fit_streamed(Fit fit, const FitSettings& settings, Context& context, const Workload& work,
                    Index rows) {
  MomentsOptions options{.precision = settings.precision};
  if (fit == Fit::lda) {
    // An update of device rows would otherwise wait to learn the classes.
    options.classes.resize(work.shape().classes);
    std::iota(options.classes.begin(), options.classes.end(), 0);
  }
  Moments moments(std::move(options));
  const MatrixView beside = read_beside_x(fit, work);
  for (Index first = 0; first < rows; first += *settings.batch_rows) {
    const Index count = std::min(*settings.batch_rows, rows - first);
    Companions with;
    if (fit != Fit::pca) {
      (fit == Fit::lda ? with.labels : with.targets) = beside.row_range(first, count);
    }
    moments.update(context, work.x.row_range(first, count), with);
  }
  if (fit == Fit::lda) return answer_of(fit_lda(context, moments));
  if (fit == Fit::pca) return answer_of(fit_pca(context, moments));
  return answer_of(fit_regression(context, moments, regression_options(fit, settings.precision)));
}

}  // namespace

std::string_view name_of(Fit fit) {
  return std::array{"regression", "descent", "lda", "ridge", "pca"}[static_cast<int>(fit)];
}

Answer run_fit(Fit fit, const FitSettings& settings, Context& context, const Workload& work,
               Index rows) {
  if (settings.batch_rows) return fit_streamed(fit, settings, context, work, rows);
  return fit_whole(fit, settings.precision, context, work.x.row_range(0, rows),
                   read_beside_x(fit, work).row_range(0, rows));
}

Cost cost_of(Fit fit, const Workload& work) { return fit_cost(work.x, read_beside_x(fit, work)); }

}  // namespace tallfit::bench
