#include "src/models/whitener.hpp"

#include <fmt/core.h>
#include <lapack.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/core/matrix_ops.hpp"
#include "src/core/narrow.hpp"

namespace tallfit {
namespace {

/// Bounds the device memory of a solve with very many right-hand sides.
constexpr Index kSolveRows = 4096;

/// An estimate of 1 / ‖(UᵀU)⁻¹‖₁, which is near the least eigenvalue. It takes O(n²) on the host.
double least_eigenvalue(const Matrix& u) {
  const int n = narrow(u.rows());
  const double unit_norm = 1;
  double reciprocal = 0;
  std::vector<double> work(3 * u.rows());
  std::vector<int> integer_work(n);
  int info = 0;
  LAPACK_dpocon("L", &n, u.data(), &n, &unit_norm, &reciprocal, work.data(), integer_work.data(),
                &info);
  return reciprocal;
}

/// The column of which those before it leave the least unexplained.
Index weakest_column(const Matrix& u) {
  Index weakest = 0;
  for (Index j = 1; j < u.rows(); ++j) {
    if (u(j, j) < u(weakest, weakest)) weakest = j;
  }
  return weakest;
}

}  // namespace

Whitener::Whitener(Backend& backend, Matrix a) : backend_(&backend), factor_(std::move(a)) {
  const Index n = factor_.rows();
  for (Index j = 0; j < n; ++j) {
    if (factor_(j, j) <= 0) {
      flaw_ = {Flaw::Kind::no_variance, j};
      return;
    }
    scales_.push_back(std::sqrt(factor_(j, j)));
  }
  double norm = 0;
  for (Index i = 0; i < n; ++i) {
    double row_sum = 0;
    for (Index j = 0; j < n; ++j) {
      factor_(i, j) /= scales_[i] * scales_[j];
      row_sum += std::abs(factor_(i, j));
    }
    norm = std::max(norm, row_sum);
  }

  resident_.emplace(backend, factor_);
  if (const auto column = backend.cholesky(resident_->dense())) {
    flaw_ = {Flaw::Kind::dependent, *column};
    return;
  }
  resident_->fetch();
  condition_ = norm / least_eigenvalue(factor_);
  if (!(condition_ <= kMaxCondition)) {
    flaw_ = {Flaw::Kind::ill_conditioned, weakest_column(factor_)};
  }
}

void Whitener::judge_rank(std::span<const double> uncentred_squares, DType input_type) {
  if (flaw_) return;
  const Index n = factor_.rows();
  const double input_roundoff = input_type == DType::float64 ? kRoundoff : 0x1p-24;
  const double cutoff = std::max(std::sqrt(static_cast<double>(n)) * input_roundoff, 1e-13);

  // The factor of the centred columns, each divided by its uncentred norm.
  std::vector<double> shrink(n);
  for (Index j = 0; j < n; ++j) shrink[j] = scales_[j] / std::sqrt(uncentred_squares[j]);
  // The unit-diagonal matrix has no eigenvalue below 1 / condition, which settles most cases.
  if (square(std::ranges::min(shrink)) / condition_ > square(cutoff)) return;
  Matrix shrunk = factor_;
  for (Index i = 0; i < n; ++i) {
    for (Index j = i; j < n; ++j) shrunk(i, j) *= shrink[j];
  }
  if (least_eigenvalue(shrunk) > square(cutoff)) return;
  const Index column = weakest_column(shrunk);
  flaw_ = {shrink[column] <= cutoff ? Flaw::Kind::no_variance : Flaw::Kind::dependent, column};
}

void Whitener::divide_by_scales(Matrix& rows) const {
  for (Index i = 0; i < rows.rows(); ++i) {
    std::ranges::transform(rows.row(i), scales_, rows.row(i).begin(), std::divides<>());
  }
}

void Whitener::solve(Matrix& rows, Transpose transpose) const {
  for (Index first = 0; first < rows.rows(); first += kSolveRows) {
    const ResidentMatrix part(*backend_, rows, first, std::min(kSolveRows, rows.rows() - first));
    backend_->solve_triangular(resident_.value().dense(), transpose, part.dense());
    part.fetch();
  }
}

void Whitener::whiten(Matrix& rows) const {
  divide_by_scales(rows);
  solve(rows, Transpose::yes);
}

void Whitener::unwhiten(Matrix& rows) const {
  solve(rows, Transpose::no);
  divide_by_scales(rows);
}

std::string describe(const Flaw& flaw, double condition, bool within_classes) {
  const char* const scope = within_classes ? " within the classes" : "";
  switch (flaw.kind) {
    case Flaw::Kind::no_variance:
      return fmt::format("is singular: column {} of X is constant{}", flaw.column, scope);
    case Flaw::Kind::dependent:
      return fmt::format("is singular: column {} of X is a combination of the others{}",
                         flaw.column, scope);
    default:
      return fmt::format(
          "is singular or badly conditioned (condition {:.1e}, limit {:.0e}): column {} of X is "
          "all but a combination of the others{}",
          condition, Whitener::kMaxCondition, flaw.column, scope);
  }
}

}  // namespace tallfit
