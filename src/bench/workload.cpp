#include "src/bench/workload.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <utility>

#include "src/core/backends.hpp"

namespace tallfit::bench {
namespace {

/// Knuth's constants. Only its high bits are good, but a Mersenne twister would outlast the fits.
using Engine =
    std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0>;

template <class T>
void generate(const Shape& shape, void* x_memory, void* y_memory, std::int32_t* labels) {
  T* const x = static_cast<T*>(x_memory);
  T* const y = static_cast<T*>(y_memory);
  constexpr Index kBlock = 4096;
  const bool by_rows = shape.layout == Layout::row_major;
#pragma omp parallel for schedule(static)
  for (Index first = 0; first < shape.rows; first += kBlock) {
    Engine engine(first);
    const auto uniform = [&] { return static_cast<double>(engine() >> 11) * 0x1p-52 - 1; };
    for (Index i = first; i < std::min(first + kBlock, shape.rows); ++i) {
      labels[i] = static_cast<std::int32_t>((engine() >> 32) % kClasses);
      double target = uniform();
      for (Index j = 0; j < shape.cols; ++j) {
        const double value = uniform() + (j % kClasses == labels[i] ? 3.5 : 3.0);
        x[by_rows ? i * shape.cols + j : j * shape.rows + i] = static_cast<T>(value);
        target += value * static_cast<double>(j % 3 - 1);
      }
      y[i] = static_cast<T>(target);
    }
  }
}

}  // namespace

Workload::Workload(const Shape& shape) : context({.device = Device::cpu()}), shape_(shape) {
  memory_ = {Storage(context, shape.rows * shape.cols, size_of(shape.type)),
             Storage(context, shape.rows, size_of(shape.type)),
             Storage(context, shape.rows, sizeof(std::int32_t))};
  (shape.type == DType::float64
       ? generate<double>
       : generate<float>)(shape, memory_[kX].data(), memory_[kY].data(),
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
  const auto [rows, cols, type, layout] = shape_;
  const Device device = memory_[kX].device();
  const Index leading = layout == Layout::row_major ? cols : rows;
  x = {memory_[kX].data(), type, rows, cols, layout, leading, device};
  y = {memory_[kY].data(), type, rows, 1, Layout::column_major, rows, device};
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
  return {bytes_of(x) + bytes_of(other), static_cast<double>(x.rows * x.cols * (x.cols + 1))};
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
