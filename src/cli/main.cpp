// The command line of `tallfit`.
#include <CLI/CLI.hpp>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <exception>
#include <new>

#include "kernels/common/census.hpp"
#include "src/cli/bench_command.hpp"
#include "src/cli/flags.hpp"
#include "src/cli/output.hpp"
#include "src/cli/saved_moments.hpp"
#include "src/core/call.hpp"

namespace tallfit::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

/// Saved moments know their own targets and labels.
void require_for_rows(const CLI::Option& flag, const FitArguments& fit) {
  if (flag.empty() && !are_saved_moments(fit.data.paths)) throw CLI::RequiredError(flag.get_name());
}

void add_level(CLI::App& app, double& level) {
  add_flag_with_value(app, "--level", "P", "Of the intervals; 0.95 by default",
                      "a number between 0 and 1", [&level](const std::string& text) {
                        level = parse_number(text).value_or(0);
                        return level > 0 && level < 1;
                      });
}

void add_rank_tolerance(CLI::App& app, std::optional<double>& tolerance) {
  add_amount(app, "--rank-tolerance", "T",
             "Directions this short, beside their columns' norms, count as absent", tolerance);
}

std::vector<CLI::Option*> add_descent_flags(CLI::App& app, RegressArguments& regress) {
  DescentOptions& descent = regress.descent;
  const auto take_rates = [&regress](const std::string& text) {
    regress.rates.clear();
    for (const std::string& part : split_list(text)) {
      regress.rates.push_back(parse_number(part));
      if (part != "auto" && !(regress.rates.back() > 0)) return false;
    }
    return true;
  };
  std::vector flags{
      add_flag_with_value(app, "--learning-rate", "auto|A", "Several, with commas, make a sweep",
                          "auto or positive numbers", take_rates),
      add_count(app, "--batch-size", "Rows in a mini-batch; all by default", descent.batch_size, 1),
      add_count(app, "--max-iter", "The most steps, or epochs of mini-batches; 1000 by default",
                descent.max_iter, 0),
      add_amount(app, "--tol", "T", "The relative gradient at which to stop; 0 takes all steps",
                 descent.tol),
      app.add_option("--start", regress.start, "The intercept and coefficients, or a saved model")
          ->type_name("V,V,...|MODEL"),
      add_count(app, "--seed", "Of the order of the mini-batches; 0 by default", descent.seed, 0),
      app.add_flag_callback(
          "--no-standardize", [&descent] { descent.standardize = false; },
          "Descend in the features' own units")};
  for (CLI::Option* flag : flags) flag->group("With --solver gd");
  return flags;
}

void add_regress(CLI::App& app, FitArguments& fit, RegressArguments& regress) {
  CLI::App& command = *app.add_subcommand("regress", "Fit a linear regression");
  const CLI::Option* const target =
      add_columns(command, "--target", "What to predict", fit.targets);
  add_choice(command, "--solver",
             "The normal equation, QR or gradient descent; auto picks between the first two",
             regress.solver,
             {{"auto", std::nullopt},
              {"normal", Solver::normal},
              {"qr", Solver::qr},
              {"gd", Solver::gradient_descent}});
  const CLI::Option* const ridge =
      add_flag_with_value(command, "--ridge", "L",
                          "Add L times the squared norm of the coefficients; with --cv, a list",
                          "numbers that are not negative", [&regress](const std::string& text) {
                            regress.ridges = parse_numbers(text).value_or(std::vector{-1.0});
                            return std::ranges::min(regress.ridges) >= 0;
                          });
  add_count(command, "--cv", "Choose among the ridges by cross-validation on this many folds",
            regress.folds, 2);
  command.add_flag_callback(
      "--no-intercept", [&regress] { regress.intercept = false; }, "Fit through the origin");
  add_level(command, regress.level);
  add_rank_tolerance(command, regress.rank_tolerance);
  add_fit_flags(command, fit, "tallfit regress data/diabetes.csv --target progression");
  command.callback(
      [&fit, &regress, target, ridge, descent_flags = add_descent_flags(command, regress)] {
        const auto require = [](bool holds, const std::string& message) {
          if (!holds) throw CLI::ValidationError(message);
        };
        const bool by_descent = regress.solver == Solver::gradient_descent;
        for (const CLI::Option* flag : descent_flags) {
          require(flag->empty() || by_descent, flag->get_name() + " needs --solver gd");
        }
        require(regress.folds || regress.ridges.size() == 1,
                "several ridges need --cv, to choose among them");
        require(!regress.folds || !ridge->empty(), "--cv needs --ridge");
        require(!regress.folds || !regress.solver, "--cv chooses its own solver");
        require(!regress.rank_tolerance || !(by_descent || regress.folds),
                "--rank-tolerance does not apply to --solver gd or --cv");
        require_for_rows(*target, fit);
        fit.needs_targets = true;
        run_regress(fit, regress);
      });
}

void add_lda(CLI::App& app, FitArguments& fit, LdaOptions& options) {
  CLI::App& command = *app.add_subcommand("lda", "Fit a linear discriminant analysis");
  const CLI::Option* const label =
      command.add_option("--label", fit.label, "The class of each row")->type_name("COL");
  add_flag_with_value(command, "--priors", "P,P,...", "One for each class, in sorted order",
                      "numbers separated by commas", [&options](const std::string& text) {
                        options.priors = parse_numbers(text).value_or(std::vector<double>());
                        return !options.priors.empty();
                      });
  add_count(command, "--components", "How many directions to keep", options.components, 1);
  add_choice(
      command, "--between-centre", "The centre of the between-class scatter",
      options.between_centre,
      {{"weighted", BetweenCentre::prior_weighted}, {"average", BetweenCentre::class_average}});
  add_flag_with_value(command, "--shrinkage", "A|oas|auto",
                      "Shrink the covariance: by A, or as OAS or Ledoit-Wolf estimates",
                      "a number from 0 to 1, oas or auto", [&options](const std::string& text) {
                        if (text == "oas" || text == "auto") {
                          options.shrinkage =
                              text == "oas" ? ShrinkageRule::oas : ShrinkageRule::ledoit_wolf;
                          return true;
                        }
                        const double amount = parse_number(text).value_or(-1);
                        options.shrinkage = amount;
                        return amount >= 0 && amount <= 1;
                      });
  add_rank_tolerance(command, options.rank_tolerance);
  options.keep_scatter = KeepScatter::pooled;
  command.add_flag_callback(
      "--class-scatters", [&options] { options.keep_scatter = KeepScatter::per_class; },
      "Add each class's scatter matrix to the JSON and the model");
  add_fit_flags(command, fit,
                "tallfit lda data/wine.csv --label cultivar --output wine.safetensors");
  command.callback([&fit, &options, label] {
    require_for_rows(*label, fit);
    run_lda(fit, options);
  });
}

void add_pca(CLI::App& app, FitArguments& fit, PcaOptions& options) {
  CLI::App& command = *app.add_subcommand("pca", "Find the principal components");
  add_count(command, "--components", "How many to keep", options.components, 1);
  add_fit_flags(command, fit, "tallfit pca data/wine.csv --exclude cultivar --components 2");
  command.callback([&] { run_pca(fit, options); });
}

void add_moments(CLI::App& app, FitArguments& fit) {
  CLI::App& command =
      *app.add_subcommand("moments", "Save all that regress, lda and pca need of the rows");
  add_columns(command, "--target", "What a regression will predict", fit.targets);
  command.add_option("--label", fit.label, "The class of each row, for an LDA")->type_name("COL");
  const CLI::Option* const scatters =
      command.add_flag("--class-scatters")->description("Keep each class's scatter matrix too");
  add_fit_flags(command, fit, "tallfit moments monday.csv --target y --output monday.safetensors")
      ->required();
  command.callback([&fit, scatters] { run_moments(fit, !scatters->empty()); });

  CLI::App& merge = *app.add_subcommand("merge", "Join saved moments");
  merge.add_option("MOMENTS", fit.data.paths, "Files from `tallfit moments`")
      ->required()
      ->type_name("");
  merge.add_option("--output", fit.output, "Save the result to this file")
      ->required()
      ->type_name("FILE");
  merge.add_flag("--json", fit.json, "Print JSON instead of a summary");
  merge.footer(
      "Example:\n  tallfit merge monday.safetensors tuesday.safetensors --output both.safetensors");
  merge.callback([&fit] { run_merge(fit); });
}

CLI::App& add_apply(CLI::App& app, const std::string& name, const std::string& help,
                    ApplyArguments& apply, void (*run)(const ApplyArguments&)) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("MODEL", apply.model, "A file saved by --output")->required()->type_name("");
  add_columns(command, "--keep", "Columns to copy to the output, such as an id", apply.keep);
  add_data_flags(command, apply.data);
  command.footer(
      fmt::format("Example:\n  tallfit {} wine.safetensors data/wine.csv --keep cultivar", name));
  command.callback([&apply, run] { run(apply); });
  return command;
}

CLI::Option* add_counts(CLI::App& app, const std::string& name, const std::string& help,
                        std::vector<Index>& counts, Index most) {
  return add_flag_with_value(
      app, name, "N,N,...", help, fmt::format("whole numbers from 1 to {}", most),
      [&counts, most](const std::string& text) {
        for (const double count : parse_numbers(text).value_or(std::vector<double>())) {
          if (count < 1 || count > static_cast<double>(most) || count != std::floor(count)) {
            return false;
          }
          counts.push_back(static_cast<Index>(count));
        }
        return !counts.empty();
      });
}

/// Each value under its own name, and all of them under "all".
template <class T>
Choices<std::vector<T>> each_or_all(const std::vector<T>& values) {
  Choices<std::vector<T>> choices;
  for (const T value : values) choices.emplace_back(bench::name_of(value), std::vector{value});
  choices.emplace_back("all", values);
  return choices;
}

void add_bench_data_flags(CLI::App& command, BenchArguments& arguments) {
  using bench::Data;
  constexpr Index kMostRows = 1'000'000'000'000;
  CLI::Option* const rows =
      add_counts(command, "--rows", "Each goes with each of --cols", arguments.rows, kMostRows);
  CLI::Option* const cols = add_counts(command, "--cols", "Features", arguments.cols, kMaxColumns);
  rows->needs(cols);
  cols->needs(rows);
  add_choice(
      command, "--shapes", "In place of --rows and --cols; standard by default", arguments.sizes,
      {{"standard", arguments.sizes}, {"odd", {bench::kOddSizes.begin(), bench::kOddSizes.end()}}})
      ->excludes(rows);
  add_choices(command, "--type", "Of the rows; both, which is float32,float64, by default",
              arguments.types,
              {{"float16", {DType::float16}},
               {"bfloat16", {DType::bfloat16}},
               {"float32", {DType::float32}},
               {"float64", {DType::float64}},
               {"both", arguments.types}});
  add_choice(command, "--layout", "Row-major or column-major; rows by default", arguments.layouts,
             {{"rows", {Layout::row_major}},
              {"columns", {Layout::column_major}},
              {"both", {Layout::row_major, Layout::column_major}}});
  add_choices(command, "--data", "What the columns hold; plain by default", arguments.data,
              each_or_all<Data>({Data::plain, Data::onehot, Data::correlated, Data::activations,
                                 Data::layernorm}));
  add_count(command, "--classes", "Of the LDA; 10 by default", arguments.classes, 2, kMaxClasses);
  add_count(command, "--targets", "Of the regressions; 1 by default", arguments.targets, 1,
            kMaxColumns - 1);
}

void add_bench(CLI::App& app, BenchArguments& arguments) {
  using bench::Fit;
  using bench::Place;
  CLI::App& command = *app.add_subcommand("bench", "Time the fits on the CPU and on a GPU");
  add_bench_data_flags(command, arguments);
  const CLI::Option* const fit = add_choices(
      command, "--fit", "What to time; the first three by default", arguments.fits,
      each_or_all<Fit>({Fit::regression, Fit::descent, Fit::lda, Fit::ridge, Fit::pca}));
  add_count(command, "--batch-rows", "Stream the rows in batches of this size",
            arguments.settings.batch_rows, 1);
  add_precision(command, arguments.settings.precision);
  add_choices(command, "--on", "The CPU, or where the GPU's rows lie; all by default",
              arguments.places,
              {{"cpu", {Place::cpu}},
               {"host", {Place::host_rows}},
               {"pinned", {Place::pinned_rows}},
               {"device", {Place::device_rows}},
               {"gpu", {Place::host_rows, Place::pinned_rows, Place::device_rows}}});
  add_device(command, "The GPU to time; cpu takes none", arguments.device);
  add_amount(command, "--seconds", "S", "How long to repeat each fit; 1 by default",
             arguments.seconds);
  add_count(command, "--shrink", "Only check that it runs: divide the shapes and probes by this",
            arguments.shrink, 1);
  CLI::Option* const json = command.add_flag_callback(
      "--json", [&arguments] { arguments.format = BenchFormat::json; },
      "Print JSON instead of a summary");
  command
      .add_flag_callback(
          "--json-lines", [&arguments] { arguments.format = BenchFormat::json_lines; },
          "Print a line of JSON as each fit finishes")
      ->excludes(json);
  command.footer("Example:\n  tallfit bench --rows 1e6 --cols 100 --type float32");
  command.callback([&arguments, fit] {
    // Descent cannot be streamed, which is an error only if it was asked for by name.
    const bool names_descent =
        !fit->empty() && fit->results().front().find("descent") != std::string::npos;
    if (arguments.settings.batch_rows && !names_descent) std::erase(arguments.fits, Fit::descent);
    if (const auto conflict = conflict_in(arguments)) throw CLI::ValidationError(*conflict);
    run_bench(arguments);
  });
}

int run(int argc, char** argv) {
  CLI::App app("Linear regression and LDA for tall data, on NVIDIA GPUs and on the CPU", "tallfit");
  app.set_version_flag("--version", "tallfit " TALLFIT_VERSION);
  app.require_subcommand(0, 1);

  FitArguments fit;
  RegressArguments regression;
  LdaOptions lda;
  PcaOptions pca;
  ApplyArguments apply;
  BenchArguments timing;
  bool json = false;
  add_regress(app, fit, regression);
  add_lda(app, fit, lda);
  add_pca(app, fit, pca);
  add_moments(app, fit);
  CLI::App& predict =
      add_apply(app, "predict", "Write a prediction for each row, as CSV", apply, run_predict);
  predict.add_flag("--proba", apply.probabilities, "Add the probability of each class");
  add_choice(predict, "--interval", "Add the ends of an interval for the mean, or for a new row",
             apply.interval,
             {{"confidence", Interval::confidence}, {"prediction", Interval::prediction}});
  add_level(predict, apply.level);
  add_apply(app, "transform", "Write each row's place along the directions, as CSV", apply,
            run_transform);
  add_bench(app, timing);
  app.add_subcommand("devices", "List the CPU and the GPUs")
      ->callback([&] { run_devices(json); })
      ->add_flag("--json", json, "Print JSON instead of a summary");
  app.footer(
      "Examples:\n"
      "  tallfit regress data/diabetes.csv --target progression\n"
      "  tallfit lda data/wine.csv --label cultivar --output wine.safetensors\n"
      "  tallfit predict wine.safetensors data/wine.csv --proba");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kBadUsage;
  }
  finish_output();
  return 0;
}

}  // namespace
}  // namespace tallfit::cli

int main(int argc, char** argv) {
  // A parent may have had it ignored, but a closed pipe should end us quietly.
  std::signal(SIGPIPE, SIG_DFL);
  // So that a write past a size limit fails, and its temporary file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return tallfit::cli::run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("tallfit: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tallfit: %s\n", error.what());
  }
  return tallfit::cli::kFailure;
}
