#include "src/models/between_classes.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "src/algebra/dense.hpp"
#include "src/core/matrix_ops.hpp"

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
  // Fold the classes into R by QR, a block at a time, so that no second K × n matrix is needed.
  Matrix factor(0, n);
  const Index block_rows = std::max<Index>(n, 1024);
  for (Index first = 0; first < classes; first += block_rows) {
    Matrix block = block_of(deviations, first, 0, std::min(block_rows, classes - first), n);
    for (Index k = 0; k < block.rows(); ++k) {
      for (Index j = 0; j < n; ++j) {
        block(k, j) = std::sqrt(priors[first + k]) * (block(k, j) - middle[j]);
      }
    }
    if (classes <= n) return block;
    factor = triangular_of(backend, factor, block);
  }
  return factor;
}

}  // namespace tallfit
