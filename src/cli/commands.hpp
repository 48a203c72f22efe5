// The subcommands, and what the command line tells each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/cli/table.hpp"
#include "tallfit/context.hpp"
#include "tallfit/descent.hpp"
#include "tallfit/lda.hpp"
#include "tallfit/regression.hpp"

namespace tallfit::cli {

struct DataArguments {
  std::string path;
  Header header = Header::automatic;
  ContextOptions context;
};

struct FitArguments {
  DataArguments data;
  std::vector<std::string> targets;
  std::optional<std::string> label;
  std::optional<std::string> weights;
  std::vector<std::string> exclude;
  std::optional<std::string> output;
  bool json = false;
};

struct RegressArguments {
  RegressionOptions direct;
  bool by_descent = false;
  DescentOptions descent;
  std::vector<std::optional<double>> rates{std::nullopt};  ///< Several make a sweep.
  std::optional<std::string> start;                        ///< Numbers, or a model's file.
};

struct ApplyArguments {
  std::string model;
  DataArguments data;
  bool probabilities = false;
};

void run_regress(const FitArguments& arguments, const RegressArguments& regress);
void run_lda(const FitArguments& arguments, LdaOptions options);
void run_predict(const ApplyArguments& arguments);
void run_transform(const ApplyArguments& arguments);
void run_devices(bool json);

}  // namespace tallfit::cli
