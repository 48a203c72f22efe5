// Elementwise work on small host matrices and vectors.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "tallfit/matrix.hpp"

namespace tallfit {

inline constexpr double kRoundoff = 0x1p-53;

inline double square(double value) { return value * value; }

inline double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

inline bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

/// Calls `body(i, j)` for every index of a matrix, in tiles that keep a transposed access cached.
template <class Body>
void for_each_tiled(Index rows, Index cols, Body body) {
  constexpr Index kTile = 32;
  for (Index top = 0; top < rows; top += kTile) {
    for (Index left = 0; left < cols; left += kTile) {
      for (Index i = top; i < std::min(rows, top + kTile); ++i) {
        for (Index j = left; j < std::min(cols, left + kTile); ++j) body(i, j);
      }
    }
  }
}

inline Matrix transposed(const Matrix& matrix) {
  Matrix result(matrix.cols(), matrix.rows());
  for_each_tiled(matrix.rows(), matrix.cols(),
                 [&](Index i, Index j) { result(j, i) = matrix(i, j); });
  return result;
}

/// Completes a symmetric matrix from its upper triangle.
inline void mirror_upper(Matrix& matrix) {
  for_each_tiled(matrix.rows(), matrix.cols(), [&](Index i, Index j) {
    if (j < i) matrix(i, j) = matrix(j, i);
  });
}

inline Matrix block_of(const Matrix& matrix, Index top, Index left, Index rows, Index cols) {
  Matrix block(rows, cols);
  for (Index i = 0; i < rows; ++i) {
    std::ranges::copy(matrix.row(top + i).subspan(left, cols), block.row(i).begin());
  }
  return block;
}

/// vᵀAv.
inline double quadratic_form(const Matrix& matrix, std::span<const double> vector) {
  double sum = 0;
  for (Index i = 0; i < matrix.rows(); ++i) sum += vector[i] * dot(matrix.row(i), vector);
  return sum;
}

}  // namespace tallfit
