#include "src/algebra/whitener.hpp"

#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/algebra/dense.hpp"
#include "src/algebra/lapack_calls.hpp"
#include "src/algebra/power_iteration.hpp"
#include "src/core/matrix_ops.hpp"

namespace tallfit {

Whitener::Whitener(Backend& backend, Matrix w, double condition, std::span<const double> scales)
    : backend_(&backend), factor_(std::move(w)), rank_(factor_.rows()), condition_(condition) {
  for (const double scale : scales) inverse_scales_.push_back(scale > 0 ? 1 / scale : 0);
}

std::optional<Whitener> Whitener::by_cholesky(Backend& backend, Matrix a) {
  Whitener result(backend, std::move(a), 0);
  Matrix& factor = result.factor_;
  std::vector<double>& inverse = result.inverse_scales_;
  const Index n = factor.rows();
  for (Index j = 0; j < n; ++j) {
    inverse.push_back(factor(j, j) > 0 ? 1 / std::sqrt(factor(j, j)) : 0);
  }
  result.rank_ -= std::ranges::count(inverse, 0.0);

  double norm = 0;
  for (Index i = 0; i < n; ++i) {
    double row_sum = 0;
    for (Index j = 0; j < n; ++j) {
      factor(i, j) = i == j ? 1 : factor(i, j) * inverse[i] * inverse[j];
      row_sum += std::abs(factor(i, j));
    }
    norm = std::max(norm, row_sum);
  }

  const ResidentMatrix& resident = result.resident_.emplace(backend, factor);
  if (!backend.cholesky(resident.dense())) return std::nullopt;
  resident.fetch();
  result.condition_ = norm / least_eigenvalue(factor);
  return result;
}

double Whitener::spectral_norm() const {
  const int n = narrow(factor_.cols());
  if (!is_triangular()) return n;  // The trace bounds it.
  if (!spectral_norm_) {
    spectral_norm_ = largest_eigenvalue(n, [&](double* vector) {
      for (const CBLAS_TRANSPOSE side : {CblasNoTrans, CblasTrans}) {
        cblas_dtrmv(CblasRowMajor, CblasUpper, side, CblasNonUnit, n, factor_.data(), n, vector, 1);
      }
    });
  }
  return *spectral_norm_;
}

double Whitener::inverse_norm() const {
  const int n = narrow(factor_.cols());
  const auto by_solves = [&](double* vector) {
    for (const CBLAS_TRANSPOSE side : {CblasTrans, CblasNoTrans}) {
      cblas_dtrsv(CblasRowMajor, CblasUpper, side, CblasNonUnit, n, factor_.data(), n, vector, 1);
    }
  };
  const auto by_products = [&](double* vector) {
    const int rank = narrow(factor_.rows());
    std::vector<double> whitened(rank);
    unscale({vector, inverse_scales_.size()});
    cblas_dgemv(CblasRowMajor, CblasNoTrans, rank, n, 1, factor_.data(), n, vector, 1, 0,
                whitened.data(), 1);
    cblas_dgemv(CblasRowMajor, CblasTrans, rank, n, 1, factor_.data(), n, whitened.data(), 1, 0,
                vector, 1);
    unscale({vector, inverse_scales_.size()});
  };
  if (rank_ == 0) return 1;
  if (!inverse_norm_) {
    inverse_norm_ = kPowerIterationMargin * (is_triangular() ? largest_eigenvalue(n, by_solves)
                                                             : largest_eigenvalue(n, by_products));
  }
  return *inverse_norm_;
}

double Whitener::spectral_condition() const {
  const double estimate = spectral_norm() * inverse_norm();
  // W is no better than the triangular solve that made it.
  return is_triangular() ? std::min(condition_, estimate) : std::max(condition_, estimate);
}

std::vector<Index> Whitener::constant_columns() const {
  std::vector<Index> columns;
  for (Index j = 0; j < std::ssize(inverse_scales_); ++j) {
    if (inverse_scales_[j] == 0) columns.push_back(j);
  }
  return columns;
}

bool Whitener::is_clear_of(double cutoff, std::span<const double> norms) const {
  const Index n = factor_.rows();
  std::vector<double> shrink(n, 1.0);
  for (Index j = 0; j < n; ++j) {
    if (inverse_scales_[j] != 0) shrink[j] = 1 / (inverse_scales_[j] * norms[j]);
  }
  // A pivoted QR decides what is near the cutoff.
  const double least = square(2 * cutoff);
  // The unit-diagonal matrix has no eigenvalue below 1 / condition, which settles most cases.
  if (square(std::ranges::min(shrink)) / condition_ > least) return true;
  Matrix shrunk = factor_;
  for (Index i = 0; i < n; ++i) {
    for (Index j = i; j < n; ++j) shrunk(i, j) *= shrink[j];
  }
  return least_eigenvalue(shrunk) > least;
}

double Whitener::scaled_length(std::span<const double> solution) const {
  double length = 0;
  for (std::size_t j = 0; j < solution.size(); ++j) {
    if (inverse_scales_[j] != 0) length = std::hypot(length, solution[j] / inverse_scales_[j]);
  }
  return length;
}

void Whitener::scale(Matrix& rows) const {
  for (Index i = 0; i < rows.rows(); ++i) {
    std::ranges::transform(
        rows.row(i), inverse_scales_, rows.row(i).begin(),
        [](double value, double factor) { return value * factor + 0.0; });  // Never −0.
  }
}

void Whitener::unscale(std::span<double> row) const {
  std::ranges::transform(row, inverse_scales_, row.begin(), [](double value, double factor) {
    return factor != 0 ? value / factor : 0;
  });
}

void Whitener::solve(Matrix& rows, Transpose transpose) const {
  constexpr Index kSolveRows = 4096;  // Bounds the device memory for very many right-hand sides.
  for (Index first = 0; first < rows.rows(); first += kSolveRows) {
    const ResidentMatrix part(*backend_, rows, first, std::min(kSolveRows, rows.rows() - first));
    backend_->solve_triangular(resident_.value().dense(), transpose, part.dense());
    part.fetch();
  }
}

Matrix Whitener::whiten(Matrix rows) const {
  if (!is_triangular()) return product(*backend_, std::move(rows), factor_, Transpose::yes);
  scale(rows);
  solve(rows, Transpose::yes);
  return rows;
}

Matrix Whitener::unwhiten(Matrix rows) const {
  if (!is_triangular()) return product(*backend_, std::move(rows), factor_);
  solve(rows, Transpose::no);
  scale(rows);
  return rows;
}

Matrix Whitener::matrix() const {
  return is_triangular() ? unwhiten(scaled_identity(factor_.rows(), factor_.rows(), 1)) : factor_;
}

Matrix Whitener::root() const {
  Matrix upper = factor_;
  for (Index i = 0; i < upper.rows(); ++i) {
    std::ranges::fill(upper.row(i).first(i), 0.0);
    unscale(upper.row(i));
  }
  return upper;
}

}  // namespace tallfit
