#include "src/cli/bench_command.hpp"

#include <algorithm>
#include <iterator>

#include "src/cli/limits.hpp"
#include "src/cli/text.hpp"
#include "src/core/call.hpp"

namespace tallfit::cli {
namespace {

using bench::Place;
using bench::Shape;

bool names_a_gpu_place(const BenchArguments& arguments) {
  return std::ranges::any_of(arguments.places, [](Place place) { return place != Place::cpu; });
}

BenchMachine find_machine(const BenchArguments& arguments) {
  const DeviceList list = list_devices();
  if (arguments.device == Device::cpu()) return {list.cpu, std::nullopt, "--device cpu was given"};
  if (arguments.places == std::vector{Place::cpu})
    return {list.cpu, std::nullopt, "--on cpu was given"};
  if (!arguments.device && arguments.places.empty() && list.gpus.empty()) {
    return {list.cpu, std::nullopt, list.why_no_gpu};
  }
  const Device gpu = arguments.device.value_or(Device::cuda());
  const Context usable({.device = gpu});  // Or it says why not.
  return {list.cpu, list.gpus[gpu.index], {}};
}

std::set<Place> places_to_time(const BenchArguments& arguments, const BenchMachine& machine) {
  if (!arguments.places.empty()) return {arguments.places.begin(), arguments.places.end()};
  if (!machine.gpu) return {Place::cpu};
  return {Place::cpu, Place::host_rows, Place::pinned_rows, Place::device_rows};
}

/// `shape` at each of the sizes that were asked for.
std::vector<Shape> at_each_size(Shape shape, const BenchArguments& arguments,
                                const bench::Scale& scale) {
  if (arguments.rows.empty()) return bench::scaled_shapes(arguments.sizes, shape, scale);
  std::vector<Shape> shapes;
  for (const Index cols : arguments.cols) {
    for (const Index rows : arguments.rows) {
      shape.rows = rows;
      shape.cols = cols;
      shapes.push_back(shape);
    }
  }
  return shapes;
}

std::vector<Shape> shapes_to_time(const BenchArguments& arguments, const BenchMachine& machine) {
  bench::Scale scale{.most_bytes = usable_bytes() / 2, .shrink = arguments.shrink};
  if (machine.gpu) {
    scale.row_factor = bench::kGpuRowFactor;
    scale.most_bytes =
        std::min(scale.most_bytes, 0.6 * static_cast<double>(machine.gpu->memory_bytes));
  }
  std::vector<Shape> shapes;
  for (const Layout layout : arguments.layouts) {
    for (const DType type : arguments.types) {
      for (const bench::Data data : arguments.data) {
        const Shape shape{.type = type,
                          .layout = layout,
                          .data = data,
                          .classes = arguments.classes,
                          .targets = arguments.targets};
        std::ranges::copy(at_each_size(shape, arguments, scale), std::back_inserter(shapes));
      }
    }
  }
  if (shapes.empty()) {
    refuse("--shrink {} leaves no shape tall with {}", arguments.shrink,
           counted(arguments.classes, "class"));
  }
  return shapes;
}

void check_shape_fits(const Shape& shape, Index shrink) {
  // A fit holds about this many copies of the scatter and the class means at once.
  constexpr double kCopies = 8;
  const Index width = shape.cols + shape.targets;
  if (width > kMaxColumns) {
    refuse("{} and {} pass the limit of {} columns", counted(shape.cols, "feature"),
           counted(shape.targets, "target"), kMaxColumns);
  }
  const double needed =
      static_cast<double>(shape.rows) * bench::bytes_per_row(shape) +
      kCopies * 8 * static_cast<double>(width * width + shape.classes * shape.cols) +
      static_cast<double>(bench::kProbeBytes) / static_cast<double>(shrink);
  if (const double usable = usable_bytes(); needed > usable) {
    refuse("{} × {} in {} needs about {:.3g} GB, and there are {:.3g} GB of memory here",
           shape.rows, shape.cols, to_string(shape.type), needed / 1e9, usable / 1e9);
  }
}

}  // namespace

std::optional<std::string> conflict_in(const BenchArguments& arguments) {
  if (!arguments.rows.empty()) {
    if (std::ranges::min(arguments.rows) <= std::ranges::max(arguments.cols) + arguments.classes) {
      return fmt::format("--rows must exceed --cols by more than the {} classes",
                         arguments.classes);
    }
    if (std::ranges::min(arguments.cols) == 1 &&
        arguments.data != std::vector{bench::Data::plain}) {
      return "hard --data needs 2 or more --cols";
    }
  }
  if (arguments.settings.batch_rows &&
      std::ranges::count(arguments.fits, bench::Fit::descent) > 0) {
    return "--fit descent needs all the rows, so it excludes --batch-rows";
  }
  if (arguments.device && !arguments.places.empty() &&
      arguments.device->is_cuda() != names_a_gpu_place(arguments)) {
    return arguments.device->is_cuda() ? "--device names a GPU, but --on leaves it out"
                                       : "--on needs a GPU, but --device cpu leaves it out";
  }
  return std::nullopt;
}

void run_bench(const BenchArguments& arguments) {
  const BenchMachine machine = find_machine(arguments);
  const bench::SurveyPlan plan{
      .shapes = shapes_to_time(arguments, machine),
      .fits = arguments.fits,
      .settings = arguments.settings,
      .places = places_to_time(arguments, machine),
      .gpu = machine.gpu ? std::optional(machine.gpu->device) : std::nullopt,
      .seconds = arguments.seconds.value_or(arguments.shrink == 1 ? 1 : 0),
      .shrink = arguments.shrink};
  for (const Shape& shape : plan.shapes) check_shape_fits(shape, plan.shrink);
  bench::run_survey(plan, *make_bench_report(arguments.format, plan, machine));
}

}  // namespace tallfit::cli
