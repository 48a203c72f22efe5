#include "tallfit/moments.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "src/core/backends.hpp"
#include "src/moments/measure.hpp"

namespace tallfit {

Moments::Moments(MomentsData data) : data_(std::make_shared<const MomentsData>(std::move(data))) {}

Index Moments::rows() const { return data_->rows; }
std::span<const std::int64_t> Moments::classes() const { return data_->classes; }
std::span<const double> Moments::class_weights() const { return data_->weights; }
const Matrix& Moments::scatter() const { return data_->scatter; }
std::span<const Matrix> Moments::class_scatters() const { return data_->class_scatters; }
Device Moments::device() const { return data_->device; }

Matrix Moments::means() const {
  Matrix means = data_->pilots;
  std::ranges::transform(means.values(), data_->offsets.values(), means.data(), std::plus<>());
  return means;
}

Moments compute_moments(Context& context, MatrixView x, const MomentsOptions& options) {
  const Call call("compute_moments");
  const Rows rows = call.checked_rows({x, options.targets, options.weights, options.labels});
  Backend& backend = context.backends().choose(call, rows, moments_flops_per_row(rows));
  const Census census = checked_census(call, backend, rows);
  return Moments(measure_moments(call, backend, rows, census, options.class_scatters));
}

}  // namespace tallfit
