#include "src/cli/descent_runs.hpp"

#include <algorithm>
#include <cstdio>
#include <variant>

#include "src/cli/text.hpp"
#include "tallfit/model_file.hpp"

namespace tallfit::cli {
namespace {

Matrix read_start(const std::string& text, const TrainingData& data, bool intercept) {
  const Index features = std::ssize(data.feature_names());
  const Index targets = std::ssize(data.target_names());
  if (const auto numbers = parse_numbers(text)) {
    const Index each = features + (intercept ? 1 : 0);
    if (std::ssize(*numbers) != targets * each) {
      refuse("--start has {}, but needs {}: {}a coefficient for each feature{}",
             counted(std::ssize(*numbers), "number"), targets * each,
             intercept ? "the intercept and then " : "",
             targets > 1 ? ", for each target in turn" : "");
    }
    Matrix start(targets, features + 1);
    for (Index t = 0; t < targets; ++t) {
      std::copy_n(numbers->begin() + t * each, each, start.row(t).end() - each);
    }
    return start;
  }
  const Model saved = load_model(text);
  const auto* const model = std::get_if<RegressionModel>(&saved);
  if (model == nullptr) refuse("--start needs a regression, but {} is not one", text);
  const auto require_same = [&](const auto& saved_names, const auto& names, const char* what) {
    if (saved_names.empty() || saved_names == names) return;
    refuse("--start {} needs the same {} in the same order: {}", text, what,
           quoted_list(saved_names));
  };
  require_same(model->feature_names, data.feature_names(), "features");
  require_same(model->target_names, data.target_names(), "targets");
  return parameters_of(*model);
}

const char* name_of(StopReason stop) {
  switch (stop) {
    case StopReason::converged:
      return "converged";
    case StopReason::step_limit:
      return "step_limit";
    case StopReason::diverged:
      return "diverged";
    default:
      return "stopped";
  }
}

}  // namespace

DescentRuns::DescentRuns(Context& context, const TrainingData& data, const TrainingRows& rows,
                         const RegressArguments& arguments)
    : step_name_(arguments.descent.batch_size < rows.x.rows && arguments.descent.batch_size
                     ? "epoch"
                     : "step"),
      takes_all_steps_(arguments.descent.tol == 0),
      standardizes_(arguments.descent.standardize) {
  DescentOptions options = arguments.descent;
  options.intercept = arguments.intercept;
  options.weights = rows.weights;
  const Matrix start =
      arguments.start ? read_start(*arguments.start, data, options.intercept) : Matrix();
  for (const auto& rate : arguments.rates) runs_.push_back({rate, arguments.ridges.front(), start});

  const MatrixView& x = rows.x;
  const MatrixView& y = rows.targets;
  results_ = runs_.size() == 1 ? std::vector{fit_descent(context, x, y, runs_.front(), options)}
                               : sweep_descent(context, x, y, runs_, options);
  const auto rank = [](const DescentResult& result) {
    return std::pair(result.stop == StopReason::diverged, result.cost_history.back());
  };
  best_ = std::ranges::min_element(results_, {}, rank) - results_.begin();
  if (const auto stable_rate = best().stable_rate) {
    refuse("every run diverged; the largest stable rate is about {:.2g}", *stable_rate);
  }
}

Json DescentRuns::report_of(std::size_t run) const {
  const DescentResult& result = results_[run];
  const auto rate = runs_[run].learning_rate;
  Json json{{"learning_rate", rate ? Json(*rate) : Json("auto")},
            {"stop", name_of(result.stop)},
            {"converged", result.stop == StopReason::converged},
            {"steps", result.steps},
            {"gradient_norm", result.gradient_norm},
            {"cost_history", result.cost_history}};
  if (result.stable_rate) json["stable_rate"] = *result.stable_rate;
  return json;
}

Json DescentRuns::report() const {
  Json json = report_of(best_);
  for (std::size_t run = 0; runs_.size() > 1 && run < runs_.size(); ++run) {
    json["runs"].push_back(report_of(run));
  }
  return json;
}

void DescentRuns::print_summary() const {
  TextTable table{{"learning rate", "stop", fmt::format("{}s", step_name_), "first cost",
                   "last cost", "gradient norm"}};
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    const DescentResult& result = results_[run];
    const auto rate = runs_[run].learning_rate;
    const bool diverged = result.stop == StopReason::diverged;
    table.push_back({(rate ? rounded(*rate) : "auto") +
                         (runs_.size() > 1 && run == best_ ? " (shown above)" : ""),
                     result.stop == StopReason::step_limit ? "limit" : name_of(result.stop),
                     std::to_string(result.steps), rounded(result.cost_history.front()),
                     diverged ? "" : rounded(result.cost_history.back()),
                     diverged ? "" : fmt::format("{:.2g}", result.gradient_norm)});
  }
  print_table(table);
  if (runs_.front().ridge > 0) write_output("  J is the cost and the ridge term together.\n");
}

void DescentRuns::warn_if_unconverged() const {
  if (best().stop != StopReason::step_limit || takes_all_steps_) return;
  fmt::print(stderr, "tallfit: the descent did not converge in {}; raise --max-iter{}{}\n",
             counted(best().steps, step_name_),
             runs_[best_].learning_rate ? ", or leave --learning-rate at auto" : "",
             standardizes_ ? "" : ", or drop --no-standardize");
}

}  // namespace tallfit::cli
