// Finding the rank from a triangular factor, and solving within it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/algebra/whitener.hpp"
#include "src/core/backend.hpp"
#include "src/core/single_precision.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

inline constexpr double kLeastCutoff = 1e-13;
/// What the factorisations may leave of a column of length 1.
inline constexpr double kFactorNoise = 1e-14;

/// A direction counts as absent only if rounding, of the inputs or in the factorisation, could have
/// made it. The cutoff is for centred columns that are each divided by one of the norms.
struct RankScale {
  /// From the columns' norms about 0. Those of float32 columns among float64 ones are raised, by as
  /// much as their own cutoff is higher.
  RankScale(std::vector<double> uncentred_norms, const SinglePrecision& single_precision,
            std::optional<double> chosen_cutoff);

  std::vector<double> norms;
  double cutoff;
};

/// A whitener of XᵀX + λI within some subspace, and the targets that go with it.
struct FactoredSystem {
  Whitener whitener;
  Matrix whitened_targets;  ///< A row for each target: WXᵀy, without the rounding of forming Xᵀy.

  Matrix solution() const { return whitener.unwhiten(whitened_targets); }
};

/// A pivoted QR of the first n columns of a factor R. It splits them into a *basis* and the rest,
/// which are combinations of the basis. The pivoting runs on the host, for cuSOLVER has none.
class RevealedRank {
 public:
  /// Columns of `factor` past `norms` are targets.
  RevealedRank(Backend& backend, Matrix factor, std::span<const double> norms, double cutoff);
  /// For a system with a ridge, where only the factorisation's own rounding makes a direction
  /// absent.
  static RevealedRank ignoring_input_rounding(Backend& backend, const Matrix& factor,
                                              Index features, double cutoff = kLeastCutoff);

  Index rank() const { return rank_; }
  /// Every column that takes part in a dependence, in increasing order.
  std::vector<Index> dependent_columns() const;
  /// A row for each direction that is absent, of length 1 when scaled by the norms.
  Matrix null_directions() const;

  /// The system whose solutions have the least Σ (units[j] θⱼ)². No units means all 1, and a column
  /// whose unit is 0 gets θⱼ = 0.
  FactoredSystem factor_within(double ridge = 0, std::span<const double> units = {}) const;

 private:
  void relate_to_basis(const Matrix& pivoted);
  /// Sets of places in the pivot order that dependences link, each in increasing order.
  std::vector<std::vector<Index>> linked_groups() const;
  void span_group(std::span<const Index> group, std::span<const double> units,
                  Matrix& subspace) const;

  Backend* backend_;
  Matrix factor_;
  std::vector<double> norms_;
  std::vector<Index> order_;  // The basis, and then the rest.
  Index rank_ = 0;
  Matrix relations_;  // For each of the rest, its scaled combination of the basis.
};

}  // namespace tallfit
