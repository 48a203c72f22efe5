// A class's mean in one column, and how two of them join (Chan, Golub and LeVeque, 1979):
//
//   S = Sₐ + S_b + ttᵀ,  where t = √(NₐN_b / N) (mₐ − m_b)
#pragma once

#include <cmath>

#include "kernels/common/double_double.hpp"

namespace tallfit {

/// A pilot is poor if its correction cancels more than six bits of a column's scatter.
inline constexpr double kMostCancellation = 64;
/// Below this, the squares that make up a scatter have lost digits to underflow.
inline constexpr double kSmallestScatter = 0x1p-960;

struct ClassMean {
  double weight = 0;
  /// The mean is their sum, kept apart so that a large mean keeps its low digits.
  double pilot = 0;
  double offset = 0;
};

/// a's mean less b's, with all its digits.
TALLFIT_HOST_DEVICE inline double gap_between(const ClassMean& a, const ClassMean& b) {
  return (a.pilot - b.pilot) + (a.offset - b.offset);
}

TALLFIT_HOST_DEVICE inline double merge_term(const ClassMean& a, const ClassMean& b) {
  if (a.weight == 0 || b.weight == 0) return 0;
  return std::sqrt(a.weight / (a.weight + b.weight) * b.weight) * gap_between(a, b);
}

/// It moves the heavier mean, because the move is rounded.
TALLFIT_HOST_DEVICE inline ClassMean joined(const ClassMean& a, const ClassMean& b) {
  const ClassMean heavy = a.weight >= b.weight ? a : b;
  const ClassMean light = a.weight >= b.weight ? b : a;
  if (light.weight == 0) return heavy;
  const double weight = a.weight + b.weight;
  const DoubleDouble mean =
      exact_sum(heavy.pilot, heavy.offset - light.weight / weight * gap_between(heavy, light));
  return {weight, mean.high, mean.low};
}

}  // namespace tallfit
