// The fields of each model in a file, listed once for both writing and reading. Changing a name
// here changes the format: see docs/model-format.md.
#pragma once

#include <nlohmann/json.hpp>

#include <concepts>
#include <string>
#include <type_traits>

#include "src/moments/state.hpp"
#include "tallfit/lda.hpp"
#include "tallfit/pca.hpp"
#include "tallfit/regression.hpp"

namespace tallfit {

/// A T to be read into, or a const T to be written.
template <class Value, class T>
concept Either = std::same_as<std::remove_const_t<Value>, T>;

NLOHMANN_JSON_SERIALIZE_ENUM(Solver, {{Solver::normal, "normal"},
                                      {Solver::qr, "qr"},
                                      {Solver::gradient_descent, "gd"}})
NLOHMANN_JSON_SERIALIZE_ENUM(BetweenCentre, {{BetweenCentre::prior_weighted, "prior_weighted"},
                                             {BetweenCentre::class_average, "class_average"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Device::Kind,
                             {{Device::Kind::cpu, "cpu"}, {Device::Kind::cuda, "cuda"}})
// An unknown name reads as the first entry, which for a product is the one that promises least.
NLOHMANN_JSON_SERIALIZE_ENUM(DType, {{DType::float16, "float16"},
                                     {DType::float32, "float32"},
                                     {DType::float64, "float64"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Precision, {{Precision::automatic, "auto"},
                                         {Precision::float64, "double"},
                                         {Precision::mixed, "mixed"},
                                         {Precision::fast, "fast"}})

void visit_fields(auto& archive, const std::string& name, Either<Arithmetic> auto& arithmetic) {
  archive.field(name + ".product", arithmetic.product);
  archive.field(name + ".passes", arithmetic.passes);
  archive.field(name + ".error_estimate", arithmetic.error_estimate);
}

void visit_fields(auto& archive, const std::string& name, Either<Device> auto& device) {
  archive.field(name + ".kind", device.kind);
  archive.field(name + ".index", device.index);
}

void visit_fields(auto& archive, const std::string& name,
                  Either<TwoClassDiscriminant> auto& discriminant) {
  archive.field(name + ".direction", discriminant.direction);
  archive.field(name + ".ratio", discriminant.ratio);
  archive.field(name + ".mean_gap", discriminant.mean_gap);
}

void visit_fields(auto& archive, const std::string& name, Either<Uncertainty> auto& uncertainty) {
  archive.field(name + ".whitener", uncertainty.whitener);
  archive.field(name + ".centre", uncertainty.centre);
  archive.field(name + ".null_costs", uncertainty.null_costs);
  archive.field(name + ".total_weight", uncertainty.total_weight);
}

void visit_fields(auto& archive, const std::string& name, Either<Factor> auto& factor) {
  archive.field(name + ".rows", factor.rows);
  archive.field(name + ".blur", factor.blur);
  archive.field(name + ".blurred_residuals", factor.blurred_residuals);
}

/// Moments must have been settled first.
void visit_model(auto& archive, Either<Moments> auto& moments) {
  Moments::State& state = moments.state();
  archive.field("allowed_classes", state.options.classes);
  archive.field("keeps_class_scatters", state.options.class_scatters);
  archive.field("keeps_factor", state.options.keep_factor);
  archive.field("precision", state.options.precision);
  Description& description = state.gathered.description;
  archive.field("features", description.features);
  archive.field("targets", description.targets);
  archive.field("labelled", description.labelled);
  archive.field("weighted", description.weighted);
  archive.field("decayed", description.decayed);
  archive.field("single_precision", description.single_precision);
  MomentsData& data = state.gathered.moments;
  archive.field("rows", data.rows);
  archive.field("classes", data.classes);
  archive.field("class_weights", data.weights);
  archive.field("pilots", data.pilots);
  archive.field("offsets", data.offsets);
  archive.field("scatter", data.scatter);
  archive.field("class_scatters", data.class_scatters);
  archive.field("device", data.device);
  archive.field("product", data.product);
  archive.field("factor", state.gathered.factor);
  archive.field("feature_names", moments.feature_names);
  archive.field("target_names", moments.target_names);
  archive.field("class_names", moments.class_names);
  archive.field("notes", moments.notes);
}

void visit_model(auto& archive, Either<RegressionModel> auto& model) {
  archive.field("coef", model.coef);
  archive.field("intercept", model.intercept);
  archive.field("has_intercept", model.has_intercept);
  archive.field("ridge", model.ridge);
  archive.field("training.cost", model.training.cost);
  archive.field("training.r2", model.training.r2);
  archive.field("rows", model.rows);
  archive.field("solver", model.solver);
  archive.field("refinement_steps", model.refinement_steps);
  archive.field("uncertainty", model.uncertainty);
  archive.field("rank", model.rank);
  archive.field("condition", model.condition);
  archive.field("dependent_columns", model.dependent_columns);
  archive.field("device", model.device);
  archive.field("arithmetic", model.arithmetic);
  archive.field("feature_names", model.feature_names);
  archive.field("target_names", model.target_names);
  archive.field("notes", model.notes);
}

void visit_model(auto& archive, Either<LdaModel> auto& model) {
  archive.field("classes", model.classes);
  archive.field("class_weights", model.class_weights);
  archive.field("priors", model.priors);
  archive.field("means", model.means);
  archive.field("centre", model.centre);
  archive.field("scalings", model.scalings);
  archive.field("fisher_ratios", model.fisher_ratios);
  archive.field("explained_variance_ratio", model.explained_variance_ratio);
  archive.field("coef", model.coef);
  archive.field("bias", model.bias);
  archive.field("spare_directions", model.spare_directions);
  archive.field("between_centre", model.between_centre);
  archive.field("shrinkage", model.shrinkage);
  archive.field("two_class", model.two_class);
  archive.field("within_scatter", model.within_scatter);
  archive.field("between_scatter", model.between_scatter);
  archive.field_if_any("shrunk_covariance", model.shrunk_covariance);
  archive.field("class_scatters", model.class_scatters);
  archive.field("rows", model.rows);
  archive.field("rank", model.rank);
  archive.field("condition", model.condition);
  archive.field("dependent_columns", model.dependent_columns);
  archive.field("device", model.device);
  archive.field("arithmetic", model.arithmetic);
  archive.field("feature_names", model.feature_names);
  archive.field("class_names", model.class_names);
  archive.field("notes", model.notes);
}

void visit_model(auto& archive, Either<PcaModel> auto& model) {
  archive.field("mean", model.mean);
  archive.field("components", model.components);
  archive.field("explained_variance", model.explained_variance);
  archive.field("explained_variance_ratio", model.explained_variance_ratio);
  archive.field("rows", model.rows);
  archive.field("device", model.device);
  archive.field("arithmetic", model.arithmetic);
  archive.field("feature_names", model.feature_names);
  archive.field("notes", model.notes);
}

}  // namespace tallfit
