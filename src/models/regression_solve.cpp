// The system is factored by Cholesky on the moments or, if that would leave its rank in doubt or
// too few digits, from a factor of the rows. Each target is then refined as far as ten digits need.
// Without the rows nothing is refined, and six digits must do. A narrow scatter has only Cholesky.
#include "src/models/regression_solve.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/algebra/rank.hpp"
#include "src/core/collective.hpp"
#include "src/core/cost_model.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/models/float64_refinement.hpp"
#include "src/models/narrow_solves.hpp"
#include "src/models/normal_equation.hpp"
#include "src/models/refinement.hpp"
#include "src/models/refinement_choice.hpp"
#include "src/models/residuals.hpp"
#include "src/moments/triangular_factor.hpp"

namespace tallfit {
namespace {

/// Standard errors are not refined. Up to here they keep eight digits.
constexpr double kMostConditionForInference = 1e7;
/// Past this, the residuals may be too small to be worked out from those before a step.
constexpr double kMostNarrowCancellation = 1e5;
/// With fewer features, solving from the rows' factor costs less than the passes that it spares.
constexpr Index kManyFeatures = 128;

class Solve {
 public:
  Solve(Evidence& evidence, const RegressionOptions& options)
      : evidence_(evidence),
        call_(evidence.call()),
        backend_(evidence.backend()),
        moments_(evidence.moments()),
        options_(options),
        n_(evidence.description().features),
        targets_(evidence.description().targets),
        scale_(evidence.rank_scale(options.rank_tolerance)) {
    model_.has_intercept = options.intercept;
    model_.ridge = options.ridge;
    model_.rows = moments_.rows;
    model_.device = moments_.device;
  }

  RegressionModel run() && {
    if (options_.solver != Solver::qr && by_cholesky()) return std::move(model_);
    if (options_.solver == Solver::normal) {
      throw NumericalError(
          call_.message("XᵀX is singular, or too badly conditioned for the normal equation; the "
                        "solvers auto and qr can fit these data"));
    }
    if (!by_qr()) {
      throw NumericalError(
          call_.message("refinement did not converge; bring the features to similar scales, or "
                        "raise the rank tolerance"));
    }
    return std::move(model_);
  }

  RegressionModel estimate() && {
    const std::optional<Whitener> whitener = cholesky(options_.ridge);
    if (!whitener || (options_.ridge == 0 && !take_full_rank(*whitener))) {
      throw_for_no_digits(evidence_);
    }
    std::vector<double> squares;
    const double condition = narrow_condition(evidence_, *whitener);
    double amplification = 0;
    for (const Sizes& sizes : solve_with(*whitener)) {
      amplification = std::max(amplification, condition * sizes.spread_over_fit());
      if (wants_inference()) amplification = std::max(amplification, sizes.cancellation());
      squares.push_back(std::max(sizes.residual, 0.0));
    }
    model_.arithmetic.error_estimate = estimated_error(evidence_, amplification);
    finish(*whitener, squares);
    return std::move(model_);
  }

  std::optional<RegressionModel> confirmed() && {
    const std::optional<Whitener> judge = cholesky(0);
    const std::optional<Whitener> ridged =
        options_.ridge > 0 ? cholesky(options_.ridge) : std::nullopt;
    const std::optional<Whitener>& solver = options_.ridge > 0 ? ridged : judge;
    bool hopeful = judge && solver && take_full_rank(*judge);
    bool fits_closely = false;
    for (const Sizes& sizes : hopeful ? solve_with(solver.value()) : std::vector<Sizes>()) {
      hopeful &= solver.value().condition() * sizes.spread_over_fit() <= kMostAmplification;
      fits_closely |= sizes.cancellation() > kMostNarrowCancellation;
    }
    if (call_.peers().any("hopeless", !hopeful)) return std::nullopt;
    const Confirmed when = call_.peers().any("close fit", fits_closely)
                               ? Confirmed::in_last_pass
                               : Confirmed::after_last_step;
    const auto squares = refine_in_float64(evidence_, solver.value(), judge.value(), when, model_);
    if (!finish(solver.value(), squares)) return std::nullopt;
    model_.intercept = intercepts_for(moments_, model_.coef, options_.intercept);
    return std::move(model_);
  }

 private:
  /// Sets the rank, if no direction is near the cutoff.
  bool take_full_rank(const Whitener& whitener) {
    if (!whitener.is_clear_of(scale_.cutoff, scale_.norms)) return false;
    model_.rank = whitener.rank();
    model_.dependent_columns = whitener.constant_columns();
    return true;
  }

  RevealedRank take_rank(const Matrix& factor, double least_cutoff) {
    RevealedRank revealed(backend_, factor, scale_.norms, std::max(scale_.cutoff, least_cutoff));
    model_.rank = revealed.rank();
    model_.dependent_columns = revealed.dependent_columns();
    return revealed;
  }

  /// Sets the solution of the normal equation.
  std::vector<Sizes> solve_with(const Whitener& whitener) {
    return solve_with(whitener, whitener.whiten(products_with_features(moments_, n_, targets_, n_,
                                                                       options_.intercept)));
  }

  std::vector<Sizes> solve_with(const Whitener& whitener, const Matrix& whitened) {
    set_solution(whitener, whitened);
    std::vector<double> diagonal(n_);
    for (Index j = 0; j < n_; ++j) {
      diagonal[j] = total_squares(moments_, j, options_.intercept) + options_.ridge;
    }
    std::vector<Sizes> all;
    for (Index t = 0; t < targets_; ++t) {
      const auto theta = model_.coef.row(t);
      const double total = total_squares(moments_, n_ + t, options_.intercept);
      double terms = 0;
      for (Index j = 0; j < n_; ++j) terms += square(theta[j]) * diagonal[j];
      all.push_back(
          {total, moments_.uncentred_square(n_ + t), terms,
           total - dot(whitened.row(t), whitened.row(t)) - options_.ridge * dot(theta, theta)});
    }
    return all;
  }

  std::optional<Whitener> cholesky(double ridge) const {
    Matrix system = normal_matrix(moments_, n_, options_.intercept, ridge);
    if (!all_finite(system.values())) {
      throw NumericalError(call_.message("XᵀX overflows; rescale the features"));
    }
    std::optional<Whitener> whitener = Whitener::by_cholesky(backend_, std::move(system));
    if (whitener && !(whitener->condition() <= kMostRefinableCondition)) whitener.reset();
    return whitener;
  }

  bool by_cholesky() {
    std::optional<Whitener> whitener = cholesky(0);
    const bool is_clear = whitener && take_full_rank(*whitener);
    // A ridge can be solved whatever the rank, which the rows' factor then only reports.
    const bool ranks_apart = !is_clear && options_.solver != Solver::normal;
    if (!is_clear && options_.ridge == 0) return false;
    if (ranks_apart && (evidence_.rows() == nullptr || is_small() || n_ < kManyFeatures))
      return false;
    if (options_.ridge > 0) whitener = cholesky(options_.ridge);
    if (!whitener ||
        (wants_inference() && !whitener->has_condition_within(kMostConditionForInference))) {
      return false;
    }

    model_.solver = Solver::normal;
    const std::vector<Sizes> sizes = solve_with(*whitener);
    const std::vector<Refinement> needs = refinements_for(*whitener, sizes);
    if (ranks_apart) {
      // Without its absent directions, the system may need less.
      if (std::ranges::min(needs) == Refinement::double_double) return false;
      take_rank(system_factor(FactorPurpose::rank), 0);
    }
    if (evidence_.rows() != nullptr || std::ranges::max(needs) == Refinement::none) {
      return finish(*whitener, refine(*whitener, sizes, needs));
    }
    if (whitener->condition() > kMostStreamedCondition ||
        (evidence_.has_factor() && options_.solver != Solver::normal)) {
      return false;
    }
    return finish(*whitener, residuals_by_factor(*whitener));
  }

  bool is_small() const {
    return evidence_.rows() != nullptr && call_.peers().total_rows() * n_ <= kAlwaysRefinedValues;
  }

  /// What each target needs, as rank 0 sees it.
  std::vector<Refinement> refinements_for(const Whitener& whitener,
                                          std::span<const Sizes> targets) const {
    std::vector<Refinement> needs(targets_, Refinement::double_double);
    if (is_small() || options_.solver == Solver::qr) return needs;
    std::vector<double> codes(targets_);
    for (Index t = 0; t < targets_; ++t)
      codes[t] = static_cast<int>(refinement_for(whitener, targets[t]));
    call_.peers().agree("refinements", codes);
    for (Index t = 0; t < targets_; ++t)
      needs[t] = static_cast<Refinement>(static_cast<int>(codes[t]));
    return needs;
  }

  /// Returns each target's ‖Xθ − y‖², or nothing if refinement does not converge.
  std::optional<std::vector<double>> refine(const Whitener& whitener, std::span<const Sizes> sizes,
                                            std::vector<Refinement> needs) {
    std::vector<double> squares(targets_);
    std::ranges::transform(sizes, squares.begin(), &Sizes::residual);
    model_.refinement_steps = 0;
    const bool observes = std::ranges::count(needs, Refinement::float64_observed) > 0;
    if (observes || std::ranges::count(needs, Refinement::float64) > 0) {
      const Matrix start = model_.coef;
      if (auto refined =
              refine_in_float64(evidence_, whitener, whitener,
                                observes ? Confirmed::both : Confirmed::after_last_step, model_)) {
        squares = std::move(*refined);
        model_.intercept = intercepts_for(moments_, model_.coef, options_.intercept);
      } else {
        model_.coef = start;
        std::ranges::replace_if(
            needs, [](Refinement need) { return need != Refinement::none; },
            Refinement::double_double);
      }
    }
    for (Index first = 0, last = 0; first < targets_; first = last) {
      while (last < targets_ && needs[last] == needs[first]) ++last;
      if (needs[first] == Refinement::double_double &&
          !refine_in_double_double(evidence_, whitener, first,
                                   std::span(squares).subspan(first, last - first), model_)) {
        return std::nullopt;
      }
    }
    return squares;
  }

  /// Each target's ‖Xθ − y‖², if there are no rows and the scatter has lost it.
  std::vector<double> residuals_by_factor(const Whitener& whitener) {
    evidence_.require_digits(whitener.condition());
    if (wants_inference()) evidence_.require_residuals();
    const Matrix factor = system_factor();
    std::vector<double> squares(targets_);
    for (Index t = 0; t < targets_; ++t) {
      for (Index i = 0; i < factor.rows(); ++i) {
        squares[t] += square(dot(model_.coef.row(t), factor.row(i)) - factor(i, n_ + t));
      }
    }
    return squares;
  }

  Matrix system_factor(FactorPurpose purpose = FactorPurpose::refinement) const {
    const Matrix& centred = evidence_.factor(purpose).rows;
    return options_.intercept ? centred : about_zero(centred, moments_);
  }

  bool by_qr() {
    if (options_.solver == Solver::qr && evidence_.rows() != nullptr && !evidence_.has_factor()) {
      evidence_.factor_by_qr();
    }
    const Matrix factor = system_factor();
    model_.solver = Solver::qr;
    // A direction barely above the least cutoff may be too weak even for double-double. Then it is
    // dropped too, and the rank says so.
    for (const double least : {0.0, 10 * kLeastCutoff, 100 * kLeastCutoff}) {
      RevealedRank revealed = take_rank(factor, least);
      if (options_.ridge > 0) {
        revealed = RevealedRank::ignoring_input_rounding(backend_, factor, n_,
                                                         std::max(kLeastCutoff, least));
      }
      const FactoredSystem system = revealed.factor_within(options_.ridge);
      // Later updates could not go on from a blurred factor of such ill-conditioned rows.
      if (evidence_.rows() != nullptr && evidence_.factor().blur > kMostStreamedCondition &&
          call_.peers().any("blur", system.whitener.condition() > kMostStreamedCondition)) {
        evidence_.factor_by_qr();
        return by_qr();
      }
      const Whitener& whitener = system.whitener;
      const std::vector<Sizes> sizes = solve_with(whitener, system.whitened_targets);
      if (evidence_.rows() == nullptr) return finish(whitener, residuals_by_factor(whitener));
      if (finish(whitener, refine(whitener, sizes, refinements_for(whitener, sizes)))) return true;
    }
    return false;
  }

  bool wants_inference() const { return options_.inference && options_.ridge == 0; }

  void set_solution(const Whitener& whitener, const Matrix& whitened_targets) {
    model_.condition = whitener.condition();
    model_.coef = whitener.unwhiten(whitened_targets);
    model_.intercept = intercepts_for(moments_, model_.coef, options_.intercept);
    if (!all_finite(model_.coef.values()) || !all_finite(model_.intercept)) {
      throw NumericalError(call_.message("the coefficients overflow; rescale the data"));
    }
  }

  bool finish(const Whitener& whitener,
              const std::optional<std::vector<double>>& residual_squares) {
    if (!residual_squares) return false;
    model_.arithmetic.product = moments_.product;
    model_.arithmetic.passes = evidence_.arithmetic().passes;
    model_.training = score_from(call_, moments_, *residual_squares, options_.intercept);
    if (!wants_inference()) return true;
    Uncertainty& uncertainty = model_.uncertainty.emplace();
    uncertainty.whitener = whitener.matrix();
    for (Index j = 0; j < n_; ++j) {
      uncertainty.centre.push_back(options_.intercept ? moments_.mean(0, j) : 0);
    }
    uncertainty.total_weight = moments_.weights[0];
    for (Index t = 0; t < targets_; ++t) {
      uncertainty.null_costs.push_back(total_squares(moments_, n_ + t, options_.intercept) /
                                       (2 * uncertainty.total_weight));
    }
    return true;
  }

  Evidence& evidence_;
  const Call& call_;
  Backend& backend_;
  const MomentsData& moments_;
  const RegressionOptions& options_;
  Index n_;
  Index targets_;
  RankScale scale_;
  RegressionModel model_;
};

}  // namespace

RegressionModel solve_regression(Evidence& evidence, const RegressionOptions& options) {
  Solve solve(evidence, options);
  RegressionModel model =
      agreed(evidence.call(),
             evidence.moments().is_narrow() ? std::move(solve).estimate() : std::move(solve).run());
  if (options.keep_moments != nullptr) *options.keep_moments = evidence.kept();
  return model;
}

std::optional<RegressionModel> confirm_regression(Evidence& evidence,
                                                  const RegressionOptions& options) {
  std::optional<RegressionModel> model = Solve(evidence, options).confirmed();
  if (!model) return std::nullopt;
  model = agreed(evidence.call(), std::move(*model));
  if (options.keep_moments != nullptr) *options.keep_moments = Moments();
  return model;
}

}  // namespace tallfit
