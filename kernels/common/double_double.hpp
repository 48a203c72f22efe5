// Numbers as the sum of two doubles, good for about 32 digits (Dekker 1971; Knuth's two-sum).
//
// A compiler that fused a product into the sum after it would lose the rounding error that these
// capture. Device code therefore uses the intrinsics that are never fused, and the library's
// host code is compiled with -ffp-contract=off.
#pragma once

#include <cmath>

#include "kernels/common/element.hpp"

namespace tallfit {

struct DoubleDouble {
  double high = 0;
  double low = 0;

  TALLFIT_HOST_DEVICE double rounded() const { return high + low; }
};

TALLFIT_HOST_DEVICE inline double unfused_product(double a, double b) {
#ifdef __CUDA_ARCH__
  return __dmul_rn(a, b);
#else
  return a * b;
#endif
}

TALLFIT_HOST_DEVICE inline DoubleDouble exact_sum(double a, double b) {
  const double sum = a + b;
  const double b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

/// The result's low part is left to grow; normalized() folds it back.
TALLFIT_HOST_DEVICE inline DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble sum = exact_sum(a.high, b.high);
  return {sum.high, a.low + (sum.low + b.low)};
}

TALLFIT_HOST_DEVICE inline DoubleDouble operator*(DoubleDouble a, double b) {
  const double product = unfused_product(a.high, b);
  return {product, std::fma(a.low, b, std::fma(a.high, b, -product))};
}

TALLFIT_HOST_DEVICE inline DoubleDouble normalized(DoubleDouble a) {
  return exact_sum(a.high, a.low);
}

/// The exact gradient pass: with r = θ₀ + θ₁..ₙ · x − y for each target, it adds to the sums Σ w r,
/// Σ w r x and Σ w r², all in double-double. The pointers are to the memory of the device.
struct ExactGradient {
  const DoubleDouble* theta = nullptr;  ///< t × (n + 1).
  DoubleDouble* sums = nullptr;         ///< t × (n + 2).
};

}  // namespace tallfit
