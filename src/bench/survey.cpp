#include "src/bench/survey.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "src/bench/pinning.hpp"
#include "src/bench/workload.hpp"
#include "src/core/backends.hpp"
#include "tallfit/descent.hpp"
#include "tallfit/lda.hpp"

namespace tallfit::bench {
namespace {

struct Answer {
  Matrix coef;
  DType product = DType::float64;
};

/// With default settings, on the first `rows` rows.
Answer run_fit(Fit fit, Context& context, const Workload& work, Index rows) {
  const auto answer_of = [](auto model) {
    return Answer{std::move(model.coef), model.arithmetic.product};
  };
  const MatrixView x = work.x.row_range(0, rows);
  if (fit == Fit::lda) return answer_of(fit_lda(context, x, work.labels.row_range(0, rows)));
  const MatrixView y = work.y.row_range(0, rows);
  return answer_of(fit == Fit::descent ? fit_descent(context, x, y).model
                                       : fit_regression(context, x, y));
}

/// Times one shape in each place. The CPU comes first, because the others are held against it.
class ShapeSurvey {
 public:
  ShapeSurvey(const SurveyPlan& plan, const Shape& shape) : plan_(&plan), work_(shape) {
    result_.shape = shape;
  }

  void on_cpu() { time_fits(Place::cpu, work_.context); }

  void on_gpu(Device gpu) {
    result_.first_choice = automatic_choice(GpuState::cold);
    result_.later_choice = automatic_choice(GpuState::warm);
    from_host_rows(gpu);
    try {
      work_.move_to(gpu);
      time_fits(Place::device_rows, work_.context);
    } catch (const OutOfDeviceMemory& error) {
      result_.skipped.push_back(std::string("device rows: ") + error.what());
    }
  }

  ShapeTimings result() && { return std::move(result_); }

 private:
  struct Baseline {
    Matrix coef;
    double seconds = 0;
  };

  void from_host_rows(Device gpu) {
    Context context({.device = gpu});
    time_fits(Place::host_rows, context);
    std::vector<std::shared_ptr<void>> pins;
    try {
      for (const MatrixView& view : {work_.x, work_.y, work_.labels}) {
        pins.push_back(pin(view, gpu));
      }
    } catch (const DeviceError& error) {
      result_.skipped.push_back(std::string("pinned rows: ") + error.what());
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
    const Index rows = work_.x.rows;
    for (const Fit fit : plan_->fits) {
      // A few rows load the code and make the handles, for a fit so long that it runs only once.
      run_fit(fit, context, work_, std::min(rows, 4 * (work_.x.cols + kClasses)));
      Answer answer;
      const BestRun best =
          best_run_within(plan_->seconds, [&] { answer = run_fit(fit, context, work_, rows); });
      const Cost cost = fit_cost(work_.x, fit == Fit::lda ? work_.labels : work_.y);
      Timing timing{fit, place, cost, best, answer.product, std::nullopt, std::nullopt};
      if (place == Place::cpu) {
        baselines_[fit] = {std::move(answer.coef), best.seconds};
      } else {
        const Baseline& cpu = baselines_.at(fit);
        timing.speed_up = cpu.seconds / best.seconds;
        timing.difference = relative_difference(answer.coef.values(), cpu.coef.values());
      }
      result_.timings.push_back(timing);
    }
  }

  const SurveyPlan* plan_;
  Workload work_;
  std::map<Fit, Baseline> baselines_;
  ShapeTimings result_{};
};

}  // namespace

double Survey::floor_seconds(const Timing& timing) const {
  if (timing.place == Place::cpu) return cpu.floor_seconds(timing.cost);
  return (timing.place == Place::device_rows ? gpu->device_rows : gpu->host_rows)
      .floor_seconds(timing.cost);
}

Survey run_survey(const SurveyPlan& plan, const std::function<void(Index)>& progress) {
  Survey survey;
  CpuGauge gauge(plan.shrink);
  if (plan.gpu) survey.gpu = measure_gpu_ceilings(*plan.gpu, plan.shrink);
  for (const Shape& shape : plan.shapes) {
    progress(std::ssize(survey.shapes));
    ShapeSurvey one(plan, shape);
    gauge.sample();
    one.on_cpu();
    gauge.sample();
    if (plan.gpu) one.on_gpu(*plan.gpu);
    survey.shapes.push_back(std::move(one).result());
    std::ranges::stable_sort(survey.shapes.back().timings, {}, &Timing::fit);
  }
  survey.cpu = gauge.best();
  return survey;
}

}  // namespace tallfit::bench
