// A scatter is rounded against its longest directions, so it has no digits of the shortest. Only
// those are measured again. Z is the centred features, each scaled to a length of 1.
//
// A pivoted Cholesky of ZᵀZ splits the columns into a well-conditioned *basis* B, with
// Z_BᵀZ_B = RᵀR, and the *weak* ones W. The rows of V are combinations that are nearly orthogonal
// to the basis and to each other, and A is the inverse of V_Wᵀ. For E = ZVᵀ, a gradient pass gives
// ZᵀE and the diagonal of EᵀE. It forms E row by row, so its rounding is against E, as QR's is.
//
//   H = EᵀZ_B R⁻¹      V_B ← V_B − H R⁻ᵀ      LᵀL = EᵀE − HHᵀ      F = | R   −R V_Bᵀ A |
//                                                                      | 0         L A |
//
// If L is much shorter than E, the subtraction has lost its digits. Then V is orthogonalised by L
// and measured once more, as in CholeskyQR2. The first V comes from the scatter by the same step.
//
// A target's column comes from the scatter, but for its entries L⁻ᵀEᵀy. Those are −L⁻ᵀVZᵀr, for the
// residuals r = Z_B θ − y of its fit by the basis, and the first pass measures Zᵀr too.
#include "src/moments/corrected_factor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "src/algebra/dense.hpp"
#include "src/algebra/pivoted_cholesky.hpp"
#include "src/algebra/power_iteration.hpp"
#include "src/algebra/rank.hpp"
#include "src/algebra/whitener.hpp"
#include "src/core/cost_model.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/moments/gradient_pass.hpp"
#include "src/moments/triangular_factor.hpp"

namespace tallfit {
namespace {

/// A column is weak if its pivot is under this share of the largest eigenvalue.
constexpr double kWeakShare = 1e-6;
constexpr int kMaxPasses = 2;
/// L may be this many times shorter than E, at the cost of as many times QR's error.
constexpr double kMaxShortening = 16;
/// The pass takes the rows about one centre, so its rounding grows as the classes move apart. Up to
/// here it stays under kFactorNoise.
constexpr double kMaxClassAmplification = 64;

/// The factorisation of rank 0, so that all ranks measure the same combinations.
PivotedCholesky agreed_cholesky(Peers& peers, Matrix a, double least_pivot) {
  PivotedCholesky cholesky(std::move(a), least_pivot);
  std::vector<double> order(cholesky.order.begin(), cholesky.order.end());
  peers.agree("pivots", order);
  peers.agree("pivoted factor", cholesky.upper.values());
  std::ranges::transform(order, cholesky.order.begin(),
                         [](double place) { return static_cast<Index>(place); });
  return cholesky;
}

/// What is known of E, with a row or an entry for each combination.
struct Measurement {
  Matrix products;              ///< EᵀZ.
  std::vector<double> squares;  ///< The diagonal of EᵀE.
  std::vector<double> lengths;  ///< Of E about one centre, which the rounding is against.
};

class Correction {
 public:
  Correction(Peers& peers, Backend& backend, const Rows& rows, const MomentsData& moments)
      : peers_(peers), backend_(backend), rows_(rows), moments_(moments) {
    for (Index j = 0; j < moments.width(); ++j) {
      scales_.push_back(std::sqrt(std::max(moments.scatter(j, j), 0.0)));
      if (scales_[j] > 0) (j < rows.x.cols ? features_ : targets_).push_back(j);
    }
  }

  /// Empty if the passes cannot resolve the weak directions.
  std::optional<Factor> run(FactorPurpose purpose, Index& passes) && {
    if (features_.empty()) return std::nullopt;
    const Whitener basis = choose_basis();
    const Index weak = std::ssize(features_) - basis_size_;
    combinations_ = Matrix(weak, std::ssize(features_));
    for (Index i = 0; i < weak; ++i) combinations_(i, basis_size_ + i) = 1;
    inverse_ = scaled_identity(weak, weak, 1);
    target_products_ = scaled_scatter(targets_, features_);
    explained_ = basis.whiten(basis_part(target_products_));
    if (weak == 0) return assembled(basis, {{}, 0});

    const double amplification = centre_classes(basis);
    if (peers_.any("far classes", !(amplification <= kMaxClassAmplification))) return std::nullopt;
    const std::vector<double> ones(weak, 1.0);
    Matrix rest = project_out(
        basis, {scaled_scatter(std::span(features_).last(weak), features_), ones, ones});
    double longest = 0;
    for (Index i = 0; i < weak; ++i) longest = std::max(longest, combination_length(i));
    PivotedCholesky root =
        agreed_cholesky(peers_, std::move(rest), kScatterNoise * square(longest));
    for (int pass = 0; pass < kMaxPasses; ++pass) {
      orthogonalise(root);
      const bool with_targets = pass == 0 && purpose != FactorPurpose::rank;
      const Measurement measured = measure(with_targets ? basis.unwhiten(explained_) : Matrix());
      ++passes;
      root = agreed_cholesky(peers_, project_out(basis, measured), square(kFactorNoise));
      if (!peers_.any("unresolved", !is_resolved(root, measured, amplification))) {
        return assembled(basis, root);
      }
    }
    return std::nullopt;
  }

 private:
  Matrix scaled_scatter(std::span<const Index> rows, std::span<const Index> cols) const {
    Matrix block(std::ssize(rows), std::ssize(cols));
    for (Index i = 0; i < block.rows(); ++i) {
      for (Index j = 0; j < block.cols(); ++j) {
        block(i, j) = moments_.scatter(rows[i], cols[j]) / (scales_[rows[i]] * scales_[cols[j]]);
      }
    }
    return block;
  }

  /// From rows in the order and units of [X Y], those in Z's.
  Matrix scaled_features(const Matrix& rows) const {
    Matrix block = columns_of(rows, features_);
    for_each_tiled(block.rows(), block.cols(),
                   [&](Index i, Index j) { block(i, j) /= scales_[features_[j]]; });
    return block;
  }

  Matrix basis_part(const Matrix& rows) const {
    return block_of(rows, 0, 0, rows.rows(), basis_size_);
  }
  double combination_length(Index i) const { return length_of(combinations_.row(i)); }

  /// Puts the basis first among the features, and returns its R⁻ᵀ.
  Whitener choose_basis() {
    Matrix scatter = scaled_scatter(features_, features_);
    const int n = narrow(scatter.rows());
    std::vector<double> copy(n);
    double least_pivot = kWeakShare * largest_eigenvalue(n, [&](double* vector) {
                           std::copy_n(vector, n, copy.begin());
                           cblas_dsymv(CblasRowMajor, CblasUpper, n, 1, scatter.data(), n,
                                       copy.data(), 1, 0, vector, 1);
                         });
    peers_.agree("least pivot", {&least_pivot, 1});
    const PivotedCholesky pivoted = agreed_cholesky(peers_, std::move(scatter), least_pivot);
    const std::vector<Index> unordered = features_;
    for (Index j = 0; j < n; ++j) features_[j] = unordered[pivoted.order[j]];

    // Pivots can be far above the least eigenvalue. At worst, one column alone is a sound basis.
    for (;; least_pivot *= 10) {
      basis_size_ = std::max<Index>(1, pivoted.rank(std::sqrt(least_pivot)));
      const auto columns = std::span(features_).first(basis_size_);
      auto basis = Whitener::by_cholesky(backend_, scaled_scatter(columns, columns));
      if (!peers_.any("weak basis", !basis || !basis->has_condition_within(kMostSafeCondition))) {
        return std::move(basis.value());
      }
    }
  }

  /// Sets the centre of the passes and the class means about it. Returns how many times the
  /// rounding of those means is magnified in H.
  double centre_classes(const Whitener& basis) {
    const double total = moments_.total_weight();
    const Index classes = std::ssize(moments_.weights);
    centre_ = moments_.centre(normalized(moments_.weights));
    gaps_ = moments_.means_about(centre_);
    mean_.assign(moments_.width(), 0);
    double widest = 0;
    for (Index j = 0; j < gaps_.cols(); ++j) {
      for (Index k = 0; k < classes; ++k) mean_[j] += moments_.weights[k] / total * gaps_(k, j);
      double between = 0;
      for (Index k = 0; k < classes; ++k) {
        gaps_(k, j) = std::sqrt(moments_.weights[k]) * (gaps_(k, j) - mean_[j]);
        between += square(gaps_(k, j));
      }
      if (j < rows_.x.cols && scales_[j] > 0)
        widest = std::max(widest, between / square(scales_[j]));
    }
    const Matrix whitened = basis.whiten(basis_part(scaled_features(gaps_)));
    return std::sqrt((1 + widest) * (1 + dot(whitened.values(), whitened.values()) /
                                             static_cast<double>(classes)));
  }

  /// Measures E and, if there are `fits` of the targets by the basis, their residuals. The pass
  /// gives products about the mean of all rows, from which those of the classes' gaps are taken.
  Measurement measure(const Matrix& fits) {
    const Index n = rows_.x.cols;
    const Index targeted = fits.empty() ? 0 : rows_.y.cols;
    Matrix slopes(targeted + combinations_.rows(), moments_.width());
    for (Index t = 0; t < targeted; ++t) slopes(t, n + t) = -1;
    const auto set_slopes = [&](Index row, std::span<const double> combination, double length) {
      for (Index j = 0; j < std::ssize(combination); ++j) {
        slopes(row, features_[j]) = combination[j] * length / scales_[features_[j]];
      }
    };
    for (Index t = 0; t < fits.rows(); ++t)
      set_slopes(targets_[t] - n, fits.row(t), scales_[targets_[t]]);
    for (Index i = targeted; i < slopes.rows(); ++i)
      set_slopes(i, combinations_.row(i - targeted), 1);
    peers_.agree("combinations", slopes.values());

    Matrix vectors(slopes.rows(), n + 1);
    for (Index i = 0; i < slopes.rows(); ++i) {
      vectors(i, 0) = (i < targeted ? centre_[n + i] : 0) - dot(slopes.row(i), mean_);
      std::ranges::copy(slopes.row(i).first(n), vectors.row(i).begin() + 1);
    }
    const Matrix sums =
        gradient_sums(peers_, backend_, rows_, std::span(centre_).first(n), vectors, targeted);
    const Matrix between = product(backend_, std::move(slopes), gaps_, Transpose::yes);
    Matrix products = product(backend_, between, gaps_);
    for_each_tiled(products.rows(), n, [&](Index i, Index j) {
      products(i, j) = sums(i, j + 1) - mean_[j] * sums(i, 0) - products(i, j);
    });
    products = scaled_features(products);

    for (Index t = 0; t < fits.rows(); ++t) {
      std::ranges::transform(products.row(targets_[t] - n), target_products_.row(t).begin(),
                             [&](double value) { return -value / scales_[targets_[t]]; });
    }
    has_residuals_ |= targeted > 0;
    Measurement measured{
        block_of(products, targeted, 0, combinations_.rows(), products.cols()), {}, {}};
    for (Index i = targeted; i < sums.rows(); ++i) {
      measured.squares.push_back(sums(i, n + 1) - dot(between.row(i), between.row(i)));
      measured.lengths.push_back(std::sqrt(sums(i, n + 1)));
    }
    return measured;
  }

  /// Makes the combinations orthogonal to the basis, and returns their Gram matrix EᵀE − HHᵀ.
  Matrix project_out(const Whitener& basis, const Measurement& measured) {
    const Matrix crossed = product(backend_, measured.products, combinations_, Transpose::yes);
    Matrix along = basis.whiten(basis_part(measured.products));
    Matrix rest = gram(backend_, transposed(along), -1);
    // Entry (i, j) of `crossed` is rounded against Eᵢ, so the shorter of each pair is taken.
    for_each_tiled(rest.rows(), rest.cols(), [&](Index i, Index j) {
      const bool shorter = std::pair(measured.lengths[i], i) < std::pair(measured.lengths[j], j);
      rest(i, j) += i == j ? measured.squares[i] : shorter ? crossed(i, j) : crossed(j, i);
    });
    const Matrix steps = basis.unwhiten(std::move(along));
    for (Index i = 0; i < steps.rows(); ++i) {
      for (Index j = 0; j < basis_size_; ++j) combinations_(i, j) -= steps(i, j);
    }
    return rest;
  }

  /// Takes from each combination its share of those before it in the pivot order.
  void orthogonalise(const PivotedCholesky& root) {
    Matrix unit = scaled_identity(root.upper.rows(), root.upper.rows(), 1);
    for (Index i = 0, rank = root.rank(); i < rank; ++i) {
      for (Index j = i + 1; j < unit.cols(); ++j) unit(i, j) = root.upper(i, j) / root.upper(i, i);
    }
    combinations_ = transposed(solve_triangular(backend_, unit, Transpose::yes,
                                                transposed(rows_of(combinations_, root.order))));
    inverse_ = product(backend_, std::move(unit), rows_of(inverse_, root.order));
  }

  /// Whether each pivot has kept its digits, or lost only those that QR would not have either.
  bool is_resolved(const PivotedCholesky& root, const Measurement& measured,
                   double amplification) const {
    for (Index place = 0; place < root.upper.rows(); ++place) {
      const Index i = root.order[place];
      const double length = measured.lengths[i];
      const double error =
          kRoundoff * length *
          (2 * amplification * combination_length(i) + kMostSafeCondition * length);
      const bool has_digits = kMaxShortening * root.upper(place, place) >= length ||
                              length <= kFactorNoise || error <= square(kFactorNoise);
      if (!has_digits) return false;
    }
    return all_finite(combinations_.values());
  }

  /// Writes a block whose columns are those of Z at `cols`, in the rows' own units.
  void write(const Matrix& block, Index top, std::span<const Index> cols, Factor& factor) const {
    for (Index i = 0; i < block.rows(); ++i) {
      for (Index j = 0; j < block.cols(); ++j) {
        factor.rows(top + i, cols[j]) = block(i, j) * scales_[cols[j]];
      }
    }
  }

  Factor assembled(const Whitener& basis, const PivotedCholesky& root) const {
    Factor factor{Matrix(moments_.width(), moments_.width())};
    const auto weak = std::span(features_).subspan(basis_size_);
    Matrix top = basis.root();
    write(top, 0, features_, factor);
    Matrix shares = product(backend_, std::move(top), basis_part(combinations_), Transpose::yes);
    write(scaled(product(backend_, std::move(shares), inverse_), -1), 0, weak, factor);
    write(product(backend_, root.upper, rows_of(inverse_, root.order)), basis_size_, weak, factor);
    if (!targets_.empty()) add_targets(root, factor);
    peers_.agree("corrected factor", factor.rows.values());
    return factor;
  }

  void add_targets(const PivotedCholesky& root, Factor& factor) const {
    // Along a direction that no solve keeps, a target's share would be only rounding.
    const Index kept = root.rank(kLeastCutoff);
    const Matrix along_weak = solve_triangular(
        backend_, block_of(root.upper, 0, 0, kept, kept), Transpose::yes,
        product(backend_, target_products_,
                rows_of(combinations_, std::span(root.order).first(kept)), Transpose::yes));
    Matrix explained = stacked(transposed(explained_), transposed(along_weak));
    write(explained, 0, targets_, factor);

    Matrix left = gram(backend_, std::move(explained), -1);
    add_to(left, scaled_scatter(targets_, targets_));
    double least_share = 1;
    for (Index t = 0; t < left.rows(); ++t) least_share = std::min(least_share, left(t, t));
    peers_.agree("least share", {&least_share, 1});
    const PivotedCholesky residuals = agreed_cholesky(peers_, std::move(left), kScatterNoise);
    std::vector<Index> ordered = residuals.order;
    for (Index& t : ordered) t = targets_[t];
    write(residuals.upper, std::ssize(features_), ordered, factor);

    factor.blurred_residuals = least_share * kMostStreamedCondition < 1;
    if (least_share * kMostSafeCondition < 1 || (kept > 0 && !has_residuals_)) {
      factor.blur = std::numeric_limits<double>::max();
    } else if (residuals.rank(1 / std::sqrt(kMostSafeCondition)) < std::ssize(targets_)) {
      factor.blur = 1;  // Dependent targets matter only if they are later selected as features.
    }
  }

  Peers& peers_;
  Backend& backend_;
  const Rows& rows_;
  const MomentsData& moments_;
  std::vector<double> scales_;
  std::vector<Index> features_;  // These are the columns of Z. Constant ones are left out.
  std::vector<Index> targets_;
  Index basis_size_ = 0;
  std::vector<double> centre_;
  std::vector<double> mean_;  // What rounding left between the centre and the mean of all rows.
  Matrix gaps_;               // √Nₖ times each class's mean, about the mean of all rows.
  Matrix combinations_;       // V.
  Matrix inverse_;            // A.
  Matrix explained_;          // YᵀZ_B R⁻¹.
  Matrix target_products_;    // YᵀZ, or −rᵀZ once the residuals have been measured.
  bool has_residuals_ = false;
};

}  // namespace

Factor factor_of_rows(Peers& peers, Backend& backend, const Rows& rows, const MomentsData& moments,
                      FactorPurpose purpose, Index& passes) {
  // QR of few rows costs less than the algebra here, and keeps more digits.
  if (moments.rows * rows.x.cols > kAlwaysRefinedValues && moments.rows > 2 * rows.width()) {
    std::optional<Factor> factor = Correction(peers, backend, rows, moments).run(purpose, passes);
    if (factor && (purpose != FactorPurpose::solution || factor->blur <= kMostStreamedCondition)) {
      return std::move(*factor);
    }
  }
  ++passes;
  return {triangular_factor(peers, backend, rows, moments)};
}

}  // namespace tallfit
