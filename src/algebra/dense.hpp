// A backend's dense algebra, on matrices in host memory.
#pragma once

#include <span>
#include <vector>

#include "src/core/backend.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

Matrix rows_of(const Matrix& matrix, std::span<const Index> rows);

/// AB, or ABᵀ.
Matrix product(Backend& backend, Matrix a, Matrix b, Transpose transpose_b = Transpose::no);

/// α AᵀA, whole.
Matrix gram(Backend& backend, Matrix a, double alpha = 1);

/// Each row b becomes U⁻¹b, or U⁻ᵀb.
Matrix solve_triangular(Backend& backend, Matrix u, Transpose transpose, Matrix rows);

/// The upper trapezoidal R of [top; bottom] = QR. It has no more rows than columns.
Matrix triangular_of(Backend& backend, const Matrix& top, const Matrix& bottom = {});

/// Values from the largest down, each with a row of `vectors`.
struct Spectrum {
  std::vector<double> values;
  Matrix vectors;
};

/// The singular values and right singular vectors.
Spectrum singular_spectrum(Backend& backend, Matrix a);
/// The eigenvalues and eigenvectors of a symmetric matrix.
Spectrum eigen_spectrum(Backend& backend, Matrix a);

}  // namespace tallfit
