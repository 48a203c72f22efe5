// For a basis B of the gaps from the centre to the class means, refine V = BΣ⁻¹. With VBᵀ = UᵀU,
// the rows of U⁻ᵀV then whiten that span exactly. B is orthonormal under the narrow Σ⁻¹, so that
// VBᵀ is near I and costs no digits, however alike the gaps are.
//
// A pass gives the total scatter's product with v, about one centre. With eₖ the class means about
// that centre, S_w v is what is left after Σ Nₖ eₖ (eₖ · v).
#include "src/models/narrow_lda.hpp"

#include <algorithm>
#include <cmath>

#include "src/algebra/dense.hpp"
#include "src/models/narrow_solves.hpp"
#include "src/models/shrinkage.hpp"

namespace tallfit {
namespace {

/// Each row v becomes Σv, by a pass.
Matrix times_covariance(Evidence& evidence, const Matrix& vectors, double shrinkage) {
  const MomentsData& moments = evidence.moments();
  const Index n = vectors.cols();
  const std::vector<double> centre = moments.centre(normalized(moments.weights));
  const Matrix deviations = moments.means_about(centre);
  Matrix padded(vectors.rows(), n + 1);
  for (Index i = 0; i < vectors.rows(); ++i) {
    std::ranges::copy(vectors.row(i), padded.row(i).begin() + 1);
  }
  Matrix products = block_of(evidence.gradient_sums(centre, padded, 0), 0, 1, vectors.rows(), n);

  Matrix shares = product(evidence.backend(), vectors, deviations, Transpose::yes);
  for_each_tiled(shares.rows(), shares.cols(),
                 [&](Index i, Index k) { shares(i, k) *= -moments.weights[k]; });
  add_to(products, product(evidence.backend(), std::move(shares), deviations));
  products = scaled(std::move(products), 1 - shrinkage);
  add_to(products, scaled(vectors, shrinkage * mean_diagonal(moments.scatter)));
  return scaled(std::move(products), 1 / moments.total_weight());
}

}  // namespace

std::optional<Whitener> confirmed_whitener(Evidence& evidence, const Whitener& narrow,
                                           const Matrix& covariance, const LdaModel& model) {
  const MomentsData& moments = evidence.moments();
  Backend& backend = evidence.backend();
  Peers& peers = evidence.call().peers();
  const Index n = moments.width();
  Matrix gaps = narrow.whiten(moments.means_about(moments.centre(model.priors)));
  // Taking the class means out of the total scatter cancels as many digits as they are apart.
  const double apart = dot(gaps.values(), gaps.values()) / static_cast<double>(gaps.rows());
  const bool in_reach = apart > 0 && apart * narrow.condition() <= 8 * kMostAmplification &&
                        narrow.condition() <= kMostAmplification;
  if (peers.any("out of reach", !in_reach)) return std::nullopt;

  const Spectrum spectrum = singular_spectrum(backend, std::move(gaps));
  // The last direction is only the rounding of the centre, which matters beside a large offset.
  auto kept = static_cast<double>(std::ranges::count_if(
      spectrum.values, [&](double value) { return value > 1e-13 * spectrum.values[0]; }));
  peers.agree("gaps", {&kept, 1});
  Matrix solutions = narrow.unwhiten(block_of(spectrum.vectors, 0, 0, static_cast<Index>(kept), n));
  peers.agree("basis", solutions.values());
  const Matrix basis = product(backend, solutions, covariance);
  const auto misfits = [&](const Matrix& vectors) {
    Matrix products = times_covariance(evidence, vectors, model.shrinkage);
    add_to(products, stacked(scaled(basis, -1), Matrix(vectors.rows() - basis.rows(), n)));
    return products;
  };
  if (!confirm(evidence, narrow, narrow, Confirmed::after_last_step, solutions, misfits)) {
    return std::nullopt;
  }

  const auto inner =
      Whitener::by_cholesky(backend, product(backend, solutions, basis, Transpose::yes));
  if (peers.any("skewed basis", !inner || !(inner->condition() < 100))) return std::nullopt;
  return Whitener(backend, product(backend, inner.value().matrix(), std::move(solutions)),
                  narrow.condition());
}

}  // namespace tallfit
