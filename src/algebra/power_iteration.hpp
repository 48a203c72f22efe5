// The largest eigenvalue of a positive semi-definite operator, from a few products with it.
#pragma once

#include <cblas.h>

#include <algorithm>
#include <random>
#include <vector>

#include "src/core/narrow.hpp"

namespace tallfit {

/// Power iteration comes from below, and is within this factor when it stops.
inline constexpr double kPowerIterationMargin = 2;

/// `apply` overwrites the n values at a pointer with their product with the operator.
template <class Apply>
double largest_eigenvalue(Index size, Apply apply) {
  constexpr int kSteps = 12;
  const int n = narrow(size);
  std::mt19937_64 bits(n);
  std::vector<double> vector(n);
  std::ranges::generate(vector, [&] { return std::uniform_real_distribution(-1.0, 1.0)(bits); });
  double length = cblas_dnrm2(n, vector.data(), 1);
  for (int step = 0; step < kSteps && length > 0; ++step) {
    cblas_dscal(n, 1 / length, vector.data(), 1);
    apply(vector.data());
    length = cblas_dnrm2(n, vector.data(), 1);
  }
  return length;
}

}  // namespace tallfit
