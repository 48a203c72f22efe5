// Fits of the same rows, timed on the CPU and on a GPU.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "src/bench/ceilings.hpp"
#include "src/bench/fits.hpp"
#include "src/bench/shapes.hpp"
#include "src/bench/timing.hpp"

namespace tallfit::bench {

/// Where a fit runs and, on a GPU, where its rows lie.
enum class Place { cpu, host_rows, pinned_rows, device_rows };

std::string_view name_of(Place place);

struct SurveyPlan {
  std::vector<Shape> shapes;
  std::vector<Fit> fits;
  FitSettings settings;
  std::set<Place> places;
  std::optional<Device> gpu;  ///< It is set if any of the places is on a GPU.
  double seconds;             ///< For which each fit is repeated.
  Index shrink;               ///< Of the probes.
};

struct Timing {
  Fit fit;
  Place place;
  Cost cost;
  BestRun best;
  Diagnostics diagnostics;
  /// These are set on a GPU, if the same fit was timed on the CPU.
  std::optional<double> speed_up = {};
  std::optional<double> difference = {};
};

struct ShapeTimings {
  Shape shape;
  std::vector<Timing> timings = {};
  /// What an automatic context takes for host rows, before and after it has started the GPU.
  Device first_choice = {};
  Device later_choice = {};
  /// Each names a place that the rows could not be put in or a fit that was refused, and says why.
  std::vector<std::string> skipped = {};
};

struct Survey {
  std::vector<ShapeTimings> shapes;
  std::optional<Ceilings> cpu;
  std::optional<GpuCeilings> gpu;

  /// The CPU's ceilings are the best so far, so its floors can fall until the survey has ended.
  double floor_seconds(const Timing& timing) const;
};

/// Hears of each result as it comes. The survey's last shape is the one that is being timed.
class SurveyObserver {
 public:
  virtual ~SurveyObserver() = default;

  virtual void on_ceilings(const Survey& /*survey*/) {}
  virtual void on_shape(const Survey& /*survey*/) {}
  virtual void on_timing(const Survey& /*survey*/, const Timing& /*timing*/) {}
  virtual void on_skip(const Survey& /*survey*/, const std::string& /*why*/) {}
  virtual void on_end(const Survey& survey) = 0;
};

void run_survey(const SurveyPlan& plan, SurveyObserver& observer);

}  // namespace tallfit::bench
