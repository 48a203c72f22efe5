// θ ← θ − α∇J as a plain loop in long double, for one target.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "tallfit/matrix.hpp"

namespace tallfit::test::reference {

struct Slope {
  double cost = 0;
  std::vector<double> gradient;
};

/// Of (Σ w r² + λ‖θ₁..ₙ‖²) / 2Σw over `rows`, or over all rows if that is empty.
inline Slope slope(const Matrix& x, const Matrix& y, Index target, const Matrix& weights,
                   double ridge, std::span<const double> theta, std::vector<Index> rows = {}) {
  if (rows.empty()) {
    rows.resize(x.rows());
    std::iota(rows.begin(), rows.end(), 0);
  }
  std::vector<long double> sums(theta.size());
  long double squares = 0;
  long double total = 0;
  for (const Index i : rows) {
    const long double weight = weights.empty() ? 1 : weights(i, 0);
    if (weight == 0) continue;
    long double residual = static_cast<long double>(theta[0]) - y(i, target);
    for (Index j = 0; j < x.cols(); ++j) {
      residual += static_cast<long double>(theta[j + 1]) * x(i, j);
    }
    sums[0] += weight * residual;
    for (Index j = 0; j < x.cols(); ++j) sums[j + 1] += weight * residual * x(i, j);
    squares += weight * residual * residual;
    total += weight;
  }
  Slope result;
  for (std::size_t j = 0; j < theta.size(); ++j) {
    const long double shrunk = j > 0 ? ridge * theta[j] : 0;
    result.gradient.push_back(static_cast<double>((sums[j] + shrunk) / total));
    squares += shrunk * theta[j];
  }
  result.cost = static_cast<double>(squares / total / 2);
  return result;
}

inline void step(std::vector<double>& theta, const Slope& at, double rate, bool intercept = true) {
  for (std::size_t j = intercept ? 0 : 1; j < theta.size(); ++j) theta[j] -= rate * at.gradient[j];
}

}  // namespace tallfit::test::reference
