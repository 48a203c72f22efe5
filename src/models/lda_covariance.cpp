#include "src/models/lda_covariance.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/algebra/dense.hpp"
#include "src/algebra/rank.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/models/between_classes.hpp"
#include "src/models/narrow_lda.hpp"
#include "src/models/narrow_solves.hpp"
#include "src/models/shrinkage.hpp"

namespace tallfit {
namespace {

/// A direction that separates the classes perfectly gets this share of its total variance: enough
/// to settle the class, yet leaving eight digits to tell apart the classes that tie along it.
constexpr double kVarianceFloor = 1e-8;

bool class_means_differ(const MomentsData& moments, Index col) {
  for (Index k = 1; k < moments.pilots.rows(); ++k) {
    if (moments.mean(k, col) != moments.mean(0, col)) return true;
  }
  return false;
}

/// Rows for W: the directions with no variance within the classes but some between them.
Matrix separating_directions(Backend& backend, const MomentsData& moments,
                             const RevealedRank& revealed, double cutoff) {
  const Matrix null = revealed.null_directions();
  const Matrix deviations = moments.means_about(moments.pilots.row(0));
  const Matrix between = between_class_factor(backend, deviations, normalized(moments.weights),
                                              BetweenCentre::prior_weighted);
  const Spectrum spectrum =
      singular_spectrum(backend, product(backend, between, null, Transpose::yes));
  // Rounding may be alike within a class, and add up over the directions.
  const double noise = 4 * cutoff * std::sqrt(static_cast<double>(null.rows()));
  const Index count =
      std::ranges::count_if(spectrum.values, [&](double value) { return value > noise; });
  Matrix mixtures = block_of(spectrum.vectors, 0, 0, count, null.rows());
  for (Index i = 0; i < count; ++i) {
    for (double& value : mixtures.row(i)) value /= spectrum.values[i] * std::sqrt(kVarianceFloor);
  }
  return product(backend, std::move(mixtures), null);
}

Whitener whiten_from_factor(Evidence& evidence, std::span<const double> norms, double cutoff,
                            LdaModel& model) {
  Backend& backend = evidence.backend();
  const MomentsData& moments = evidence.moments();
  const Index n = moments.width();
  const double total = moments.total_weight();
  Matrix factor = scaled(evidence.factor().rows, std::sqrt((1 - model.shrinkage) / total));
  const double added = model.shrinkage * mean_diagonal(moments.scatter) / total;
  if (added > 0) factor = triangular_of(backend, factor, scaled_identity(n, n, std::sqrt(added)));
  std::vector<double> spreads(n);
  Index varying = 0;
  for (Index j = 0; j < n; ++j) {
    spreads[j] = std::sqrt((1 - model.shrinkage) * moments.scatter(j, j) / total + added);
    varying += moments.scatter(j, j) > 0 || class_means_differ(moments, j) ? 1 : 0;
  }

  const RevealedRank revealed = added > 0 ? RevealedRank(backend, factor, spreads, kLeastCutoff)
                                          : RevealedRank(backend, factor, norms, cutoff);
  model.rank = revealed.rank();
  model.dependent_columns = revealed.dependent_columns();
  Whitener pseudo_inverse = revealed.factor_within(0, spreads).whitener;
  evidence.require_digits(pseudo_inverse.condition());
  // With fewer rows, some direction would separate the classes perfectly by chance.
  if (model.rank == n || added > 0 || moments.rows < varying + std::ssize(moments.classes)) {
    return pseudo_inverse;
  }
  // The null directions of a scatter are less exact than those of the rows.
  const double noise = std::max(cutoff, std::min(1e-14 * evidence.factor().blur, 1e-6));
  return {
      backend,
      stacked(pseudo_inverse.matrix(), separating_directions(backend, moments, revealed, noise)),
      pseudo_inverse.condition()};
}

/// N Σ, with the model's shrinkage set to the amount in it.
Matrix shrunk_scatter(Evidence& evidence, const Shrinkage& shrinkage, LdaModel& model) {
  const MomentsData& moments = evidence.moments();
  if (shrinkage == Shrinkage(ShrinkageRule::ledoit_wolf)) {
    evidence.call().require(evidence.rows() != nullptr,
                            "Ledoit-Wolf shrinkage needs the rows again; moments allow OAS, or a "
                            "number");
    LedoitWolf estimate =
        ledoit_wolf(evidence.call().peers(), evidence.backend(), *evidence.rows(), moments);
    evidence.count_passes(estimate.passes);
    model.shrinkage = estimate.mean_shrinkage;
    return model.shrinkage > 0 ? std::move(estimate.scatter) : Matrix(moments.scatter);
  }
  model.shrinkage = std::holds_alternative<double>(shrinkage) ? std::get<double>(shrinkage)
                                                              : oas_shrinkage(moments);
  Matrix scatter = scaled(moments.scatter, 1 - model.shrinkage);
  const double added = model.shrinkage * mean_diagonal(moments.scatter);
  for (Index j = 0; j < scatter.rows(); ++j) scatter(j, j) += added;
  return scatter;
}

}  // namespace

std::optional<Whitener> whiten_by_covariance(Evidence& evidence, const LdaOptions& options,
                                             bool confirms, LdaModel& model) {
  const MomentsData& moments = evidence.moments();
  const double total = moments.total_weight();
  RankScale scale = evidence.rank_scale(options.rank_tolerance);
  for (double& norm : scale.norms) norm /= std::sqrt(total);

  Matrix covariance = scaled(shrunk_scatter(evidence, options.shrinkage, model), 1 / total);
  if (model.shrinkage > 0 && options.keep_scatter != KeepScatter::none) {
    model.shrunk_covariance = covariance;
  }
  const Matrix narrow_covariance = confirms ? covariance : Matrix();
  auto whitener = Whitener::by_cholesky(evidence.backend(), std::move(covariance));
  bool trusted = whitener && whitener->has_condition_within(kMostSafeCondition) &&
                 (model.shrinkage > 0 || whitener->is_clear_of(scale.cutoff, scale.norms));
  if (trusted) {
    model.rank = whitener->rank();
    model.dependent_columns = whitener->constant_columns();
    trusted = std::ranges::none_of(model.dependent_columns,
                                   [&](Index col) { return class_means_differ(moments, col); });
  }
  if (confirms) {
    if (evidence.call().peers().any("hopeless", !trusted)) return std::nullopt;
    model.condition = whitener.value().condition();
    return confirmed_whitener(evidence, whitener.value(), narrow_covariance, model);
  }
  if (moments.is_narrow()) {
    if (!trusted) throw_for_no_digits(evidence);
    model.arithmetic.error_estimate =
        estimated_error(evidence, narrow_condition(evidence, whitener.value()));
  } else if (!trusted && model.shrinkage > 0 &&
             options.shrinkage == Shrinkage(ShrinkageRule::ledoit_wolf)) {
    // That Σ is no multiple of S_w, so it has no factor in the rows. A little shrinkage goes far.
    if (!whitener || !(whitener->condition() <= 1e3 * kMostSafeCondition)) {
      throw NumericalError(evidence.call().message(
          "Ledoit-Wolf leaves the covariance too badly conditioned; choose the "
          "shrinkage, or none"));
    }
    model.rank = whitener->rank();
  } else if (!trusted) {
    whitener = whiten_from_factor(evidence, scale.norms, scale.cutoff, model);
  }
  model.condition = whitener->condition();
  return whitener;
}

}  // namespace tallfit
