// The kinds of flag, and those that several commands share.
#pragma once

#include <CLI/CLI.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "src/cli/commands.hpp"
#include "src/cli/text.hpp"

namespace tallfit::cli {

/// A flag whose value `take` stores, returning false if it is not what `expected` describes.
template <class Take>
CLI::Option* add_flag_with_value(CLI::App& app, const std::string& name, const std::string& type,
                                 const std::string& help, const std::string& expected,
                                 const Take& take) {
  const auto store = [=](const std::string& text) {
    if (!take(text)) {
      throw CLI::ValidationError(
          fmt::format("{} takes {}, not {}", name, expected, in_quotes(text)));
    }
  };
  return app.add_option_function<std::string>(name, store, help)->type_name(type);
}

template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

template <class T>
std::string names_of_choices(const Choices<T>& choices) {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  return names;
}

/// Null if there is none of that name.
template <class T>
const T* find_choice(const Choices<T>& choices, const std::string& name) {
  const auto found = std::ranges::find(choices, name, &std::pair<std::string, T>::first);
  return found != choices.end() ? &found->second : nullptr;
}

template <class T>
CLI::Option* add_choice(CLI::App& app, const std::string& name, const std::string& help, T& target,
                        const Choices<T>& choices) {
  const std::string names = names_of_choices(choices);
  return add_flag_with_value(app, name, names, help, names,
                             [&target, choices](const std::string& text) {
                               const T* const value = find_choice(choices, text);
                               if (value != nullptr) target = *value;
                               return value != nullptr;
                             });
}

/// A flag that takes one or more choices, separated by commas. A choice may stand for several
/// values.
template <class T>
CLI::Option* add_choices(CLI::App& app, const std::string& name, const std::string& help,
                         std::vector<T>& target, const Choices<std::vector<T>>& choices) {
  const auto take = [&target, choices](const std::string& text) {
    target.clear();
    for (const std::string& part : split_list(text)) {
      const std::vector<T>* const values = find_choice(choices, part);
      if (values == nullptr) return false;
      for (const T& value : *values) {
        if (std::ranges::find(target, value) == target.end()) target.push_back(value);
      }
    }
    return !target.empty();
  };
  const std::string names = names_of_choices(choices);
  return add_flag_with_value(app, name, names + ",...", help, "one or more of " + names, take);
}

/// A flag that takes a whole number from `least` up, and to `most` if that is given.
template <class T>
CLI::Option* add_count(CLI::App& app, const std::string& name, const std::string& help, T& target,
                       Index least, std::optional<Index> most = std::nullopt) {
  const std::string expected =
      fmt::format("a whole number from {} {}", least, most ? fmt::format("to {}", *most) : "up");
  return add_flag_with_value(app, name, "N", help, expected,
                             [&target, least, most](const std::string& text) {
                               const Index count = parse_integer(text).value_or(-1);
                               target = count;
                               return count >= least && count <= most.value_or(count);
                             });
}

/// A flag that takes a number from 0 up.
template <class T>
CLI::Option* add_amount(CLI::App& app, const std::string& name, const std::string& type,
                        const std::string& help, T& target) {
  return add_flag_with_value(app, name, type, help, "a number that is not negative",
                             [&target](const std::string& text) {
                               target = parse_number(text).value_or(-1);
                               return target >= 0;
                             });
}

/// A flag that takes one or more columns, and may be given again.
CLI::Option* add_columns(CLI::App& app, const std::string& name, const std::string& help,
                         std::vector<std::string>& items);
/// --device. `auto` leaves `device` unset.
void add_device(CLI::App& app, const std::string& help, std::optional<Device>& device);
void add_precision(CLI::App& app, Precision& precision);
/// The files, how they are written, and the device.
void add_data_flags(CLI::App& app, DataArguments& data);
/// Those too. Returns --output.
CLI::Option* add_fit_flags(CLI::App& app, FitArguments& fit, const char* example);

}  // namespace tallfit::cli
