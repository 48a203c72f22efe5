#include "src/algebra/dense.hpp"

#include <algorithm>
#include <utility>

#include "src/core/matrix_ops.hpp"
#include "src/core/resident.hpp"

namespace tallfit {

Matrix rows_of(const Matrix& matrix, std::span<const Index> rows) {
  Matrix chosen(std::ssize(rows), matrix.cols());
  for (Index i = 0; i < chosen.rows(); ++i) {
    std::ranges::copy(matrix.row(rows[i]), chosen.row(i).begin());
  }
  return chosen;
}

Matrix product(Backend& backend, Matrix a, Matrix b, Transpose transpose_b) {
  Matrix result(a.rows(), transpose_b == Transpose::yes ? b.rows() : b.cols());
  if (result.empty() || a.empty()) return result;
  const ResidentMatrix resident(backend, result, Contents::zeros);
  backend.multiply(ResidentMatrix(backend, a).dense(), ResidentMatrix(backend, b).dense(),
                   transpose_b, resident.dense());
  resident.fetch();
  return result;
}

Matrix gram(Backend& backend, Matrix a, double alpha) {
  Matrix result(a.cols(), a.cols());
  if (a.empty()) return result;
  const ResidentMatrix resident(backend, result, Contents::zeros);
  backend.add_gram(alpha, ResidentMatrix(backend, a).dense(), resident.dense());
  resident.fetch();
  mirror_upper(result);
  return result;
}

Matrix solve_triangular(Backend& backend, Matrix u, Transpose transpose, Matrix rows) {
  if (rows.empty()) return rows;
  const ResidentMatrix resident(backend, rows);
  backend.solve_triangular(ResidentMatrix(backend, u).dense(), transpose, resident.dense());
  resident.fetch();
  return rows;
}

Matrix triangular_of(Backend& backend, const Matrix& top, const Matrix& bottom) {
  const Index cols = std::max(top.cols(), bottom.cols());
  Matrix stacked(cols, top.rows() + bottom.rows());
  for_each_tiled(top.rows(), cols, [&](Index i, Index j) { stacked(j, i) = top(i, j); });
  for_each_tiled(bottom.rows(), cols,
                 [&](Index i, Index j) { stacked(j, top.rows() + i) = bottom(i, j); });
  Matrix factor(std::min(stacked.cols(), cols), cols);
  if (factor.empty()) return factor;
  const ResidentMatrix resident(backend, stacked);
  backend.triangularize(resident.dense());
  resident.fetch();
  for_each_tiled(factor.rows(), cols,
                 [&](Index i, Index j) { factor(i, j) = j >= i ? stacked(j, i) : 0; });
  return factor;
}

Spectrum singular_spectrum(Backend& backend, Matrix a) {
  if (a.rows() > a.cols()) a = triangular_of(backend, a);
  Spectrum spectrum{std::vector<double>(a.rows()), Matrix(a.rows(), a.cols())};
  if (a.empty()) return spectrum;
  const Resident<double> values(backend, spectrum.values, Contents::zeros);
  const ResidentMatrix vectors(backend, spectrum.vectors, Contents::zeros);
  backend.singular_vectors(ResidentMatrix(backend, a).dense(), values.data(), vectors.dense());
  values.fetch();
  vectors.fetch();
  return spectrum;
}

Spectrum eigen_spectrum(Backend& backend, Matrix a) {
  const Index n = a.rows();
  Spectrum spectrum{std::vector<double>(n), std::move(a)};
  const Resident<double> values(backend, spectrum.values, Contents::zeros);
  const ResidentMatrix vectors(backend, spectrum.vectors);
  backend.eigenvectors(vectors.dense(), values.data());
  values.fetch();
  vectors.fetch();
  std::ranges::reverse(spectrum.values);
  for (Index i = 0; i < n / 2; ++i) {
    std::ranges::swap_ranges(spectrum.vectors.row(i), spectrum.vectors.row(n - 1 - i));
  }
  return spectrum;
}

}  // namespace tallfit
