#include "src/cli/bench_report.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "src/cli/output.hpp"
#include "src/cli/progress.hpp"
#include "src/cli/text.hpp"

namespace tallfit::cli {
namespace {

using bench::Place;
using bench::ShapeTimings;
using bench::Survey;
using bench::SurveyPlan;
using bench::Timing;

/// The figures of one timing. The table shows some of them, and the JSON all.
struct Figures {
  Figures(const Survey& survey, const bench::Shape& shape, const Timing& timing)
      : rows_per_second(static_cast<double>(shape.rows) / timing.best.seconds),
        bytes_per_second(timing.cost.bytes / timing.best.seconds),
        flops_per_second(timing.cost.flops / timing.best.seconds),
        over_floor(timing.best.seconds / survey.floor_seconds(timing)) {
    if (timing.place == Place::host_rows || timing.place == Place::pinned_rows) {
      share_of_link = bytes_per_second / survey.gpu->host_rows.bytes_per_second;
    }
  }

  double rows_per_second;
  double bytes_per_second;
  double flops_per_second;
  double over_floor;
  std::optional<double> share_of_link;
};

/// Time ÷ floor of one fit in one place, over all the shapes.
struct OverFloor {
  double sum_of_logs = 0;
  int count = 0;
  double most = 0;

  double geometric_mean() const { return std::exp(sum_of_logs / count); }
};

std::map<std::pair<bench::Fit, Place>, OverFloor> over_all_shapes(const Survey& survey) {
  std::map<std::pair<bench::Fit, Place>, OverFloor> all;
  for (const ShapeTimings& one : survey.shapes) {
    for (const Timing& timing : one.timings) {
      const double ratio = Figures(survey, one.shape, timing).over_floor;
      OverFloor& so_far = all[{timing.fit, timing.place}];
      so_far = {so_far.sum_of_logs + std::log(ratio), so_far.count + 1,
                std::max(so_far.most, ratio)};
    }
  }
  return all;
}

Json report_machine(const Survey& survey, const SurveyPlan& plan, const BenchMachine& machine) {
  Json json{{"shrink", plan.shrink},
            {"batch_rows", json_of(plan.settings.batch_rows)},
            {"cpu",
             {{"threads", machine.cpu.threads},
              {"instruction_set", machine.cpu.instruction_set},
              {"bytes_per_second", survey.cpu ? Json(survey.cpu->bytes_per_second) : Json()},
              {"flops_per_second", survey.cpu ? Json(survey.cpu->flops_per_second) : Json()}}},
            {"gpu", nullptr}};
  if (survey.gpu) {
    json["gpu"] = {{"device", to_string(machine.gpu->device)},
                   {"name", machine.gpu->name},
                   {"bytes_per_second", survey.gpu->device_rows.bytes_per_second},
                   {"flops_per_second", survey.gpu->device_rows.flops_per_second},
                   {"link_bytes_per_second", survey.gpu->host_rows.bytes_per_second}};
  } else {
    json["why_no_gpu"] = machine.why_no_gpu;
  }
  return json;
}

Json report_shape(const ShapeTimings& one) {
  return {{"rows", one.shape.rows},
          {"cols", one.shape.cols},
          {"type", to_string(one.shape.type)},
          {"layout", bench::name_of(one.shape.layout)},
          {"data", name_of(one.shape.data)},
          {"classes", one.shape.classes},
          {"targets", one.shape.targets},
          {"auto_first", to_string(one.first_choice)},
          {"auto_later", to_string(one.later_choice)}};
}

Json report_timing(const Survey& survey, const bench::Shape& shape, const Timing& timing) {
  const Figures figures(survey, shape, timing);
  const bench::Diagnostics& diagnostics = timing.diagnostics;
  Json json{{"fit", name_of(timing.fit)},
            {"place", name_of(timing.place)},
            {"runs", timing.best.runs},
            {"seconds", timing.best.seconds},
            {"floor_seconds", survey.floor_seconds(timing)},
            {"over_floor", figures.over_floor},
            {"rows_per_second", figures.rows_per_second},
            {"bytes_per_second", figures.bytes_per_second},
            {"flops_per_second", figures.flops_per_second},
            {"share_of_link", json_of(figures.share_of_link)},
            {"speed_up", json_of(timing.speed_up)},
            {"difference", json_of(timing.difference)},
            {"outputs", diagnostics.outputs},
            {"rank", json_of(diagnostics.rank)},
            {"condition", json_of(diagnostics.condition)},
            {"converged", diagnostics.converged}};
  json.update(report_arithmetic(diagnostics.arithmetic));
  return json;
}

Json report_over_floor(const Survey& survey) {
  Json json = Json::array();
  for (const auto& [key, ratios] : over_all_shapes(survey)) {
    json.push_back({{"fit", name_of(key.first)},
                    {"place", name_of(key.second)},
                    {"geometric_mean", ratios.geometric_mean()},
                    {"most", ratios.most}});
  }
  return json;
}

class BenchReport : public bench::SurveyObserver {
 public:
  BenchReport(const SurveyPlan& plan, const BenchMachine& machine)
      : plan_(&plan), machine_(&machine) {}

 protected:
  const SurveyPlan& plan() const { return *plan_; }
  const BenchMachine& machine() const { return *machine_; }

 private:
  const SurveyPlan* plan_;
  const BenchMachine* machine_;
};

class JsonReport final : public BenchReport {
 public:
  using BenchReport::BenchReport;

  void on_shape(const Survey& survey) override {
    const Index done = std::ssize(survey.shapes) - 1;
    bar_->show("timing", done, "shapes", done, std::ssize(plan().shapes));
  }

  void on_end(const Survey& survey) override {
    bar_.reset();
    Json json = report_machine(survey, plan(), machine());
    for (const ShapeTimings& one : survey.shapes) {
      Json& shape = json["shapes"].emplace_back(report_shape(one));
      shape["timings"] = Json::array();
      for (const Timing& timing : one.timings) {
        shape["timings"].push_back(report_timing(survey, one.shape, timing));
      }
      shape["skipped"] = one.skipped;
    }
    json["over_floor"] = report_over_floor(survey);
    print_json(json);
  }

 private:
  std::optional<ProgressBar> bar_{std::in_place};
};

class JsonLinesReport final : public BenchReport {
 public:
  using BenchReport::BenchReport;

  void on_ceilings(const Survey& survey) override {
    print_line(report_machine(survey, plan(), machine()), Json::object());
  }

  void on_timing(const Survey& survey, const Timing& timing) override {
    const ShapeTimings& one = survey.shapes.back();
    print_line(report_shape(one), report_timing(survey, one.shape, timing));
  }

  void on_skip(const Survey& survey, const std::string& why) override {
    print_line(report_shape(survey.shapes.back()), {{"skipped", why}});
  }

  void on_end(const Survey& survey) override {
    print_line(report_machine(survey, plan(), machine()),
               {{"over_floor", report_over_floor(survey)}});
  }

 private:
  static void print_line(Json line, const Json& more) {
    line.update(more);
    print_json(line);
    finish_output();
  }
};

std::string rates_text(const bench::Ceilings& ceilings) {
  return fmt::format("{:.1f} GB/s, {:.1f} GFLOP/s", ceilings.bytes_per_second / 1e9,
                     ceilings.flops_per_second / 1e9);
}

/// It names only what differs from the defaults, after the size, the type and the layout.
std::string title_of(const bench::Shape& shape, std::optional<Index> batch_rows) {
  std::string title = fmt::format("{} × {}, {}, by {}", fmt::group_digits(shape.rows), shape.cols,
                                  to_string(shape.type), bench::name_of(shape.layout));
  if (shape.data != bench::Data::plain) title += fmt::format(", {}", name_of(shape.data));
  if (shape.classes != bench::kClasses) title += ", " + counted(shape.classes, "class");
  if (shape.targets != 1) title += ", " + counted(shape.targets, "target");
  if (batch_rows) title += ", in batches of " + counted(*batch_rows, "row");
  return title;
}

class TableReport final : public BenchReport {
 public:
  using BenchReport::BenchReport;

  void on_ceilings(const Survey& survey) override {
    if (survey.cpu) first_cpu_rates_ = rates_text(*survey.cpu);
    print_line(fmt::format("cpu     {}, {}: {}", counted(machine().cpu.threads, "thread"),
                           machine().cpu.instruction_set,
                           survey.cpu ? first_cpu_rates_ : "not timed"));
    if (survey.gpu) {
      print_line(fmt::format("{:7} {}: {}, and {:.1f} GB/s from pinned host memory",
                             to_string(machine().gpu->device), machine().gpu->name,
                             rates_text(survey.gpu->device_rows),
                             survey.gpu->host_rows.bytes_per_second / 1e9));
    } else {
      print_line(fmt::format("cuda    none: {}", machine().why_no_gpu));
    }
    if (plan().shrink > 1)
      print_line("With --shrink, the figures show only that the benchmark runs.");
  }

  void on_shape(const Survey& survey) override {
    const ShapeTimings& one = survey.shapes.back();
    print_line(fmt::format("\n{}", title_of(one.shape, plan().settings.batch_rows)));
    if (survey.gpu) {
      print_line(fmt::format("For host rows, --device auto takes {}{}", to_string(one.first_choice),
                             one.later_choice == one.first_choice
                                 ? ""
                                 : fmt::format(", or {} in a context that has started it",
                                               to_string(one.later_choice))));
    }
    std::vector<std::string> heads{"ms", "Mrows/s", "GB/s", "GFLOP/s", "÷ floor"};
    if (survey.gpu) heads.emplace_back("of link");
    if (survey.gpu && survey.cpu) heads.insert(heads.end(), {"speed-up", "difference"});
    print_line(fmt::format("\n{}", row_text("fit", "on", heads)));
  }

  void on_timing(const Survey& survey, const Timing& timing) override {
    const Figures figures(survey, survey.shapes.back().shape, timing);
    std::vector<std::string> cells{
        fmt::format("{:.3f}", 1e3 * timing.best.seconds),
        fmt::format("{:.2f}", figures.rows_per_second / 1e6),
        fmt::format("{:.1f}", figures.bytes_per_second / 1e9),
        fmt::format("{:.1f}", figures.flops_per_second / 1e9),
        fmt::format("{:.2f}", figures.over_floor),
        figures.share_of_link ? fmt::format("{:.0f}%", 100 * *figures.share_of_link) : ""};
    if (timing.speed_up) {
      cells.insert(cells.end(), {fmt::format("{:.2f}", *timing.speed_up),
                                 fmt::format("{:.0e}", *timing.difference)});
    }
    print_line(row_text(name_of(timing.fit), name_of(timing.place), cells) +
               (timing.diagnostics.converged ? "" : "  (not converged)"));
  }

  void on_skip(const Survey& /*survey*/, const std::string& why) override {
    print_line("  Skipped " + why);
  }

  void on_end(const Survey& survey) override {
    if (survey.cpu && rates_text(*survey.cpu) != first_cpu_rates_) {
      print_line("\nThe CPU's ceilings rose during the run, to " + rates_text(*survey.cpu));
    }
    if (survey.shapes.size() == 1) return;
    print_line(fmt::format("\nTime ÷ floor over the {} shapes", survey.shapes.size()));
    TextTable table{{"fit", "on", "geometric mean", "most"}};
    for (const auto& [key, ratios] : over_all_shapes(survey)) {
      table.push_back({std::string(name_of(key.first)), std::string(name_of(key.second)),
                       fmt::format("{:.2f}", ratios.geometric_mean()),
                       fmt::format("{:.2f}", ratios.most)});
    }
    print_table(table);
  }

 private:
  static void print_line(const std::string& line) {
    write_output(line + "\n");
    finish_output();
  }

  /// The widths are fixed, because a row is printed before the later ones are known.
  static std::string row_text(std::string_view fit, std::string_view place,
                              const std::vector<std::string>& cells) {
    std::string text = fmt::format("  {:10}  {:16}", fit, place);
    constexpr std::array kWidths{10, 8, 7, 8, 7, 7, 8, 10};
    for (std::size_t j = 0; j < cells.size(); ++j)
      text += fmt::format("  {:>{}}", cells[j], kWidths[j]);
    return text.substr(0, text.find_last_not_of(' ') + 1);
  }

  std::string first_cpu_rates_;
};

}  // namespace

std::unique_ptr<bench::SurveyObserver> make_bench_report(BenchFormat format, const SurveyPlan& plan,
                                                         const BenchMachine& machine) {
  if (format == BenchFormat::json) return std::make_unique<JsonReport>(plan, machine);
  if (format == BenchFormat::json_lines) return std::make_unique<JsonLinesReport>(plan, machine);
  return std::make_unique<TableReport>(plan, machine);
}

}  // namespace tallfit::cli
