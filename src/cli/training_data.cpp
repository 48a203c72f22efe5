#include "src/cli/training_data.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <set>

#include "src/cli/text.hpp"

namespace tallfit::cli {
namespace {

/// Each item is one column, or several separated by commas.
std::vector<Index> find_all(const Table& table, const std::vector<std::string>& items) {
  std::vector<Index> cols;
  for (const std::string& item : items) {
    if (const auto whole = table.find_name(item)) {
      cols.push_back(*whole);
      continue;
    }
    for (const std::string& part : split_list(item)) cols.push_back(table.find(part));
  }
  return cols;
}

/// The columns that no flag has claimed.
std::vector<Index> remaining_columns(const Table& table, const Selection& selection,
                                     const std::vector<Index>& excluded) {
  std::vector<Index> claims = selection.targets;
  if (selection.weights) claims.push_back(*selection.weights);
  if (selection.labels) claims.push_back(*selection.labels);
  std::set<Index> claimed;
  for (const Index col : claims) {
    if (!claimed.insert(col).second) {
      refuse("column {} is given twice", in_quotes(table.names()[col]));
    }
  }
  claimed.insert(excluded.begin(), excluded.end());

  std::vector<Index> features;
  std::set<std::string_view> seen;
  for (Index col = 0; col < table.width(); ++col) {
    if (claimed.contains(col)) continue;
    const std::string& name = table.names()[col];
    if (name.empty() || name == "Unnamed: 0") {
      if (col != 0) {
        refuse(
            "column {} of {} has no name, as when lines end with a comma; --exclude {} leaves it "
            "out",
            col, table.file_name(), col);
      }
      fmt::print(stderr, "tallfit: leaving out the unnamed first column, as a row index\n");
      continue;
    }
    if (!seen.insert(name).second) table.find_name(name);  // Which refuses it.
    features.push_back(col);
  }
  if (features.empty()) refuse("{} has no column left to be a feature", table.file_name());
  return features;
}

/// A second .npy file that stands for a column of the first.
std::unique_ptr<Table> open_companion(const std::string& path, bool one_column) {
  auto table = open_npy(path);
  if (one_column && table->width() != 1) refuse("{} has {} columns, not one", path, table->width());
  return table;
}

void refuse_overwriting_input(const FitArguments& arguments) {
  if (!arguments.output) return;
  std::vector<std::string> inputs = arguments.targets;
  inputs.insert(inputs.end(), {arguments.data.path, arguments.label.value_or(""),
                               arguments.weights.value_or("")});
  for (const std::string& input : inputs) {
    std::error_code absent;
    if ((input == arguments.data.path || is_npy(input)) &&
        std::filesystem::equivalent(input, *arguments.output, absent)) {
      refuse("--output {} would overwrite an input", *arguments.output);
    }
  }
}

}  // namespace

TrainingData::TrainingData(const FitArguments& arguments)
    : file_name_(arguments.data.path),
      target_file_name_(file_name_),
      weight_file_name_(file_name_) {
  refuse_overwriting_input(arguments);
  const auto table = open_table(arguments.data.path, arguments.data.header);
  const auto is_file = [&](const std::string& col) { return is_npy(file_name_) && is_npy(col); };
  const bool target_file = arguments.targets.size() == 1 && is_file(arguments.targets.front());

  Selection selection;
  if (!target_file) selection.targets = find_all(*table, arguments.targets);
  if (arguments.weights && !is_file(*arguments.weights)) {
    selection.weights = table->find(*arguments.weights);
  }
  if (arguments.label && !is_file(*arguments.label)) {
    selection.labels = table->find(*arguments.label);
  }
  selection.features = remaining_columns(*table, selection, find_all(*table, arguments.exclude));
  columns = table->read(selection);
  feature_names = names_at(table->names(), selection.features);
  target_names = names_at(table->names(), selection.targets);
  label_name = selection.labels ? table->names()[*selection.labels] : arguments.label.value_or("");
  notes = {{kColumnsNote, nlohmann::json(table->names()).dump()},
           {kNamedNote, table->has_own_names() ? "true" : "false"}};

  if (target_file) {
    target_file_name_ = arguments.targets.front();
    const auto file = open_companion(target_file_name_, false);
    std::vector<Index> all(file->width());
    std::iota(all.begin(), all.end(), 0);
    columns.targets = file->read({.targets = all}).targets;
    for (const Index col : all) {
      target_names.push_back(all.size() == 1 ? "y" : fmt::format("y{}", col));
    }
  }
  if (arguments.weights && !selection.weights) {
    weight_file_name_ = *arguments.weights;
    columns.weights = open_companion(weight_file_name_, true)->read({.weights = 0}).weights;
  }
  if (arguments.label && !selection.labels) {
    columns.labels = open_companion(*arguments.label, true)->read({.labels = 0}).labels;
  }
}

std::string TrainingData::reworded(const Error& error) const {
  if (const auto* const value = dynamic_cast<const InvalidValue*>(&error)) {
    if (value->operand() == Operand::weights) {
      return fmt::format("{}, row {}: the weight is negative, NaN or infinite", weight_file_name_,
                         value->row());
    }
    const bool feature = value->operand() == Operand::features;
    return fmt::format("{}, row {}, column {}: the value is NaN or infinite",
                       feature ? file_name_ : target_file_name_, value->row(),
                       (feature ? feature_names : target_names)[value->column()]);
  }

  std::string message = error.what();
  if (message.starts_with("fit_") || message.starts_with("sweep_")) {
    message.erase(0, message.find(": ") + 2);
  }
  const auto* const numerical = dynamic_cast<const NumericalError*>(&error);
  if (const auto feature = numerical != nullptr ? numerical->feature() : std::nullopt) {
    const std::string phrase = fmt::format("column {} of X", *feature);
    if (const auto at = message.find(phrase); at != std::string::npos) {
      message.replace(at, phrase.size(), "column " + in_quotes(feature_names[*feature]));
    }
  }
  return message;
}

}  // namespace tallfit::cli
