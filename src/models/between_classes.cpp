#include "src/models/between_classes.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "src/core/resident.hpp"

namespace tallfit {

Matrix between_class_factor(Backend& backend, const Matrix& deviations,
                            std::span<const double> priors, BetweenCentre centre) {
  const Index classes = deviations.rows();
  const Index n = deviations.cols();
  std::vector<double> middle(n);
  for (Index k = 0; k < classes; ++k) {
    const double share =
        centre == BetweenCentre::prior_weighted ? priors[k] : 1 / static_cast<double>(classes);
    for (Index j = 0; j < n; ++j) middle[j] += share * deviations(k, j);
  }
  const auto entry = [&](Index k, Index j) {
    return std::sqrt(priors[k]) * (deviations(k, j) - middle[j]);
  };

  Matrix factor(std::min(classes, n), n);
  if (classes <= n) {
    for (Index k = 0; k < classes; ++k) {
      for (Index j = 0; j < n; ++j) factor(k, j) = entry(k, j);
    }
    return factor;
  }

  // Fold the classes into R by QR, a block at a time, so that no second K × n matrix is needed.
  const Index block = std::max<Index>(n, 1024);
  for (Index first = 0; first < classes; first += block) {
    const Index count = std::min(block, classes - first);
    Matrix stacked_transposed(n, n + count);
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i <= j; ++i) stacked_transposed(j, i) = factor(i, j);
      for (Index k = 0; k < count; ++k) stacked_transposed(j, n + k) = entry(first + k, j);
    }
    const ResidentMatrix resident(backend, stacked_transposed);
    backend.triangularize(resident.dense());
    resident.fetch();
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i <= j; ++i) factor(i, j) = stacked_transposed(j, i);
    }
  }
  return factor;
}

}  // namespace tallfit
