// Each step takes r = Xθ − y and g = Xᵀr + λθ, centres g, and subtracts δ = WᵀWg from θ. The factor
// only steers: the answer is as good as g, and as θ itself, which is why both are double-doubles.
#include "src/models/refinement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/common/double_double.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/core/resident.hpp"
#include "src/models/residuals.hpp"

namespace tallfit {
namespace {

constexpr Index kMostSteps = 30;
/// Steps do not shrink evenly when the condition is high, so a few may fail to before it gives up.
constexpr int kMostSetbacks = 3;

/// How one target's last step compares with its solution, both in the units of y.
struct Progress {
  double step = 0;
  double solution = 0;
  double smallest_term = std::numeric_limits<double>::infinity();

  void add(double change, double value, double scale) {
    if (scale == 0) return;
    step = std::hypot(step, change * scale);
    solution = std::hypot(solution, value * scale);
    smallest_term = std::min(smallest_term, std::abs(value * scale));
  }
};

class Refiner {
 public:
  Refiner(const MomentsData& moments, const RegressionModel& model, Index first, Index count)
      : moments_(&moments),
        model_(&model),
        n_(model.coef.cols()),
        first_(first),
        count_(count),
        sums_(count * (n_ + 2)) {
    for (Index t = first; t < first + count; ++t) {
      // The rounded intercept would start every residual off by the rounding of a large mean.
      DoubleDouble intercept = mean_times(n_ + t, 1);
      for (Index j = 0; j < n_; ++j) intercept = intercept + mean_times(j, -model.coef(t, j));
      theta_.push_back(normalized(intercept));
      for (const double value : model.coef.row(t)) theta_.push_back({value});
    }
  }

  /// Runs the pass, and returns each target's centred gradient.
  Matrix gradients(Peers& peers, Backend& backend, const Rows& rows) {
    std::ranges::fill(sums_, DoubleDouble{});
    const Resident<const DoubleDouble> theta(backend, theta_);
    const Resident<DoubleDouble> sums(backend, sums_, Contents::zeros);
    backend.add_exact_gradient(rows, {theta.data(), sums.data()});
    sums.fetch();
    peers.add("exact gradient", sums_);

    Matrix centred(rows.y.cols, n_);
    for (Index t = 0; t < centred.rows(); ++t) {
      const DoubleDouble total = sum(t, 0);
      for (Index j = 0; j < n_; ++j) {
        const DoubleDouble shift = mean_times(j, -total.high) + mean_times(j, -total.low);
        centred(t, j) = (sum(t, j + 1) + shift + parameter(t, j + 1) * model_->ridge).rounded();
      }
    }
    return centred;
  }

  /// Subtracts a correction, and sets `residual_squares` to what is then left.
  Progress correct(Index t, std::span<const double> gradient, std::span<const double> delta,
                   double& residual_squares) {
    const double weight = moments_->weights[0];
    const double mean_residual = model_->has_intercept ? sum(t, 0).rounded() / weight : 0;
    DoubleDouble intercept_change{-mean_residual};
    residual_squares =
        sum(t, n_ + 1).rounded() - weight * square(mean_residual) - dot(gradient, delta);
    Progress progress;
    for (Index j = 0; j < n_; ++j) {
      DoubleDouble& value = parameter(t, j + 1);
      residual_squares += model_->ridge * delta[j] * (2 * value.high - delta[j]);
      value = normalized(value + DoubleDouble{-delta[j]});
      intercept_change = intercept_change + mean_times(j, delta[j]);
      progress.add(delta[j], value.high,
                   std::sqrt(total_squares(*moments_, j, model_->has_intercept)));
    }
    // If the correction accounts for all of the residuals, what is left is its own rounding.
    if (residual_squares <= 1e-10 * sum(t, n_ + 1).high) residual_squares = 0;
    parameter(t, 0) = normalized(parameter(t, 0) + intercept_change);
    if (model_->has_intercept) {
      progress.smallest_term =
          std::min(progress.smallest_term, std::abs(parameter(t, 0).high) * std::sqrt(weight));
    }
    return progress;
  }

  void store_in(RegressionModel& model) {
    for (Index t = 0; t < count_; ++t) {
      // A term this far below the target is what double-double's rounding leaves of an exact 0.
      const double dust = 1e-28 * std::sqrt(moments_->uncentred_square(n_ + first_ + t));
      const auto cleaned = [&](Index j, double norm) {
        const double value = parameter(t, j).rounded();
        return model_->ridge == 0 && std::abs(value) * norm < dust && std::isfinite(dust) ? 0.0
                                                                                          : value;
      };
      model.intercept[first_ + t] = cleaned(0, std::sqrt(moments_->weights[0]));
      for (Index j = 0; j < n_; ++j) {
        model.coef(first_ + t, j) = cleaned(j + 1, std::sqrt(moments_->uncentred_square(j)));
      }
    }
  }

 private:
  DoubleDouble& parameter(Index t, Index j) { return theta_[t * (n_ + 1) + j]; }
  DoubleDouble sum(Index t, Index j) const { return sums_[t * (n_ + 2) + j]; }

  /// Without an intercept nothing is centred.
  DoubleDouble mean_times(Index col, double factor) const {
    if (!model_->has_intercept) return {};
    return exact_sum(moments_->pilots(0, col), moments_->offsets(0, col)) * factor;
  }

  const MomentsData* moments_;
  const RegressionModel* model_;
  Index n_;
  Index first_;  // The other members number the targets from this one.
  Index count_;
  std::vector<DoubleDouble> theta_;
  std::vector<DoubleDouble> sums_;
};

}  // namespace

bool refine_in_double_double(Evidence& evidence, const Whitener& whitener, Index first,
                             std::span<double> residual_squares, RegressionModel& model) {
  Peers& peers = evidence.call().peers();
  const MomentsData& moments = evidence.moments();
  Rows rows = *evidence.rows();
  rows.y = rows.y.col_range(first, std::ssize(residual_squares));
  // The most of one step's correction that can be left for the next.
  double leftover = std::min(1.0, 100 * kRoundoff * whitener.condition());
  peers.agree("leftover", {&leftover, 1});
  peers.agree("start", model.coef.values());
  Refiner refiner(moments, model, first, rows.y.cols);
  double least_error = std::numeric_limits<double>::infinity();
  double error = least_error;
  int setbacks = 0;
  bool done = false;
  for (Index step = 0; !done && step < kMostSteps && setbacks < kMostSetbacks; ++step) {
    const Matrix gradients = refiner.gradients(peers, evidence.backend(), rows);
    evidence.count_passes(1);
    ++model.refinement_steps;
    Matrix deltas = whitener.unwhiten(whitener.whiten(gradients));
    peers.agree("correction", deltas.values());
    if (!all_finite(deltas.values())) return false;
    done = true;
    error = 0;
    for (Index t = 0; t < rows.y.cols; ++t) {
      const Progress progress =
          refiner.correct(t, gradients.row(t), deltas.row(t), residual_squares[t]);
      const double target =
          std::sqrt(total_squares(moments, rows.x.cols + first + t, model.has_intercept));
      const double size = std::max(progress.solution, kRoundoff * target);
      // Every coefficient should have all its digits, but for any that is next to nothing.
      done &=
          leftover * progress.step <= kRoundoff * std::max(progress.smallest_term, 1e-10 * size);
      if (progress.step > 0) error = std::max(error, progress.step / size);
    }
    if (error > least_error / 2) ++setbacks;
    least_error = std::min(least_error, error);
  }
  if (leftover * error > 1e-10) return false;
  refiner.store_in(model);
  return true;
}

}  // namespace tallfit
