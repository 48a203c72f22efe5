// Cholesky with diagonal pivoting. It runs on the host, for cuSOLVER has none.
#pragma once

#include <vector>

#include "tallfit/matrix.hpp"

namespace tallfit {

/// UᵀU = A with its rows and columns in `order`, but for pivots too small to be taken.
struct PivotedCholesky {
  /// It stops at the first pivot, a squared length, that is not above `least_pivot`.
  PivotedCholesky(Matrix a, double least_pivot);

  /// How many entries of U's diagonal, which decreases, are above `length`.
  Index rank(double length = 0) const;

  Matrix upper;  ///< U is square. Its rows past the rank are 0.
  std::vector<Index> order;
};

}  // namespace tallfit
