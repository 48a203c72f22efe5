// LDA from the class moments. Whitening by Σ = S_w / N turns both problems into plain geometry:
//
//   directions   the right singular vectors of the whitened factor of S_b / N, with J(w) = σ²
//   classifier   scoreₖ(x) = (x − m̄)ᵀΣ⁻¹dₖ − ½ dₖᵀΣ⁻¹dₖ + log πₖ,  where dₖ = mₖ − m̄
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/algebra/dense.hpp"
#include "src/core/backends.hpp"
#include "src/core/collective.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/models/between_classes.hpp"
#include "src/models/lda_covariance.hpp"
#include "src/models/lda_directions.hpp"
#include "src/models/model_shapes.hpp"
#include "src/models/narrow_solves.hpp"
#include "src/moments/census_guess.hpp"
#include "src/moments/measure.hpp"
#include "tallfit/lda.hpp"

namespace tallfit {
namespace {

void check_options(const Call& call, const LdaOptions& options, Index rows, Index classes,
                   Index n) {
  call.require(classes > 1, "there is only one class, and LDA needs at least two");
  call.require(rows > classes, "there are {} rows in {} classes; LDA needs more rows than classes",
               rows, classes);
  if (options.components) {
    const Index most = std::min(classes - 1, n);
    call.require(*options.components >= 1 && *options.components <= most,
                 "components is {}, but must be from 1 to {} for {} classes and {} features",
                 *options.components, most, classes, n);
  }
  if (!options.priors.empty()) check_priors(call, options.priors, classes);
  if (const double* const amount = std::get_if<double>(&options.shrinkage)) {
    call.require(*amount >= 0 && *amount <= 1, "shrinkage must be from 0 to 1, but is {}", *amount);
  }
  call.check_rank_tolerance(options.rank_tolerance);
}

std::string settings_of(const LdaOptions& options) {
  const double* const amount = std::get_if<double>(&options.shrinkage);
  const bool oas = options.shrinkage == Shrinkage(ShrinkageRule::oas);
  return fmt::format(
      "priors [{}], components {}, centre {}, scatter {}, shrinkage {}, rank tolerance {}, "
      "precision {}",
      fmt::join(options.priors, ", "), options.components.value_or(-1),
      static_cast<int>(options.between_centre), static_cast<int>(options.keep_scatter),
      amount != nullptr ? fmt::to_string(*amount)
      : oas             ? "oas"
                        : "auto",
      options.rank_tolerance.value_or(-1), static_cast<int>(options.precision));
}

/// Sets the model's centre and means, and returns the deviations dₖ. The two K × n matrices of
/// `moments` become the two results, so that very many classes need no more memory.
Matrix take_means(MomentsData& moments, LdaModel& model) {
  const Index classes = moments.pilots.rows();
  const Index n = moments.pilots.cols();
  model.centre = moments.centre(model.priors);
  for (Index k = 0; k < classes; ++k) {
    for (Index j = 0; j < n; ++j) {
      const double mean = moments.mean(k, j);
      moments.offsets(k, j) += moments.pilots(k, j) - model.centre[j];
      moments.pilots(k, j) = mean;
    }
  }
  model.means = std::move(moments.pilots);
  return std::move(moments.offsets);
}

/// w = S_w⁻¹(m₁ − m₂). For that w, the textbook ratio comes to wᵀ(m₁ − m₂).
TwoClassDiscriminant two_class_discriminant(const Whitener& whitener, const Matrix& deviations,
                                            double total_weight) {
  Matrix gap(1, deviations.cols());
  std::ranges::transform(deviations.row(0), deviations.row(1), gap.data(), std::minus<>());
  const Matrix whitened = whitener.whiten(gap);
  TwoClassDiscriminant result{.direction = {},
                              .ratio = dot(whitened.values(), whitened.values()) / total_weight,
                              .mean_gap = {gap.values().begin(), gap.values().end()}};
  const Matrix direction = whitener.unwhiten(whitened);
  for (const double value : direction.values()) result.direction.push_back(value / total_weight);
  return result;
}

void fit_classifier(const Whitener& whitener, Matrix deviations, LdaModel& model) {
  Matrix whitened = whitener.whiten(std::move(deviations));
  for (Index k = 0; k < whitened.rows(); ++k) {
    model.bias.push_back(std::log(model.priors[k]) - dot(whitened.row(k), whitened.row(k)) / 2);
  }
  model.coef = whitener.unwhiten(std::move(whitened));
}

Precision precision_for(const LdaOptions& options) {
  if (options.shrinkage == Shrinkage(ShrinkageRule::ledoit_wolf)) return Precision::float64;
  const bool needs_the_scatter = options.keep_scatter != KeepScatter::none ||
                                 options.shrinkage == Shrinkage(ShrinkageRule::oas) ||
                                 (options.keep_moments != nullptr && !options.may_skip_moments);
  return needs_the_scatter ? unconfirmed(options.precision) : options.precision;
}

/// `moments` are those of the evidence, and are used up. Empty if it `confirms` them, and cannot.
std::optional<LdaModel> solve_lda(Evidence& evidence, MomentsData& moments,
                                  const LdaOptions& options, bool confirms) {
  const Call& call = evidence.call();
  Backend& backend = evidence.backend();
  const double total_weight = moments.total_weight();

  LdaModel model;
  model.classes = moments.classes;
  model.class_weights = moments.weights;
  model.priors = normalized(options.priors.empty() ? moments.weights : options.priors);
  model.rows = moments.rows;
  model.between_centre = options.between_centre;
  model.device = moments.device;

  const std::optional<Whitener> found = whiten_by_covariance(evidence, options, confirms, model);
  if (!found) return std::nullopt;
  const Whitener& whitener = *found;
  model.arithmetic.product = moments.product;
  model.arithmetic.passes = evidence.arithmetic().passes;
  Moments kept = options.keep_moments != nullptr && !confirms ? evidence.kept() : Moments();
  Matrix deviations = take_means(moments, model);
  Matrix between = between_class_factor(backend, deviations, model.priors, options.between_centre);
  if (options.keep_scatter != KeepScatter::none) {
    model.within_scatter = std::move(moments.scatter);
    model.between_scatter = gram(backend, between, total_weight);
  }
  if (options.keep_scatter == KeepScatter::per_class) {
    model.class_scatters = std::move(moments.class_scatters);
  }
  find_directions(
      call, backend, whitener.whiten(std::move(between)),
      [&](Matrix whitened) { return whitener.unwhiten(std::move(whitened)); }, options.components,
      model);
  if (model.classes.size() == 2) {
    model.two_class = two_class_discriminant(whitener, deviations, total_weight);
  }
  fit_classifier(whitener, std::move(deviations), model);
  if (!all_finite(model.coef.values()) || !all_finite(model.bias) ||
      !all_finite(model.between_scatter.values())) {
    throw NumericalError(call.message("the model overflows; rescale the data"));
  }
  model = agreed(call, std::move(model));
  if (options.keep_moments != nullptr) *options.keep_moments = std::move(kept);
  return model;
}

}  // namespace

LdaModel fit_lda(Context& context, MatrixView x, MatrixView labels, const LdaOptions& options) {
  return collectively("fit_lda", options.peers, [&](const Call& call) {
    const Rows rows =
        call.met_rows({.x = x, .weights = options.weights, .labels = labels}, settings_of(options));
    call.require(rows.labelled(), "the labels are missing");
    Backend& backend = context.backends().choose(call, rows, moments_flops_per_row(rows));
    const Precision precision = precision_for(options);
    const auto check = [&](const Census& census) {
      check_options(call, options, census.rows, std::ssize(census.classes), rows.x.cols);
    };
    return fit_with_census(call, backend, rows, check, [&](const Census& census) {
      return solve_from_rows(
          call, backend, rows, census, options.keep_scatter == KeepScatter::per_class,
          product_for(call, backend, rows, census, precision, std::ssize(census.classes) - 1),
          [&](Evidence& evidence, MomentsData& moments) {
            return solve_lda(evidence, moments, options,
                             moments.is_narrow() && precision != Precision::fast);
          });
    });
  });
}

LdaModel fit_lda(Context& context, const Moments& moments, const LdaOptions& options) {
  const Call call("fit_lda");
  check_no_rows(call, options.weights, options.peers);
  Backend& backend = context.backends().for_algebra();
  Gathered gathered = gathered_for_fit(call, moments, false);
  call.require(gathered.description.labelled, "the moments have no labels");
  call.require(options.keep_scatter != KeepScatter::per_class || moments.options().class_scatters,
               "the moments did not keep each class's scatter; gather them with class_scatters");
  check_options(call, options, gathered.moments.rows, std::ssize(gathered.moments.classes),
                gathered.description.features);
  Evidence evidence(call, backend, gathered);
  LdaModel model = solve_lda(evidence, gathered.moments, options, false).value();
  model.feature_names = moments.feature_names;
  check_shapes(call, moments);
  for (const std::int64_t label : model.classes) {
    if (!moments.class_names.empty()) model.class_names.push_back(moments.class_names[label]);
  }
  return model;
}

}  // namespace tallfit
