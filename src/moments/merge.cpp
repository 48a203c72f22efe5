// The update of Chan, Golub and LeVeque (1979): S = Sₐ + S_b + (NₐN_b / N) δδᵀ, with δ = mₐ − m_b.
#include <cmath>

#include "kernels/common/double_double.hpp"
#include "src/moments/measure.hpp"

namespace tallfit {

double mean_gap(const MomentsData& a, const MomentsData& b, Index col) {
  return (a.pilots(0, col) - b.pilots(0, col)) + (a.offsets(0, col) - b.offsets(0, col));
}

Matrix merge_term(const MomentsData& a, const MomentsData& b) {
  const double root = std::sqrt(a.weights[0] / (a.weights[0] + b.weights[0]) * b.weights[0]);
  Matrix term(1, a.scatter.cols());
  for (Index j = 0; j < term.cols(); ++j) term(0, j) = root * mean_gap(a, b, j);
  return term;
}

MomentsData merged(MomentsData a, const MomentsData& b) {
  const Matrix term = merge_term(a, b);
  const double share = b.weights[0] / (a.weights[0] + b.weights[0]);
  for (Index i = 0; i < term.cols(); ++i) {
    for (Index j = 0; j < term.cols(); ++j) {
      a.scatter(i, j) += b.scatter(i, j) + term(0, i) * term(0, j);
    }
    const DoubleDouble mean =
        exact_sum(a.pilots(0, i), a.offsets(0, i) - share * mean_gap(a, b, i));
    a.pilots(0, i) = mean.high;
    a.offsets(0, i) = mean.low;
  }
  a.weights[0] += b.weights[0];
  a.rows += b.rows;
  return a;
}

}  // namespace tallfit
