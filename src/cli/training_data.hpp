// The columns that a fit's flags pick from its files.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "src/cli/commands.hpp"
#include "src/cli/table.hpp"
#include "tallfit/error.hpp"

namespace tallfit::cli {

// Notes in a model, by which predict finds the features in a file when names cannot tell.
inline constexpr const char* kColumnsNote =
    "file_columns";  ///< JSON: all names of the fitted file.
inline constexpr const char* kNamedNote = "file_has_names";  ///< "true" or "false".

struct TrainingData {
  explicit TrainingData(const FitArguments& arguments);

  /// Runs `fit`, and words the library's errors in terms of the user's files and columns.
  template <class Fit>
  auto explaining_errors(Fit fit) const {
    try {
      return fit();
    } catch (const Error& error) {
      throw Error(reworded(error));
    }
  }

  Columns columns;
  std::vector<std::string> feature_names;
  std::vector<std::string> target_names;
  std::string label_name;
  std::map<std::string, std::string> notes;

 private:
  std::string reworded(const Error& error) const;

  std::string file_name_;
  std::string target_file_name_;
  std::string weight_file_name_;
};

}  // namespace tallfit::cli
