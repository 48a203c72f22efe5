// The rows that the benchmarks read.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tallfit/tallfit.hpp"

namespace tallfit::bench {

inline constexpr Index kClasses = 10;

struct Shape {
  Device device;
  DType type;
  Layout layout;
  Index rows;
  Index cols;

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// Random rows in the device's memory, with a noisy linear target and a class for each.
class Workload {
 public:
  explicit Workload(const Shape& shape);

  Context context;
  MatrixView x;
  MatrixView y;
  MatrixView labels;
  /// Room for `cols` results of X's type for each row, or of int64, in memory already touched.
  OutputView output(Index cols, bool of_labels = false);

 private:
  DeviceBuffer<std::byte> x_memory_;
  DeviceBuffer<std::byte> y_memory_;
  DeviceBuffer<std::int32_t> label_memory_;
  DeviceBuffer<std::byte> output_memory_;
};

}  // namespace tallfit::bench
