// The factorisation that regression and LDA share: A = (UD)ᵀ(UD), where D scales the symmetric
// matrix A to a unit diagonal and U is the Cholesky factor of the result.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/core/backend.hpp"
#include "src/core/resident.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

/// Why a scatter matrix cannot be solved with.
struct Flaw {
  enum class Kind { no_variance, dependent, ill_conditioned };

  Kind kind;
  Index column;
};

class Whitener {
 public:
  /// A solve's relative error is about condition × 1e-16, so this promises eight digits.
  static constexpr double kMaxCondition = 1e8;

  Whitener(Backend& backend, Matrix a);

  /// Set if the solves below must not be used.
  const std::optional<Flaw>& flaw() const { return flaw_; }
  double condition() const { return condition_; }

  /// Also counts as a flaw any direction that rounding of the inputs could have made, given each
  /// column's Σ x² about 0.
  void judge_rank(std::span<const double> uncentred_squares, DType input_type);

  /// Each row b becomes (UD)⁻ᵀb, whose squared norm is bᵀA⁻¹b.
  void whiten(Matrix& rows) const;
  /// Each row z becomes (UD)⁻¹z. After whiten(), that makes A⁻¹b.
  void unwhiten(Matrix& rows) const;

 private:
  void solve(Matrix& rows, Transpose transpose) const;
  void divide_by_scales(Matrix& rows) const;

  Backend* backend_;
  Matrix factor_;
  std::vector<double> scales_;
  std::optional<ResidentMatrix> resident_;
  std::optional<Flaw> flaw_;
  double condition_ = 0;
};

/// Such as "column 3 of X is constant", for an error message.
std::string describe(const Flaw& flaw, double condition, bool within_classes);

}  // namespace tallfit
