// tallfit lda
#include "src/cli/commands.hpp"
#include "src/cli/output.hpp"
#include "src/cli/text.hpp"
#include "src/cli/training_data.hpp"
#include "tallfit/model_file.hpp"

namespace tallfit::cli {
namespace {

/// More would not fit across a terminal.
constexpr Index kMostDirectionsShown = 6;

Json report(const LdaModel& model) {
  Json json{{"features", model.feature_names},
            {"rows", model.rows},
            {"rank", model.rank},
            {"condition", model.condition},
            {"device", to_string(model.device)},
            {"classes", model.class_names},
            {"class_weights", model.class_weights},
            {"priors", model.priors},
            {"means", json_of(model.means)},
            {"scalings", json_of(model.scalings)},
            {"explained_variance_ratio", model.explained_variance_ratio},
            {"fisher_ratios", model.fisher_ratios},
            {"within_scatter", json_of(model.within_scatter)},
            {"between_scatter", json_of(model.between_scatter)}};
  for (const Matrix& scatter : model.class_scatters) {
    json["class_scatters"].push_back(json_of(scatter));
  }
  if (model.two_class) {
    json["two_class_direction"] = model.two_class->direction;
    json["two_class_ratio"] = model.two_class->ratio;
  }
  return json;
}

void print_directions(const LdaModel& model) {
  const Index shown = std::min(model.scalings.cols(), kMostDirectionsShown);
  const auto row_of = [&](std::string name, const auto& value_of) {
    std::vector<std::string> row{std::move(name)};
    for (Index i = 0; i < shown; ++i) row.push_back(value_of(i));
    return row;
  };
  const auto direction_name = [](Index i) { return fmt::format("LD{}", i + 1); };

  print_table({row_of("", direction_name),
               row_of("Fisher's ratio", [&](Index i) { return rounded(model.fisher_ratios[i]); }),
               row_of("share of separation", [&](Index i) {
                 return fmt::format("{:.2f}%", 100 * model.explained_variance_ratio[i]);
               })});
  TextTable table{row_of("feature", direction_name)};
  for (Index j = 0; j < model.scalings.rows(); ++j) {
    table.push_back(
        row_of(model.feature_names[j], [&](Index i) { return rounded(model.scalings(j, i)); }));
  }
  print_table(table);
  if (shown < model.scalings.cols()) {
    write_output(fmt::format("\n  --json gives all {} directions\n", model.scalings.cols()));
  }
}

void print_summary(const LdaModel& model, const std::string& label_name, bool weighted) {
  write_output(fmt::format("Linear discriminant analysis of {} on {}\n{} in {}, on {}\n",
                           in_quotes(label_name), counted(model.means.cols(), "feature"),
                           counted(model.rows, "row"), counted(model.means.rows(), "class"),
                           to_string(model.device)));
  TextTable classes{{"class", weighted ? "weight" : "rows", "prior"}};
  for (std::size_t k = 0; k < model.classes.size(); ++k) {
    classes.push_back({model.class_names[k], fmt::format("{:.12g}", model.class_weights[k]),
                       fmt::format("{:.4f}", model.priors[k])});
  }
  print_table(classes);
  if (model.scalings.empty()) {
    write_output("\nThe class means are equal, so no direction separates them.\n");
  } else {
    print_directions(model);
  }
}

}  // namespace

void run_lda(const FitArguments& arguments, LdaOptions options) {
  Context context(arguments.data.context);
  const TrainingData data(arguments);
  const Labels& labels = data.columns.labels;
  options.weights = data.columns.weights.view;
  LdaModel model = data.explaining_errors(
      [&] { return fit_lda(context, data.columns.features.view, column(labels.of_row), options); });
  model.feature_names = data.feature_names;
  model.notes = data.notes;
  for (const std::int64_t label : model.classes) model.class_names.push_back(labels.names[label]);

  if (arguments.output) save(model, *arguments.output);
  if (arguments.json) {
    print_json(report(model));
  } else {
    print_summary(model, data.label_name, arguments.weights.has_value());
  }
}

}  // namespace tallfit::cli
