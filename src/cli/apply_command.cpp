// tallfit predict and tallfit transform
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <numeric>
#include <variant>

#include "src/cli/commands.hpp"
#include "src/cli/output.hpp"
#include "src/cli/text.hpp"
#include "src/cli/training_data.hpp"
#include "tallfit/model_file.hpp"

namespace tallfit::cli {
namespace {

constexpr Index kValuesPerChunk = Index{1} << 20;

/// Finds the model's features in the file: by name if both have names, and otherwise by position,
/// among either the features alone or all the columns of the fitted file.
template <class Fitted>
std::vector<Index> match_features(const Table& table, const Fitted& model, Index features) {
  const auto note = [&](const char* key) {
    return model.notes.contains(key) ? model.notes.at(key) : std::string();
  };
  std::vector<Index> cols;
  if (table.has_own_names() && !model.feature_names.empty() && note(kNamedNote) != "false") {
    for (const std::string& name : model.feature_names) {
      const auto col = table.find_name(name);
      if (!col) {
        refuse("{} has no column {}, which the model needs", table.file_name(), in_quotes(name));
      }
      cols.push_back(*col);
    }
    return cols;
  }

  if (table.width() == features) {
    cols.resize(features);
    std::iota(cols.begin(), cols.end(), 0);
    return cols;
  }
  const Json fitted = Json::parse(note(kColumnsNote), nullptr, false);
  if (fitted.is_array() && std::ssize(fitted) == table.width()) {
    for (Index col = 0; col < table.width() && cols.size() < model.feature_names.size(); ++col) {
      if (fitted[col] == model.feature_names[cols.size()]) cols.push_back(col);
    }
  }
  if (std::ssize(cols) != features) {
    refuse("{} has {}, but the model was fitted to {}{}", table.file_name(),
           counted(table.width(), "column"), counted(features, "feature"),
           fitted.is_array() && std::ssize(fitted) != features
               ? fmt::format(", in a file of {} columns", fitted.size())
               : "");
  }
  return cols;
}

/// What to write for each row: a class, or numbers, or both.
struct Results {
  std::vector<std::string> header;
  std::vector<std::string> class_cells = {};
  std::function<void(MatrixView x, std::span<std::int64_t> class_indices)> classify = {};
  std::function<void(MatrixView x, OutputView out)> compute = {};
};

std::string format_rows(const Results& results, const MatrixView& x) {
  std::vector<std::int64_t> class_indices(results.classify ? x.rows : 0);
  Matrix numbers(x.rows, std::ssize(results.header) - (results.classify ? 1 : 0));
  if (results.classify) results.classify(x, class_indices);
  if (results.compute) results.compute(x, row_major(numbers.data(), x.rows, numbers.cols()));

  std::string text;
  for (Index row = 0; row < x.rows; ++row) {
    if (results.classify) text += results.class_cells[class_indices[row]] + ',';
    for (const double value : numbers.row(row)) {
      fmt::format_to(std::back_inserter(text), "{},", value);
    }
    text.back() = '\n';
  }
  return text;
}

template <class Fitted>
void write_results(const DataArguments& data, const Fitted& model, Index feature_count,
                   const Results& results) {
  const auto table = open_table(data.path, data.header);
  const std::vector<Index> features = match_features(*table, model, feature_count);
  const Values values = table->read({.features = features}).features;

  std::string header;
  for (const std::string& name : results.header) header += csv_cell(name) + ',';
  header.back() = '\n';
  const Index chunk_rows = std::max<Index>(1, kValuesPerChunk / std::ssize(results.header));
  for (Index first = 0; first < values.view.rows; first += chunk_rows) {
    const Index count = std::min(chunk_rows, values.view.rows - first);
    try {
      const std::string rows = format_rows(results, values.view.row_range(first, count));
      write_output(first == 0 ? header + rows : rows);
    } catch (const InvalidValue& error) {
      refuse("{}, row {}, column {}: the value is NaN or infinite", data.path, first + error.row(),
             table->names()[features[error.column()]]);
    }
  }
}

constexpr std::array kStems{"prediction", "lower", "upper"};

void predict_with_intervals(Context& context, const RegressionModel& model,
                            const ApplyArguments& arguments, MatrixView x, OutputView out) {
  const Index targets = model.coef.rows();
  const auto ends = predict_interval(context, model, x, arguments.interval.value(), arguments.level)
                        .download<double>();
  Matrix predictions(x.rows, targets);
  predict(context, model, x, row_major(predictions.data(), x.rows, targets));
  auto* const cells = static_cast<double*>(out.data);
  for (Index i = 0; i < x.rows * targets; ++i) {
    cells[3 * i] = predictions.values()[i];
    std::copy_n(&ends[2 * i], 2, &cells[3 * i + 1]);
  }
}

void predict_with(Context& /*context*/, const PcaModel& /*model*/,
                  const ApplyArguments& arguments) {
  refuse("{} is a PCA, which predicts nothing; use `tallfit transform`", arguments.model);
}

void predict_with(Context& context, const RegressionModel& model, const ApplyArguments& arguments) {
  if (arguments.probabilities) {
    refuse("--proba needs an LDA, but {} is a regression", arguments.model);
  }
  Results results{.header = {}, .compute = [&](MatrixView x, OutputView out) {
                    predict(context, model, x, out);
                  }};
  for (Index t = 0; t < model.coef.rows(); ++t) {
    const std::string name = model.target_names.empty() ? std::to_string(t) : model.target_names[t];
    for (const char* const stem : std::span(kStems).first(arguments.interval ? 3 : 1)) {
      results.header.push_back(model.coef.rows() == 1 ? stem : fmt::format("{}_{}", stem, name));
    }
  }
  if (arguments.interval) {
    results.compute = [&](MatrixView x, OutputView out) {
      predict_with_intervals(context, model, arguments, x, out);
    };
  }
  write_results(arguments.data, model, model.coef.cols(), results);
}

void predict_with(Context& context, LdaModel& model, const ApplyArguments& arguments) {
  if (arguments.interval) {
    refuse("--interval needs a regression, but {} is an LDA", arguments.model);
  }
  Results results{.header = {"prediction"}};
  for (std::size_t k = 0; k < model.classes.size(); ++k) {
    const std::string name =
        model.class_names.empty() ? std::to_string(model.classes[k]) : model.class_names[k];
    results.class_cells.push_back(csv_cell(name));
    if (arguments.probabilities) results.header.push_back(name);
  }
  std::iota(model.classes.begin(), model.classes.end(), 0);  // Predictions now index the names.
  results.classify = [&](MatrixView x, std::span<std::int64_t> class_indices) {
    predict(context, model, x, column(class_indices));
  };
  if (arguments.probabilities) {
    results.compute = [&](MatrixView x, OutputView out) { predict_proba(context, model, x, out); };
  }
  write_results(arguments.data, model, model.coef.cols(), results);
}

template <class Fitted>
void transform_with(Context& context, const Fitted& model, const DataArguments& data,
                    const char* prefix, Index features, Index directions) {
  Results results{.header = {}, .compute = [&](MatrixView x, OutputView out) {
                    transform(context, model, x, out);
                  }};
  for (Index i = 1; i <= directions; ++i) results.header.push_back(fmt::format("{}{}", prefix, i));
  write_results(data, model, features, results);
}

}  // namespace

void run_predict(const ApplyArguments& arguments) {
  Context context(arguments.data.context);
  Model model = load_model(arguments.model);
  std::visit([&](auto& fitted) { predict_with(context, fitted, arguments); }, model);
}

void run_transform(const ApplyArguments& arguments) {
  Context context(arguments.data.context);
  const Model model = load_model(arguments.model);
  if (const auto* const pca = std::get_if<PcaModel>(&model)) {
    transform_with(context, *pca, arguments.data, "PC", pca->components.cols(),
                   pca->components.rows());
  } else if (const auto* const lda = std::get_if<LdaModel>(&model)) {
    if (lda->scalings.empty()) {
      refuse("{} has no directions: its class means are equal", arguments.model);
    }
    transform_with(context, *lda, arguments.data, "LD", lda->scalings.rows(), lda->scalings.cols());
  } else {
    refuse("transform needs an LDA or a PCA, but {} is a regression", arguments.model);
  }
}

}  // namespace tallfit::cli
