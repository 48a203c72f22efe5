// What regression and LDA solve with: a W with WAWᵀ = I for a scatter matrix A, so that WᵀW is the
// inverse of A, or a pseudo-inverse.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/core/backend.hpp"
#include "src/core/resident.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

class Whitener {
 public:
  /// W = (UD)⁻ᵀ, where D scales A to a unit diagonal and U is the Cholesky factor of the result.
  /// Columns of no variance at all are left out. Empty if the rest is not positive definite.
  static std::optional<Whitener> by_cholesky(Backend& backend, Matrix a);

  /// W itself, with a row for each direction that is kept. `scales` are the roots of A's diagonal.
  /// Without them it has no spectral condition, inverse norm or scaled length.
  Whitener(Backend& backend, Matrix w, double condition, std::span<const double> scales = {});

  Index rank() const { return rank_; }
  /// Estimated, of A scaled to a unit diagonal. Cholesky's relative error is about this × 1e-16.
  double condition() const { return condition_; }
  /// The same by eigenvalues, not 1-norms. For a Cholesky factor it is lower, by up to a factor of
  /// n. Its first use takes some dozens of products with the factor.
  double spectral_condition() const;
  /// Whether the spectral condition is at most `limit`.
  bool has_condition_within(double limit) const {
    return (is_triangular() && condition_ <= limit) || spectral_condition() <= limit;
  }
  /// An estimate from above of ‖WᵀW‖₂, in the units that give A a unit diagonal.
  double inverse_norm() const;
  /// For a Cholesky factor: the columns that it left out.
  std::vector<Index> constant_columns() const;
  /// For a Cholesky factor: whether the other columns, each divided by its norm about 0, leave no
  /// direction as short as `cutoff`.
  bool is_clear_of(double cutoff, std::span<const double> norms) const;

  /// The length of a solution, in the units that give A a unit diagonal.
  double scaled_length(std::span<const double> solution) const;

  /// Each row b becomes Wb, whose squared norm is bᵀA⁻¹b.
  Matrix whiten(Matrix rows) const;
  /// Each row z becomes Wᵀz. After whiten(), that makes A⁻¹b.
  Matrix unwhiten(Matrix rows) const;
  /// W.
  Matrix matrix() const;
  /// For a Cholesky factor that left out no column: UD, whose Gram matrix is A.
  Matrix root() const;

 private:
  bool is_triangular() const { return resident_.has_value(); }
  void solve(Matrix& rows, Transpose transpose) const;
  void scale(Matrix& rows) const;
  void unscale(std::span<double> row) const;
  double spectral_norm() const;

  Backend* backend_;
  Matrix factor_;  // U or W.
  Index rank_;
  double condition_;
  std::vector<double> inverse_scales_;
  std::optional<ResidentMatrix> resident_;
  mutable std::optional<double> spectral_norm_;
  mutable std::optional<double> inverse_norm_;
};

}  // namespace tallfit
