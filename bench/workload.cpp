#include "bench/workload.hpp"

#include <random>
#include <span>
#include <vector>

namespace tallfit::bench {
namespace {

template <class T>
void generate(const Shape& shape, std::span<std::byte> x_bytes, std::span<std::byte> y_bytes,
              std::span<std::int32_t> labels) {
  T* const x = reinterpret_cast<T*>(x_bytes.data());
  T* const y = reinterpret_cast<T*>(y_bytes.data());
  constexpr Index kBlock = 4096;
  const bool by_rows = shape.layout == Layout::row_major;
#pragma omp parallel for schedule(static)
  for (Index first = 0; first < shape.rows; first += kBlock) {
    std::mt19937_64 engine(first);
    const auto uniform = [&] { return static_cast<double>(engine() >> 11) * 0x1p-52 - 1; };
    for (Index i = first; i < std::min(first + kBlock, shape.rows); ++i) {
      labels[i] = static_cast<std::int32_t>(engine() % kClasses);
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

Workload::Workload(const Shape& shape) : context({.device = shape.device}) {
  const Index size = size_of(shape.type);
  std::vector<std::byte> host_x(shape.rows * shape.cols * size);
  std::vector<std::byte> host_y(shape.rows * size);
  std::vector<std::int32_t> host_labels(shape.rows);
  (shape.type == DType::float64 ? generate<double> : generate<float>)(shape, host_x, host_y,
                                                                      host_labels);

  x_memory_ = {context, host_x};
  y_memory_ = {context, host_y};
  label_memory_ = {context, host_labels};
  const Index leading = shape.layout == Layout::row_major ? shape.cols : shape.rows;
  x = {x_memory_.data(), shape.type, shape.rows, shape.cols, shape.layout, leading, shape.device};
  y = {y_memory_.data(), shape.type, shape.rows, 1, Layout::column_major, shape.rows, shape.device};
  labels = column(label_memory_.data(), shape.rows).on(shape.device);
}

OutputView Workload::output(Index cols, bool of_labels) {
  const DType type = of_labels ? DType::int64 : x.type;
  output_memory_ = {};
  output_memory_ = {context, std::vector<std::byte>(x.rows * cols * size_of(type))};
  return {output_memory_.data(), type, x.rows, cols, Layout::row_major, cols, x.device};
}

}  // namespace tallfit::bench
