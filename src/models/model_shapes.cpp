#include "src/models/model_shapes.hpp"

#include <string_view>

namespace tallfit {
namespace {

enum class Part { required, optional };

template <class Vector>
void check_size(const Call& call, std::string_view name, const Vector& part, Index size,
                Part presence = Part::required) {
  call.require(std::ssize(part) == size || (presence == Part::optional && part.empty()),
               "the model's {} has {} entries but needs {}", name, part.size(), size);
}

void check_matrix(const Call& call, std::string_view name, const Matrix& part, Index rows,
                  Index cols, Part presence = Part::required) {
  call.require(
      (part.rows() == rows && part.cols() == cols) || (presence == Part::optional && part.empty()),
      "the model's {} is {} × {} but must be {} × {}", name, part.rows(), part.cols(), rows, cols);
}

}  // namespace

void check_shapes(const Call& call, const RegressionModel& model) {
  call.require(!model.coef.empty(), "the model has not been fitted");
  const Index targets = model.coef.rows();
  check_size(call, "intercept", model.intercept, targets);
  check_size(call, "cost", model.training.cost, targets, Part::optional);
  check_size(call, "r2", model.training.r2, targets, Part::optional);
  check_size(call, "feature_names", model.feature_names, model.coef.cols(), Part::optional);
  check_size(call, "target_names", model.target_names, targets, Part::optional);
}

void check_shapes(const Call& call, const LdaModel& model) {
  call.require(!model.coef.empty(), "the model has not been fitted");
  const Index classes = model.coef.rows();
  const Index n = model.coef.cols();
  const Index directions = model.scalings.cols();
  check_size(call, "classes", model.classes, classes);
  check_size(call, "class_weights", model.class_weights, classes);
  check_size(call, "priors", model.priors, classes);
  check_size(call, "bias", model.bias, classes);
  check_size(call, "centre", model.centre, n);
  check_matrix(call, "means", model.means, classes, n);
  check_matrix(call, "scalings", model.scalings, n, directions);
  check_size(call, "fisher_ratios", model.fisher_ratios, directions);
  check_size(call, "explained_variance_ratio", model.explained_variance_ratio, directions);
  if (model.two_class) check_size(call, "two-class direction", model.two_class->direction, n);
  check_matrix(call, "within_scatter", model.within_scatter, n, n, Part::optional);
  check_matrix(call, "between_scatter", model.between_scatter, n, n, Part::optional);
  check_size(call, "class_scatters", model.class_scatters, classes, Part::optional);
  for (const Matrix& scatter : model.class_scatters) {
    check_matrix(call, "class scatter", scatter, n, n);
  }
  check_size(call, "feature_names", model.feature_names, n, Part::optional);
  check_size(call, "class_names", model.class_names, classes, Part::optional);
}

}  // namespace tallfit
