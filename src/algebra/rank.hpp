// Finding the rank from a triangular factor, and solving within it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/algebra/whitener.hpp"
#include "src/core/backend.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

/// A direction counts as absent only if rounding, of the inputs or in the factorisation, could have
/// made it. The cutoff is for centred columns that are each divided by their norm about 0.
double rank_cutoff(DType input_type, Index features, std::optional<double> chosen);

/// A pivoted QR of the first n columns of a factor R. It splits them into a *basis* and the rest,
/// which are combinations of the basis. It runs on the host, for cuSOLVER has no pivoted QR.
class RevealedRank {
 public:
  /// Columns of `factor` past `norms` are targets.
  RevealedRank(const Matrix& factor, std::span<const double> norms, double cutoff);

  Index rank() const { return rank_; }
  /// Every column that takes part in a dependence, in increasing order.
  std::vector<Index> dependent_columns() const;
  /// A row for each direction that is absent, of length 1 when scaled by the norms.
  Matrix null_directions() const;

  /// The W whose solutions have the least Σ (units[j] θⱼ)². A column whose unit is 0 gets θⱼ = 0.
  Whitener whitener(Backend& backend, std::span<const double> units) const;
  /// The same with all units 1.
  Whitener whitener(Backend& backend) const;
  /// A row for each target: WXᵀy, without the rounding of forming Xᵀy.
  const Matrix& whitened_targets() const { return whitened_targets_; }

 private:
  void relate_to_basis(const Matrix& pivoted);
  /// Sets of places in the pivot order that dependences link, each in increasing order.
  std::vector<std::vector<Index>> linked_groups() const;
  void spread_over_group(std::span<const Index> group, std::span<const double> units,
                         Matrix& w) const;

  std::vector<double> norms_;
  std::vector<Index> order_;  // The basis, and then the rest.
  Index rank_ = 0;
  double condition_ = 1;
  Matrix inverse_;    // (R₁₁⁻¹)ᵀ of the scaled basis.
  Matrix relations_;  // For each of the rest, its scaled combination of the basis.
  Matrix whitened_targets_;
};

}  // namespace tallfit
