#include "src/bench/workload.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>

#include "src/bench/random_rows.hpp"
#include "src/core/backends.hpp"

namespace tallfit::bench {

Workload::Workload(const Shape& shape) : context({.device = Device::cpu()}), shape_(shape) {
  memory_ = {Storage(context, shape.rows * shape.cols, size_of(shape.type)),
             Storage(context, shape.rows * shape.targets, size_of(result_type(shape.type))),
             Storage(context, shape.rows, sizeof(std::int32_t))};
  make_random_rows(shape, memory_[kX].data(), memory_[kY].data(),
                   static_cast<std::int32_t*>(memory_[kLabels].data()));
  view_memory();
}

void Workload::move_to(Device device) {
  if (device == x.device) return;
  Context there({.device = device});
  decltype(memory_) copies;
  for (const Operand operand : {kX, kY, kLabels}) {
    const Storage& host = memory_[operand];
    copies[operand] = Storage(there, host.bytes(), 1);
    copies[operand].upload({static_cast<const std::byte*>(host.data()), host.bytes()});
  }
  context = std::move(there);
  memory_ = std::move(copies);
  view_memory();
}

void Workload::view_memory() {
  const auto [rows, cols, type, layout, data, classes, targets] = shape_;
  const Device device = memory_[kX].device();
  const Index leading = layout == Layout::row_major ? cols : rows;
  x = {memory_[kX].data(), type, rows, cols, layout, leading, device};
  y = {memory_[kY].data(), result_type(type), rows, 1, Layout::column_major, rows, device};
  if (targets > 1) y = {y.data, y.type, rows, targets, Layout::row_major, targets, device};
  labels = {memory_[kLabels].data(), DType::int32, rows, 1, Layout::column_major, rows, device};
}

OutputView Workload::output(Index cols, bool of_labels) {
  const DType type = of_labels ? DType::int64 : x.type;
  output_memory_ = {};
  output_memory_ = Storage(context, x.rows * cols, size_of(type));
  context.backends().of(x.device).zero(output_memory_.data(), output_memory_.bytes());
  return {output_memory_.data(), type, x.rows, cols, Layout::row_major, cols, x.device};
}

double bytes_of(const MatrixView& view) {
  return static_cast<double>(view.rows * view.cols * size_of(view.type));
}

Cost fit_cost(const MatrixView& x, const MatrixView& other) {
  const Index further_targets = std::max(other.cols - 1, Index{0});
  return {bytes_of(x) + bytes_of(other),
          static_cast<double>(x.rows * x.cols * (x.cols + 1 + 2 * further_targets))};
}

double relative_difference(std::span<const double> answer, std::span<const double> reference) {
  double difference = 0;
  double scale = 0;
  for (std::size_t i = 0; i < reference.size(); ++i) {
    if (std::isnan(answer[i] - reference[i])) return std::numeric_limits<double>::infinity();
    difference = std::max(difference, std::abs(answer[i] - reference[i]));
    scale = std::max(scale, std::abs(reference[i]));
  }
  return difference / scale;
}

}  // namespace tallfit::bench
