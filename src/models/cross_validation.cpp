// Merging the other folds gives a fold's training moments, one eigendecomposition of those serves
// every penalty and target, and the fold's own moments give its squared error. If the moments
// cannot promise that error's digits, triangular factors replace them.
#include "src/models/cross_validation.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "src/algebra/dense.hpp"
#include "src/algebra/rank.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/models/normal_equation.hpp"
#include "src/moments/triangular_factor.hpp"

namespace tallfit {
namespace {

/// Of rounding, in a solve or in a sum that cancels: it leaves about ten digits.
constexpr double kMostFoldAmplification = 1e6;

FoldMoments joined(Backend& backend, const FoldMoments& a, const FoldMoments& b) {
  if (a.moments.rows == 0) return b;
  Merged sum = merged(backend, a.moments, b.moments);
  return {
      std::move(sum.moments),
      a.factor.empty() ? Matrix() : triangular_of(backend, a.factor, stacked(b.factor, sum.terms))};
}

class CrossValidation {
 public:
  CrossValidation(Backend& backend, Index width, const SinglePrecision& single_precision,
                  const RidgePathOptions& options)
      : backend_(backend),
        options_(options),
        n_(std::ssize(single_precision)),
        targets_(width - n_),
        single_precision_(single_precision) {}

  std::optional<std::vector<RidgePoint>> run(std::span<const FoldMoments> folds,
                                             const FoldMoments& all) {
    const auto coefs = solve(all);
    if (!coefs) return std::nullopt;
    for (std::size_t i = 0; i < coefs->size(); ++i) {
      points_.push_back({options_.ridges[i], (*coefs)[i],
                         intercepts_for(all.moments, (*coefs)[i], options_.intercept),
                         Matrix(std::ssize(folds), targets_)});
    }
    if (!hold_out(folds, 0, {})) return std::nullopt;
    for (RidgePoint& point : points_) {
      const auto errors = point.fold_errors.values();
      point.error =
          std::accumulate(errors.begin(), errors.end(), 0.0) / static_cast<double>(errors.size());
    }
    return points_;
  }

 private:
  /// Scores each of `folds`, given all the rows outside them. Halving takes k log k merges, and
  /// never subtracts one scatter from another.
  bool hold_out(std::span<const FoldMoments> folds, Index first, const FoldMoments& outside) {
    if (folds.size() > 1) {
      const auto left = folds.first(folds.size() / 2);
      const auto right = folds.subspan(left.size());
      return hold_out(left, first, join_all(backend_, outside, right)) &&
             hold_out(right, first + std::ssize(left), join_all(backend_, outside, left));
    }
    const auto coefs = solve(outside);
    for (std::size_t i = 0; coefs && i < points_.size(); ++i) {
      for (Index t = 0; t < targets_; ++t) {
        const auto error = squared_error(outside.moments, folds.front(), (*coefs)[i].row(t), t);
        if (!error) return false;
        points_[i].fold_errors(first, t) = *error;
      }
    }
    return coefs.has_value();
  }

  /// With a = (θ, −1 at the target), the mean of r² is aᵀSa / N + r̄².
  std::optional<double> squared_error(const MomentsData& training, const FoldMoments& fold,
                                      std::span<const double> theta, Index target) const {
    const MomentsData& held = fold.moments;
    std::vector<double> a(n_ + targets_);
    std::ranges::copy(theta, a.begin());
    a[n_ + target] = -1;
    double mean_residual = 0;
    double terms = 0;
    for (Index j = 0; j < std::ssize(a); ++j) {
      mean_residual +=
          a[j] * (options_.intercept ? gap_between(held.class_mean(0, j), training.class_mean(0, j))
                                     : held.mean(0, j));
      terms += square(a[j]) * held.scatter(j, j);
    }
    double squares = fold.factor.empty() ? quadratic_form(held.scatter, a) : 0;
    for (Index i = 0; i < fold.factor.rows(); ++i) squares += square(dot(fold.factor.row(i), a));
    squares += held.weights[0] * square(mean_residual);
    if (fold.factor.empty() && !(terms <= kMostFoldAmplification * squares)) return std::nullopt;
    return squares / held.weights[0];
  }

  /// The coefficients for each penalty.
  std::optional<std::vector<Matrix>> solve(const FoldMoments& part) const {
    return part.factor.empty() ? solve_by_moments(part.moments) : solve_by_factor(part);
  }

  std::optional<std::vector<Matrix>> solve_by_moments(const MomentsData& moments) const {
    const Matrix right = products_with_features(moments, n_, targets_, n_, options_.intercept);
    const Matrix system = normal_matrix(moments, n_, options_.intercept, 0);
    if (!all_finite(system.values())) return std::nullopt;
    const Spectrum spectrum = eigen_spectrum(backend_, system);
    const Matrix rotated = product(backend_, right, spectrum.vectors, Transpose::yes);

    // All penalties at once: θ = V (Λ + λ)⁻¹ Vᵀ Xᵀy.
    Matrix shrunk(std::ssize(options_.ridges) * targets_, n_);
    for (Index i = 0; i < shrunk.rows(); ++i) {
      for (Index j = 0; j < n_; ++j) {
        const double value = spectrum.values[j] + options_.ridges[i / targets_];
        shrunk(i, j) = value > 0 ? rotated(i % targets_, j) / value : 0;
      }
    }
    const Matrix all = product(backend_, std::move(shrunk), spectrum.vectors);

    const RankScale scale(moments.uncentred_norms(n_), single_precision_, {});
    std::vector<Matrix> coefs;
    for (const double ridge : options_.ridges) {
      if (ridge > 0 && spectrum.values.front() + ridge <=
                           kMostFoldAmplification * (spectrum.values.back() + ridge)) {
        coefs.push_back(block_of(all, std::ssize(coefs) * targets_, 0, targets_, n_));
        continue;
      }
      // Eigenvalues suffer from unequal units, and cannot tell the rank. Cholesky can scale.
      const auto whitener =
          Whitener::by_cholesky(backend_, normal_matrix(moments, n_, options_.intercept, ridge));
      if (!whitener || !(whitener->condition() <= kMostFoldAmplification) ||
          (ridge == 0 && !whitener->is_clear_of(scale.cutoff, scale.norms))) {
        return std::nullopt;
      }
      coefs.push_back(whitener->unwhiten(whitener->whiten(right)));
    }
    return coefs;
  }

  std::vector<Matrix> solve_by_factor(const FoldMoments& part) const {
    const Matrix factor = options_.intercept ? part.factor : about_zero(part.factor, part.moments);
    const RevealedRank with_ridge = RevealedRank::ignoring_input_rounding(backend_, factor, n_);
    const RankScale scale(part.moments.uncentred_norms(n_), single_precision_, {});
    std::vector<Matrix> coefs;
    coefs.reserve(options_.ridges.size());
    for (const double ridge : options_.ridges) {
      coefs.push_back(ridge > 0 ? with_ridge.factor_within(ridge).solution()
                                : RevealedRank(backend_, factor, scale.norms, scale.cutoff)
                                      .factor_within()
                                      .solution());
    }
    return coefs;
  }

  Backend& backend_;
  const RidgePathOptions& options_;
  Index n_;
  Index targets_;
  const SinglePrecision& single_precision_;
  std::vector<RidgePoint> points_;
};

}  // namespace

FoldMoments join_all(Backend& backend, FoldMoments part, std::span<const FoldMoments> folds) {
  for (const FoldMoments& fold : folds) part = joined(backend, part, fold);
  return part;
}

std::optional<std::vector<RidgePoint>> cross_validate(Backend& backend,
                                                      std::span<const FoldMoments> folds,
                                                      const FoldMoments& all,
                                                      const SinglePrecision& single_precision,
                                                      const RidgePathOptions& options) {
  return CrossValidation(backend, all.moments.width(), single_precision, options).run(folds, all);
}

}  // namespace tallfit
