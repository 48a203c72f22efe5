// A row takes time in proportion to its length, so the rows cost less to make than to fit.
#include "src/bench/random_rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <span>
#include <type_traits>
#include <vector>

#include "kernels/common/element.hpp"

namespace tallfit::bench {
namespace {

/// Knuth's constants. Only its high bits are good, but a Mersenne twister would outlast the fits.
using Engine =
    std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0>;

/// From −1 to 1.
double uniform(Engine& engine) { return static_cast<double>(engine() >> 11) * 0x1p-52 - 1; }

Index random_index(Engine& engine, Index count) {
  return static_cast<Index>((engine() >> 32) * count >> 32);
}

/// Independent columns, whose means depend on the class and average to about 0.
void draw_noise(std::span<double> row, Index label, Index classes, Engine& engine) {
  constexpr double kClassGap = 0.5;
  const double mean = kClassGap / static_cast<double>(classes);
  for (double& value : row) value = uniform(engine) - mean;
  for (Index j = label; j < std::ssize(row); j += classes) row[j] += kClassGap;
}

/// Every level has a column, so the codes add up to the intercept's column.
void put_one_hot_codes(std::span<double> row, Engine& engine) {
  const Index levels = std::min(Index{8}, std::ssize(row));
  std::ranges::fill(row.first(levels), 0.0);
  row[random_index(engine, levels)] = 1;
}

/// A common factor plus ε times the noise has a covariance of condition n / ε².
void add_common_factor(std::span<double> row, Engine& engine) {
  constexpr double kCondition = 1e8;
  const double epsilon = std::sqrt(static_cast<double>(row.size()) / kCondition);
  const double factor = uniform(engine);
  for (double& value : row) value = factor + epsilon * value;
}

/// An AR(1) process along the row has dense eigenvectors, without the n² flops of a rotation. Its
/// kth singular value falls about as 1 / k, over a range of up to (1 + ρ) / (1 − ρ).
void shape_as_activations(std::span<double> row, Engine& engine) {
  constexpr double kOffset = 0.25;
  constexpr double kOutlierScale = 30;
  constexpr Index kOutlierSpacing = 200;
  const double range = std::pow(static_cast<double>(row.size()), 0.9);
  const double rho = (range - 1) / (range + 1);
  const double gain = std::sqrt(1 - rho * rho);
  double state = uniform(engine);
  for (double& value : row) {
    state = rho * state + gain * value;
    value = state + kOffset;
  }
  for (Index j = 0; j < std::ssize(row); j += kOutlierSpacing) row[j] *= kOutlierScale;
}

void apply_layer_norm(std::span<double> row) {
  const auto size = static_cast<double>(row.size());
  const double mean = std::reduce(row.begin(), row.end()) / size;
  for (double& value : row) value -= mean;
  const double squares = std::transform_reduce(row.begin(), row.end(), row.begin(), 0.0);
  const double scale = std::sqrt(size / squares);
  for (double& value : row) value *= scale;
}

void draw_features(const Shape& shape, Index label, std::span<double> row, Engine& engine) {
  draw_noise(row, label, shape.classes, engine);
  switch (shape.data) {
    case Data::plain:
      for (double& value : row) value += 3;
      break;
    case Data::onehot:
      put_one_hot_codes(row, engine);
      break;
    case Data::correlated:
      add_common_factor(row, engine);
      break;
    case Data::activations:
      shape_as_activations(row, engine);
      break;
    case Data::layernorm:
      shape_as_activations(row, engine);
      apply_layer_norm(row);
      break;
  }
}

/// The targets share the slopes −1, 0, 1, −1, …, and each but the first adds one feature. Slopes
/// of their own would cost n flops for each target.
template <class T>
void draw_targets(std::span<const double> row, std::span<T> targets, Engine& engine) {
  double shared = 0;
  for (std::size_t j = 0; j < row.size(); j += 3) {
    shared += (j + 2 < row.size() ? row[j + 2] : 0) - row[j];
  }
  for (std::size_t k = 0; k < targets.size(); ++k) {
    targets[k] = static_cast<T>(shared + (k > 0 ? row[k % row.size()] : 0) + uniform(engine));
  }
}

/// The nearest T to a value that lies within its range.
template <class T>
T nearest(double value) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    return {static_cast<std::uint16_t>((bits + 0x8000) >> 16)};
  } else if constexpr (std::is_same_v<T, Float16>) {
    // The factor moves the exponent's bias from 127 to 15, which serves subnormal numbers too.
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value * 0x1p-112));
    return {static_cast<std::uint16_t>((bits >> 16 & 0x8000) | (bits + 0x1000) >> 13)};
  } else {
    return static_cast<T>(value);
  }
}

template <class T>
void fill_rows(const Shape& shape, T* x, void* target_memory, std::int32_t* labels) {
  using Target = std::conditional_t<result_type(dtype_of<T>()) == DType::float64, double, float>;
  constexpr Index kBlock = 4096;
  auto* const targets = static_cast<Target*>(target_memory);
  const bool by_rows = shape.layout == Layout::row_major;
  const Index row_stride = by_rows ? shape.cols : 1;
  const Index col_stride = by_rows ? 1 : shape.rows;
#pragma omp parallel for schedule(static)
  for (Index first = 0; first < shape.rows; first += kBlock) {
    Engine engine(first);
    std::vector<double> row(shape.cols);
    for (Index i = first; i < std::min(first + kBlock, shape.rows); ++i) {
      // The first rows take the classes in turn, so that none is empty.
      labels[i] =
          static_cast<std::int32_t>(i < shape.classes ? i : random_index(engine, shape.classes));
      draw_features(shape, labels[i], row, engine);
      draw_targets(row, std::span(targets + i * shape.targets, shape.targets), engine);
      for (Index j = 0; j < shape.cols; ++j)
        x[i * row_stride + j * col_stride] = nearest<T>(row[j]);
    }
  }
}

}  // namespace

void make_random_rows(const Shape& shape, void* x, void* row_major_targets, std::int32_t* labels) {
  visit_float_type(shape.type, [&]<class T>(T /*type*/) {
    fill_rows(shape, static_cast<T*>(x), row_major_targets, labels);
  });
}

}  // namespace tallfit::bench
