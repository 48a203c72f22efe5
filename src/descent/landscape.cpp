#include "src/descent/landscape.hpp"

#include <cblas.h>

#include <algorithm>
#include <vector>

#include "kernels/common/descent_rules.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/core/narrow.hpp"

namespace tallfit {
namespace {

/// With a = (v₁..ₙ, −1 at the target) and the mean residual r̄ = v₀ + a · (m − centre),
///
///   Σ w r = N r̄      Σ w r z = (Sa)ₓ + N r̄ (m − centre)      Σ w r² = aᵀSa + N r̄²
void add_sums_from(const MomentsData& moments, const GradientSums& pass) {
  const Index n = pass.features;
  const Index width = moments.scatter.cols();
  const double weight = moments.weights[0];
  std::vector<double> mean(width);
  for (Index j = 0; j < width; ++j) {
    const double centre = j < n && pass.centre != nullptr ? pass.centre[j] : 0;
    mean[j] = (moments.pilots(0, j) - centre) + moments.offsets(0, j);
  }

  std::vector<double> a(width);
  std::vector<double> product(width);
  for (Index i = 0; i < pass.count; ++i) {
    const double* const vector = pass.vectors + i * pass.pitch;
    std::fill(std::copy_n(vector + 1, n, a.begin()), a.end(), 0.0);
    a[n + i % (width - n)] = pass.targeted != nullptr ? -pass.targeted[i] : -1;
    cblas_dgemv(CblasRowMajor, CblasNoTrans, narrow(width), narrow(width), 1,
                moments.scatter.data(), narrow(width), a.data(), 1, 0, product.data(), 1);

    const double mean_residual = vector[0] + dot(a, mean);
    double* const sums = pass.sums + i * pass.sums_pitch();
    sums[0] += weight * mean_residual;
    for (Index j = 0; j < n; ++j) sums[j + 1] += product[j] + weight * mean_residual * mean[j];
    sums[pass.squares_at()] += std::max(dot(a, product), 0.0) + weight * square(mean_residual);
    sums[pass.weight_at()] += weight;
  }
}

}  // namespace

void Landscape::walk(const Walk& walk, const GradientSums& pass,
                     const DescentState& descent) const {
  if (moments_ == nullptr) {
    backend_->walk_gradients(rows_, walk, pass, descent);
    return;
  }
  for (Index epoch = 0; epoch < walk.epochs && descent.needs_a_pass(); ++epoch) {
    add_sums_from(*moments_, pass);
    for (Index i = 0; i < descent.tracks; ++i) {
      advance_track(SoloTeam{}, descent, i, walk, epoch, walk.rows);
    }
  }
}

}  // namespace tallfit
