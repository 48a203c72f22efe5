// With D the roots of the diagonal and D⁻¹S_xx D⁻¹ = VᵀΛV,
//
//   F = | √Λ V D    Λ^-½ V D⁻¹ S_xy                  |
//       | 0         a root of what that leaves of S_yy |
#include "src/moments/scatter_factor.hpp"

#include <algorithm>
#include <cmath>

#include "src/algebra/dense.hpp"
#include "src/algebra/whitener.hpp"
#include "src/core/matrix_ops.hpp"

namespace tallfit {
namespace {

/// The leading eigenvalues and eigenvectors of D⁻¹AD⁻¹.
struct ScaledSpectrum {
  std::vector<double> scales;  ///< D.
  std::vector<double> roots;   ///< √Λ.
  Matrix vectors;

  ScaledSpectrum(Backend& backend, Matrix a, const Matrix& scatter, Index first) {
    const Index n = a.rows();
    for (Index j = first; j < first + n; ++j) {
      scales.push_back(std::sqrt(std::max(scatter(j, j), 0.0)));
    }
    for_each_tiled(n, n, [&](Index i, Index j) { a(i, j) = unscaled(unscaled(a(i, j), i), j); });
    const Spectrum spectrum = eigen_spectrum(backend, std::move(a));
    for (const double value : spectrum.values) {
      if (value > kScatterNoise * std::max(spectrum.values.front(), 1.0)) {
        roots.push_back(std::sqrt(value));
      }
    }
    vectors = block_of(spectrum.vectors, 0, 0, std::ssize(roots), n);
  }

  double unscaled(double value, Index j) const { return scales[j] > 0 ? value / scales[j] : 0; }

  /// Writes √Λ V D from this corner on.
  void write_root(Matrix& to, Index top, Index left) const {
    for_each_tiled(vectors.rows(), vectors.cols(), [&](Index i, Index j) {
      to(top + i, left + j) = roots[i] * vectors(i, j) * scales[j];
    });
  }
};

}  // namespace

Factor stacked(const Factor& top, const Factor& bottom) {
  return {stacked(top.rows, bottom.rows), std::max(top.blur, bottom.blur),
          top.blurred_residuals || bottom.blurred_residuals};
}

Factor factor_of_scatter(Backend& backend, const Matrix& scatter, Index features) {
  const Index n = features;
  const Index targets = scatter.cols() - n;
  const ScaledSpectrum x(backend, block_of(scatter, 0, 0, n, n), scatter, 0);
  const Index rank = x.vectors.rows();
  Factor factor{.rows = Matrix(rank + targets, n + targets),
                .blur = rank > 0 ? square(x.roots.front() / x.roots.back()) : 1};
  x.write_root(factor.rows, 0, 0);
  if (targets == 0) return factor;

  Matrix products = block_of(scatter, n, 0, targets, n);
  for_each_tiled(targets, n,
                 [&](Index t, Index j) { products(t, j) = x.unscaled(products(t, j), j); });
  Matrix explained = product(backend, x.vectors, std::move(products), Transpose::yes);
  for_each_tiled(rank, targets,
                 [&](Index i, Index t) { factor.rows(i, n + t) = explained(i, t) /= x.roots[i]; });

  Matrix left = gram(backend, std::move(explained), -1);
  add_to(left, block_of(scatter, n, n, targets, targets));
  for (Index t = 0; t < targets; ++t) {
    factor.blurred_residuals |= left(t, t) * kMostStreamedCondition < scatter(n + t, n + t);
  }
  ScaledSpectrum(backend, std::move(left), scatter, n).write_root(factor.rows, rank, n);
  return factor;
}

std::vector<double> safe_diagonal(Backend& backend, const Matrix& scatter, Index features) {
  const Index n = features;
  const auto whitener = Whitener::by_cholesky(backend, block_of(scatter, 0, 0, n, n));
  if (!whitener || !whitener->has_condition_within(kMostSafeCondition)) return {};
  // Near the limit, the sharper estimate leaves the rows more room to grow.
  const double condition = whitener->condition() <= kMostSafeCondition / 2
                               ? whitener->condition()
                               : whitener->spectral_condition();
  std::vector<double> limits(scatter.cols());
  for (Index j = 0; j < n; ++j) {
    limits[j] = scatter(j, j) * (kMostSafeCondition / condition);
  }
  const Matrix explained = whitener->whiten(block_of(scatter, n, 0, scatter.cols() - n, n));
  for (Index t = 0; t < explained.rows(); ++t) {
    const double total = scatter(n + t, n + t);
    limits[n + t] = kMostSafeCondition * (total - dot(explained.row(t), explained.row(t)));
    if (!(total <= limits[n + t])) return {};
  }
  return limits;
}

}  // namespace tallfit
