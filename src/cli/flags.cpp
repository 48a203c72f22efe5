#include "src/cli/flags.hpp"

#include <map>

namespace tallfit::cli {
namespace {

void add_csv_flags(CLI::App& app, CsvFlags& csv) {
  const auto take_separator = [&csv](const std::string& text) {
    const std::map<std::string, char> named{
        {"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"\\t", '\t'}, {"space", ' '}};
    if (named.contains(text)) csv.separator = named.at(text);
    if (text.size() == 1 && text.find_first_of("\"\r\n") != 0) csv.separator = text.front();
    return csv.separator || text == "auto";
  };
  const std::vector flags{
      add_flag_with_value(app, "--separator", "auto|comma|semicolon|tab|space|C",
                          "What lies between cells",
                          "auto, comma, semicolon, tab, space or one character", take_separator),
      add_choice(app, "--decimal", "The decimal mark; the other may then group thousands",
                 csv.decimal,
                 {{"auto", std::nullopt},
                  {"point", Decimal::point},
                  {"comma", Decimal::comma},
                  {".", Decimal::point},
                  {",", Decimal::comma}})
          ->type_name("auto|point|comma"),
      add_choice(app, "--header", "Whether the first row names the columns", csv.header,
                 {{"auto", std::nullopt}, {"yes", true}, {"no", false}}),
      add_count(app, "--skip-lines", "How many lines lie above the header", csv.skip_lines, 0),
      app.add_option("--encoding", csv.encoding, "If it is not UTF-8: windows-1252 or utf-16, say")
          ->type_name("NAME")};
  for (CLI::Option* flag : flags) flag->group("For CSV, if the file does not show it");
}

}  // namespace

CLI::Option* add_columns(CLI::App& app, const std::string& name, const std::string& help,
                         std::vector<std::string>& items) {
  return app.add_option(name, items, help)->type_name("COLS")->allow_extra_args(false);
}

void add_device(CLI::App& app, const std::string& help, std::optional<Device>& device) {
  add_flag_with_value(app, "--device", "auto|cpu|cuda[:N]", help, "auto, cpu, cuda or cuda:N",
                      [&device](std::string_view text) {
                        if (text == "cpu") device = Device::cpu();
                        if (text == "cuda") device = Device::cuda();
                        if (text.starts_with("cuda:")) {
                          const Index index = parse_integer(text.substr(5)).value_or(-1);
                          if (index >= 0 && index < 1024) {
                            device = Device::cuda(static_cast<int>(index));
                          }
                        }
                        return device || text == "auto";
                      });
}

void add_precision(CLI::App& app, Precision& precision) {
  add_choice(
      app, "--precision", "fast takes narrow products, and estimates their error", precision,
      {{"auto", Precision::automatic}, {"double", Precision::float64}, {"fast", Precision::fast}});
}

void add_data_flags(CLI::App& app, DataArguments& data) {
  app.add_option("DATA", data.paths, "CSV or .npy files, read as one; - is standard input")
      ->required()
      ->type_name("");
  add_device(app, "Where to run; cuda:N picks a GPU", data.context.device);
  add_csv_flags(app, data.csv);
}

CLI::Option* add_fit_flags(CLI::App& app, FitArguments& fit, const char* example) {
  app.add_option("--weights", fit.weights, "A row of weight w counts as w rows")->type_name("COL");
  add_columns(app, "--features", "The features; by default, every other column", fit.features);
  add_columns(app, "--exclude", "Columns that are not features", fit.exclude);
  add_columns(app, "--categorical", "Features to code as indicators", fit.categorical);
  app.add_flag("--drop-missing", fit.drop_missing,
               "Skip the rows that lack a value in a column that is used");
  add_precision(app, fit.precision);
  CLI::Option* const checkpoint = app.add_option("--checkpoint", fit.checkpoint,
                                                 "Save progress to this file, and go on from it")
                                      ->type_name("FILE");
  add_amount(app, "--checkpoint-every", "SECONDS", "How often; 60 by default",
             fit.checkpoint_seconds)
      ->needs(checkpoint);
  app.add_flag("--json", fit.json, "Print JSON instead of a summary");
  CLI::Option* const output =
      app.add_option("--output", fit.output, "Save the result to this file")->type_name("FILE");
  add_data_flags(app, fit.data);
  app.footer(fmt::format(
      "DATA may also be files from `tallfit moments`.\n"
      "COL is a column's name, its 0-based index or, for .npy data, a second .npy file.\n"
      "COLS is one or more, separated by commas.\n\nExample:\n  {}",
      example));
  return output;
}

}  // namespace tallfit::cli
