// The eigenvectors of the total scatter.
#include "tallfit/pca.hpp"

#include <algorithm>

#include "src/algebra/dense.hpp"
#include "src/core/backends.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/models/affine.hpp"
#include "src/models/model_shapes.hpp"
#include "src/moments/triangular_factor.hpp"

namespace tallfit {
namespace {

/// Each eigenvalue is off by about 1e-16 of the largest, so one this much smaller keeps nine
/// digits.
constexpr double kSmallestShare = 1e-7;

auto project(Context& context, const PcaModel& model, const MatrixView& x, const auto&... out) {
  const Call call("transform");
  check_shapes(call, model);
  const std::vector<double> no_bias(model.components.rows());
  return apply(call, context, {model.mean, model.components, no_bias}, x, out...);
}

}  // namespace

PcaModel fit_pca(Context& context, MatrixView x, const PcaOptions& options) {
  const Call call("fit_pca");
  const Rows rows = call.checked_rows({.x = x, .weights = options.weights});
  Backend& backend = context.backends().choose(call, rows, moments_flops_per_row(rows));
  const Index n = rows.x.cols;
  const Census census = checked_census(call, backend, rows);
  call.require(census.rows > 1, "one row has no variance");
  const Index most = std::min(n, census.rows - 1);
  const Index kept = options.components.value_or(most);
  call.require(kept >= 1 && kept <= most,
               "components is {}, but must be from 1 to {} for {} rows and {} features", kept, most,
               census.rows, n);
  const MomentsData moments = measure_moments(call, backend, rows, census);

  double trace = 0;
  Index varying = 0;
  for (Index j = 0; j < n; ++j) {
    trace += moments.scatter(j, j);
    varying += moments.scatter(j, j) > 0 ? 1 : 0;
  }
  call.require(trace > 0, "every feature is constant");
  if (!std::isfinite(trace)) {
    throw NumericalError(call.message("the total variance overflows; rescale the data"));
  }
  Spectrum spectrum = eigen_spectrum(backend, moments.scatter);
  if (spectrum.values[std::min(kept, varying) - 1] < kSmallestShare * spectrum.values.front()) {
    spectrum = singular_spectrum(backend, triangular_factor(backend, rows, &moments));
    for (double& value : spectrum.values) value *= value;
  }

  PcaModel model;
  model.rows = moments.rows;
  model.device = backend.device();
  for (Index j = 0; j < n; ++j) model.mean.push_back(moments.mean(0, j));
  model.components = block_of(spectrum.vectors, 0, 0, kept, n);
  const auto count = static_cast<double>(moments.rows);
  for (Index i = 0; i < kept; ++i) {
    fix_sign(model.components.row(i));
    const double scatter = i < varying ? spectrum.values[i] : 0;
    model.explained_variance.push_back(scatter / moments.weights[0] * count / (count - 1));
    model.explained_variance_ratio.push_back(scatter / trace);
  }
  return model;
}

Array transform(Context& context, const PcaModel& model, MatrixView x) {
  return project(context, model, x);
}

Device transform(Context& context, const PcaModel& model, MatrixView x, OutputView out) {
  return project(context, model, x, out);
}

}  // namespace tallfit
