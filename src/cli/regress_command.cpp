// tallfit regress
#include "src/cli/commands.hpp"
#include "src/cli/descent_runs.hpp"
#include "src/cli/output.hpp"
#include "src/cli/text.hpp"
#include "src/cli/training_data.hpp"
#include "tallfit/model_file.hpp"

namespace tallfit::cli {
namespace {

Json report(const RegressionModel& model) {
  // One target gives plain values, and several give a list with an entry for each.
  const auto per_target = [&](const Json& list) { return list.size() == 1 ? list.front() : list; };
  return {{"features", model.feature_names},
          {"targets", model.target_names},
          {"rows", model.rows},
          {"rank", json_of(model.rank)},
          {"condition", json_of(model.condition)},
          {"device", to_string(model.device)},
          {"solver", model.solver == Solver::normal ? "normal" : "gd"},
          {"ridge", model.ridge},
          {"coef", per_target(json_of(model.coef))},
          {"intercept", per_target(model.intercept)},
          {"r2", per_target(model.training.r2)},
          {"cost", per_target(model.training.cost)}};
}

void print_summary(const RegressionModel& model) {
  write_output(fmt::format(
      "Linear regression of {} on {}\n{}, {}{}, on {}\n", quoted_list(model.target_names),
      counted(model.coef.cols(), "feature"), counted(model.rows, "row"),
      model.solver == Solver::normal ? "normal equation" : "gradient descent",
      model.ridge > 0 ? " with ridge " + rounded(model.ridge) : "", to_string(model.device)));

  const Index targets = model.coef.rows();
  const auto row_of = [&](std::string name, const auto& value_of) {
    std::vector<std::string> row{std::move(name)};
    for (Index t = 0; t < targets; ++t) row.push_back(value_of(t));
    return row;
  };
  TextTable table{
      row_of("", [&](Index t) { return targets == 1 ? "coefficient" : model.target_names[t]; })};
  if (model.has_intercept) {
    table.push_back(row_of("(intercept)", [&](Index t) { return rounded(model.intercept[t]); }));
  }
  for (Index j = 0; j < model.coef.cols(); ++j) {
    table.push_back(
        row_of(model.feature_names[j], [&](Index t) { return rounded(model.coef(t, j)); }));
  }
  print_table(table);
  print_table({row_of("R²", [&](Index t) { return rounded(model.training.r2[t]); }),
               row_of("cost J(θ)", [&](Index t) { return rounded(model.training.cost[t]); })});
}

}  // namespace

void run_regress(const FitArguments& arguments, const RegressArguments& regress) {
  Context context(arguments.data.context);
  const TrainingData data(arguments);
  std::optional<DescentRuns> descent;
  RegressionModel model = data.explaining_errors([&] {
    if (regress.by_descent) return descent.emplace(context, data, regress).best().model;
    RegressionOptions options = regress.direct;
    options.weights = data.columns.weights.view;
    return fit_regression(context, data.columns.features.view, data.columns.targets.view, options);
  });
  model.feature_names = data.feature_names;
  model.target_names = data.target_names;
  model.notes = data.notes;

  if (arguments.output) save(model, *arguments.output);
  if (arguments.json) {
    Json json = report(model);
    if (descent) json.update(descent->report());
    print_json(json);
  } else {
    print_summary(model);
    if (descent) descent->print_summary();
  }
  if (descent) descent->warn_if_unconverged();
}

}  // namespace tallfit::cli
