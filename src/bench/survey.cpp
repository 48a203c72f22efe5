#include "src/bench/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "src/bench/pinning.hpp"
#include "src/core/backends.hpp"

namespace tallfit::bench {
namespace {

/// Adds one shape to a survey. The CPU comes first, because the other places are held against it.
class ShapeSurvey {
 public:
  ShapeSurvey(const SurveyPlan& plan, const Shape& shape, Survey& survey, SurveyObserver& observer)
      : plan_(&plan), survey_(&survey), observer_(&observer), work_(shape) {
    survey.shapes.push_back({shape});
    if (plan.gpu) {
      result().first_choice = automatic_choice(GpuState::cold);
      result().later_choice = automatic_choice(GpuState::warm);
    }
    observer.on_shape(survey);
  }

  void on_cpu() { time_fits(Place::cpu, work_.context); }

  void on_gpu(Device gpu) {
    from_host_rows(gpu);
    if (!plan_->places.contains(Place::device_rows)) return;
    try {
      work_.move_to(gpu);
      time_fits(Place::device_rows, work_.context);
    } catch (const OutOfDeviceMemory& error) {
      skip("device rows", error.what());
    }
  }

 private:
  struct Baseline {
    std::vector<double> values;
    double seconds = 0;
  };

  ShapeTimings& result() { return survey_->shapes.back(); }

  void skip(std::string_view what, std::string_view why) {
    result().skipped.push_back(fmt::format("{}: {}", what, why));
    observer_->on_skip(*survey_, result().skipped.back());
  }

  void from_host_rows(Device gpu) {
    Context context({.device = gpu});
    if (plan_->places.contains(Place::host_rows)) time_fits(Place::host_rows, context);
    if (!plan_->places.contains(Place::pinned_rows)) return;
    std::vector<std::shared_ptr<void>> pins;
    try {
      for (const MatrixView& view : {work_.x, work_.y, work_.labels}) {
        pins.push_back(pin(view, gpu));
      }
    } catch (const DeviceError& error) {
      skip("pinned rows", error.what());
      return;
    }
    time_fits(Place::pinned_rows, context);
  }

  Device automatic_choice(GpuState state) const {
    const Rows rows{work_.x, work_.y};
    const bool gains = gpu_gains(rows, moments_flops_per_row(rows), make_cpu_backend(0)->rates(),
                                 state, first_gpu_rates);
    return gains ? Device::cuda() : Device::cpu();
  }

  void time_fits(Place place, Context& context) {
    for (const Fit fit : plan_->fits) {
      warm_up(fit, context);
      try {
        time_fit(fit, place, context);
      } catch (const NumericalError& error) {
        skip(fmt::format("{} on {}", name_of(fit), name_of(place)), error.what());
      }
    }
  }

  /// A few rows load the code and make the handles, for a fit so long that it runs only once.
  void warm_up(Fit fit, Context& context) const try {
    run_fit(fit, plan_->settings, context, work_, std::min(work_.x.rows, tall_rows(work_.shape())));
  } catch (const NumericalError&) {
    return;  // A few rows are worse conditioned than all of them, which may still be fitted.
  }

  void time_fit(Fit fit, Place place, Context& context) {
    Answer answer;
    const BestRun best = best_run_within(plan_->seconds, [&] {
      answer = run_fit(fit, plan_->settings, context, work_, work_.x.rows);
    });
    Timing timing{fit, place, cost_of(fit, work_), best, answer.diagnostics};
    if (place == Place::cpu) {
      baselines_[fit] = {std::move(answer.values), best.seconds};
    } else if (const auto cpu = baselines_.find(fit); cpu != baselines_.end()) {
      timing.speed_up = cpu->second.seconds / best.seconds;
      timing.difference = relative_difference(answer.values, cpu->second.values);
    }
    result().timings.push_back(timing);
    observer_->on_timing(*survey_, timing);
  }

  const SurveyPlan* plan_;
  Survey* survey_;
  SurveyObserver* observer_;
  Workload work_;
  std::map<Fit, Baseline> baselines_;
};

}  // namespace

std::string_view name_of(Place place) {
  return std::array{"cpu", "gpu, host rows", "gpu, pinned rows",
                    "gpu, device rows"}[static_cast<int>(place)];
}

double Survey::floor_seconds(const Timing& timing) const {
  if (timing.place == Place::cpu) return cpu->floor_seconds(timing.cost);
  return (timing.place == Place::device_rows ? gpu->device_rows : gpu->host_rows)
      .floor_seconds(timing.cost);
}

void run_survey(const SurveyPlan& plan, SurveyObserver& observer) {
  Survey survey;
  std::optional<CpuGauge> gauge;
  if (plan.places.contains(Place::cpu)) survey.cpu = gauge.emplace(plan.shrink).best();
  if (plan.gpu) survey.gpu = measure_gpu_ceilings(*plan.gpu, plan.shrink);
  observer.on_ceilings(survey);

  const auto read_cpu = [&] {
    gauge->sample();
    survey.cpu = gauge->best();
  };
  for (const Shape& shape : plan.shapes) {
    ShapeSurvey one(plan, shape, survey, observer);
    if (gauge) {
      read_cpu();
      one.on_cpu();
      read_cpu();
    }
    if (plan.gpu) one.on_gpu(*plan.gpu);
    std::ranges::stable_sort(survey.shapes.back().timings, {}, &Timing::fit);
  }
  observer.on_end(survey);
}

}  // namespace tallfit::bench
