#include "src/models/affine.hpp"

#include "src/core/backends.hpp"
#include "src/core/non_finite.hpp"

namespace tallfit {
namespace {

Index result_columns(const AffineModel& model) {
  return model.ending == Ending::arg_max ? 1 : model.coef.rows();
}

}  // namespace

ResidentAffine::ResidentAffine(Backend& backend, const AffineModel& model)
    : centre_(backend, model.centre),
      coef_(backend, model.coef.values()),
      bias_(backend, model.bias),
      labels_(backend, model.labels),
      map_{.centre = centre_.data(),
           .coef = coef_.data(),
           .bias = bias_.data(),
           .outputs = model.coef.rows(),
           .ending = model.ending,
           .labels = labels_.data()} {}

void require_features(const Call& call, const Rows& rows, Index features) {
  call.require(rows.x.cols == features, "X has {} columns but the model was fitted to {}",
               rows.x.cols, features);
}

Device apply(const Call& call, Context& context, const AffineModel& model, const MatrixView& x,
             const OutputView& out) {
  const Rows rows = call.checked_rows({x});
  require_features(call, rows, model.coef.cols());
  call.check_output(out, rows.x, result_columns(model), model.ending == Ending::arg_max);
  const double flops_per_row = 2.0 * static_cast<double>(model.coef.values().size());
  Backend& backend = context.backends().choose(call, rows, flops_per_row, out);
  if (out.cols != 0 && !backend.apply_affine(rows, ResidentAffine(backend, model).map(), out)) {
    throw_for_non_finite(call, backend, rows);
  }
  return backend.device();
}

Array apply(const Call& call, Context& context, const AffineModel& model, const MatrixView& x) {
  // Whatever is wrong with X should be reported before memory is sought for the result.
  const Rows rows = call.checked_rows({x});
  require_features(call, rows, model.coef.cols());
  context.backends().choose(call, rows, 0);

  const DType floats = x.type == DType::float64 ? DType::float64 : DType::float32;
  Array result(context.backends().of(x.device),
               model.ending == Ending::arg_max ? DType::int64 : floats, x.rows,
               result_columns(model));
  apply(call, context, model, x, result.view());
  return result;
}

}  // namespace tallfit
