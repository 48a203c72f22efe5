// tallfit predict and tallfit transform
#include <fmt/format.h>

#include <algorithm>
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
std::vector<Index> match_features(const Table& table, const Fitted& model) {
  const Index features = model.coef.cols();
  const auto note = [&](const char* key) {
    return model.notes.contains(key) ? model.notes.at(key) : std::string();
  };
  std::vector<Index> cols;
  if (table.has_own_names() && !model.feature_names.empty() && note(kNamedNote) != "false") {
    for (const std::string& name : model.feature_names) {
      const auto col = table.find_name(name);
      if (!col)
        refuse("{} has no column {}, which the model needs", table.file_name(), in_quotes(name));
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
    refuse("{} has {}, but the model was fitted to {}", table.file_name(),
           counted(table.width(), "column"), counted(features, "feature"));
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
    for (const double value : numbers.row(row))
      fmt::format_to(std::back_inserter(text), "{},", value);
    text.back() = '\n';
  }
  return text;
}

template <class Fitted>
void write_results(const DataArguments& data, const Fitted& model, const Results& results) {
  const auto table = open_table(data.path, data.header);
  const std::vector<Index> features = match_features(*table, model);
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

void predict_with(Context& context, const RegressionModel& model, const ApplyArguments& arguments) {
  if (arguments.probabilities)
    refuse("--proba needs an LDA, but {} is a regression", arguments.model);
  Results results{.header = {}, .compute = [&](MatrixView x, OutputView out) {
                    predict(context, model, x, out);
                  }};
  for (Index t = 0; t < model.coef.rows(); ++t) {
    const std::string name = model.target_names.empty() ? std::to_string(t) : model.target_names[t];
    results.header.push_back(model.coef.rows() == 1 ? "prediction" : "prediction_" + name);
  }
  write_results(arguments.data, model, results);
}

void predict_with(Context& context, LdaModel& model, const ApplyArguments& arguments) {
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
  write_results(arguments.data, model, results);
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
  const auto* const lda = std::get_if<LdaModel>(&model);
  if (lda == nullptr) refuse("transform needs an LDA, but {} is a regression", arguments.model);
  if (lda->scalings.empty())
    refuse("{} has no directions: its class means are equal", arguments.model);
  Results results{.header = {}, .compute = [&](MatrixView x, OutputView out) {
                    transform(context, *lda, x, out);
                  }};
  for (Index i = 1; i <= lda->scalings.cols(); ++i)
    results.header.push_back(fmt::format("LD{}", i));
  write_results(arguments.data, *lda, results);
}

}  // namespace tallfit::cli
