// LDA from the class moments. Whitening by Σ = S_w / N turns both problems into plain geometry:
//
//   directions   the right singular vectors of the whitened factor of S_b / N, with J(w) = σ²
//   classifier   scoreₖ(x) = (x − m̄)ᵀΣ⁻¹dₖ − ½ dₖᵀΣ⁻¹dₖ + log πₖ,  where dₖ = mₖ − m̄
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "src/core/backends.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/core/resident.hpp"
#include "src/models/between_classes.hpp"
#include "src/models/whitener.hpp"
#include "src/moments/measure.hpp"
#include "tallfit/lda.hpp"

namespace tallfit {
namespace {

/// Admits priors that were typed or stored to about six digits.
constexpr double kPriorSumTolerance = 1e-5;

void check_options(const Call& call, const LdaOptions& options, const Census& census, Index n) {
  const Index classes = std::ssize(census.classes);
  call.require(classes > 1, "there is only one class, and LDA needs at least two");
  call.require(census.rows > classes,
               "there are {} rows in {} classes; LDA needs more rows than classes", census.rows,
               classes);
  if (options.components) {
    const Index most = std::min(classes - 1, n);
    call.require(*options.components >= 1 && *options.components <= most,
                 "components is {}, but must be from 1 to {} for {} classes and {} features",
                 *options.components, most, classes, n);
  }
  if (options.priors.empty()) return;
  call.require(std::ssize(options.priors) == classes, "there are {} priors for {} classes",
               options.priors.size(), classes);
  for (const double prior : options.priors) {
    call.require(prior > 0, "priors must be positive, but one is {}", prior);
  }
  const double sum = std::accumulate(options.priors.begin(), options.priors.end(), 0.0);
  call.require(std::abs(sum - 1) <= kPriorSumTolerance, "priors must sum to 1, but sum to {:.7g}",
               sum);
}

std::vector<double> normalized(std::vector<double> values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= sum;
  return values;
}

Whitener whiten_by_covariance(const Call& call, Backend& backend, const MomentsData& moments,
                              DType input_type) {
  const double total = moments.total_weight();
  Matrix covariance = moments.scatter;
  for (double& value : covariance.values()) value /= total;
  std::vector<double> uncentred(covariance.cols());
  for (Index j = 0; j < covariance.cols(); ++j) uncentred[j] = moments.uncentred_square(j) / total;

  Whitener whitener(backend, std::move(covariance));
  whitener.judge_rank(uncentred, input_type);
  if (const auto& flaw = whitener.flaw()) {
    throw NumericalError(call.message("the within-class scatter {}. Leave it out",
                                      describe(*flaw, whitener.condition(), true)),
                         flaw->column);
  }
  return whitener;
}

/// Sets the model's centre and means, and returns the deviations dₖ. The two K × n matrices of
/// `moments` become the two results, so that very many classes need no more memory.
Matrix take_means(MomentsData& moments, LdaModel& model) {
  const Index classes = moments.pilots.rows();
  const Index n = moments.pilots.cols();
  model.centre.assign(n, 0.0);
  for (Index k = 0; k < classes; ++k) {
    for (Index j = 0; j < n; ++j) {
      model.centre[j] += model.priors[k] * (moments.mean(k, j) - moments.pilots(0, j));
    }
  }
  for (Index j = 0; j < n; ++j) model.centre[j] += moments.pilots(0, j);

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

/// Makes the entry of largest magnitude positive. Entries within rounding of it count as tied, and
/// the first wins, so that both backends agree.
void fix_sign(std::span<double> direction) {
  const auto magnitude = [](double value) { return std::abs(value); };
  const double largest = std::abs(std::ranges::max(direction, {}, magnitude));
  const auto leader = std::ranges::max_element(direction, {}, [&](double value) {
    return std::min(magnitude(value), largest * (1 - 1e-10));
  });
  const double sign = std::copysign(1.0, *leader);
  for (double& value : direction) value = sign * value + 0.0;  // Adding 0 turns −0 into 0.
}

void find_directions(const Call& call, Backend& backend, const Whitener& whitener, Matrix between,
                     std::optional<Index> components, LdaModel& model) {
  whitener.whiten(between);
  if (!std::isfinite(dot(between.values(), between.values()))) {
    throw NumericalError(
        call.message("the classes are so far apart that Fisher's ratio overflows"));
  }
  std::vector<double> singular_values(between.rows());
  Matrix vectors(between.rows(), between.cols());
  {
    const Resident<double> values(backend, singular_values, Contents::zeros);
    const ResidentMatrix resident_vectors(backend, vectors, Contents::zeros);
    backend.singular_vectors(ResidentMatrix(backend, between).dense(), values.data(),
                             resident_vectors.dense());
    values.fetch();
    resident_vectors.fetch();
  }

  // What rounding alone could have made is no direction.
  const double noise =
      64 * kRoundoff * std::sqrt(whitener.condition()) * std::max(singular_values.front(), 1.0);
  singular_values.resize(std::min(singular_values.size(), model.classes.size() - 1));
  std::erase_if(singular_values, [&](double value) { return value <= noise; });
  const double total = dot(singular_values, singular_values);
  const Index kept = std::min(std::ssize(singular_values), components.value_or(vectors.rows()));

  Matrix directions = block_of(vectors, 0, 0, kept, vectors.cols());
  whitener.unwhiten(directions);
  for (Index i = 0; i < kept; ++i) {
    fix_sign(directions.row(i));
    model.fisher_ratios.push_back(square(singular_values[i]));
    model.explained_variance_ratio.push_back(square(singular_values[i]) / total);
  }
  model.scalings = transposed(directions);
}

/// w = S_w⁻¹(m₁ − m₂). For that w, the textbook ratio comes to wᵀ(m₁ − m₂).
TwoClassDiscriminant two_class_discriminant(const Whitener& whitener, const Matrix& deviations,
                                            double total_weight) {
  Matrix gap(1, deviations.cols());
  std::ranges::transform(deviations.row(0), deviations.row(1), gap.data(), std::minus<>());
  whitener.whiten(gap);
  TwoClassDiscriminant result{.direction = {},
                              .ratio = dot(gap.values(), gap.values()) / total_weight};
  whitener.unwhiten(gap);
  for (const double value : gap.values()) result.direction.push_back(value / total_weight);
  return result;
}

void fit_classifier(const Whitener& whitener, Matrix deviations, LdaModel& model) {
  whitener.whiten(deviations);
  for (Index k = 0; k < deviations.rows(); ++k) {
    model.bias.push_back(std::log(model.priors[k]) - dot(deviations.row(k), deviations.row(k)) / 2);
  }
  whitener.unwhiten(deviations);
  model.coef = std::move(deviations);
}

/// S_b = N RᵀR.
Matrix between_scatter(Backend& backend, Matrix& factor, double total_weight) {
  Matrix scatter(factor.cols(), factor.cols());
  const ResidentMatrix resident(backend, scatter, Contents::zeros);
  backend.add_gram(total_weight, ResidentMatrix(backend, factor).dense(), resident.dense());
  resident.fetch();
  mirror_upper(scatter);
  return scatter;
}

}  // namespace

LdaModel fit_lda(Context& context, MatrixView x, MatrixView labels, const LdaOptions& options) {
  const Call call("fit_lda");
  const Rows rows = call.checked_rows({.x = x, .weights = options.weights, .labels = labels});
  call.require(rows.labelled(), "the labels are missing");
  Backend& backend = context.backends().choose(call, rows, moments_flops_per_row(rows));
  const Index n = rows.x.cols;

  const Census census = checked_census(call, backend, rows);
  check_options(call, options, census, n);
  if (const Index needed = n + std::ssize(census.classes); census.rows < needed) {
    throw NumericalError(call.message(
        "the within-class scatter is singular: {} features in {} classes need {} rows, not {}", n,
        census.classes.size(), needed, census.rows));
  }
  MomentsData moments =
      measure_moments(call, backend, rows, census, options.keep_scatter == KeepScatter::per_class);
  const double total_weight = moments.total_weight();
  const Whitener whitener = whiten_by_covariance(call, backend, moments, rows.x.type);

  LdaModel model;
  model.classes = moments.classes;
  model.class_weights = moments.weights;
  model.priors = normalized(options.priors.empty() ? moments.weights : options.priors);
  model.rows = moments.rows;
  model.rank = n;
  model.condition = whitener.condition();
  model.device = backend.device();

  Matrix deviations = take_means(moments, model);
  Matrix between = between_class_factor(backend, deviations, model.priors, options.between_centre);
  if (options.keep_scatter != KeepScatter::none) {
    model.within_scatter = std::move(moments.scatter);
    model.between_scatter = between_scatter(backend, between, total_weight);
    model.class_scatters = std::move(moments.class_scatters);
  }
  find_directions(call, backend, whitener, std::move(between), options.components, model);
  if (model.classes.size() == 2) {
    model.two_class = two_class_discriminant(whitener, deviations, total_weight);
  }
  fit_classifier(whitener, std::move(deviations), model);
  if (!all_finite(model.coef.values()) || !all_finite(model.bias) ||
      !all_finite(model.between_scatter.values())) {
    throw NumericalError(call.message("the model overflows; rescale the data"));
  }
  return model;
}

}  // namespace tallfit
