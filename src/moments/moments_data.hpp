// The moments of some rows, in host memory, and the arithmetic on them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/common/class_mean.hpp"
#include "src/core/backend.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

struct MomentsData {
  Index rows = 0;
  std::vector<std::int64_t> classes;  ///< Those with some weight, in increasing order.
  std::vector<double> weights;
  /// K × d each. A mean is their sum, kept apart so that a large mean keeps its low digits.
  Matrix pilots;
  Matrix offsets;
  Matrix scatter;
  std::vector<Matrix> class_scatters;
  Device device;
  DType product = DType::float64;  ///< The narrowest that went into the scatter, off its diagonal.
  Index passes = 0;                ///< That measuring them took.

  bool is_narrow() const { return product != DType::float64; }
  Index width() const { return scatter.cols(); }
  double mean(Index k, Index col) const { return pilots(k, col) + offsets(k, col); }
  ClassMean class_mean(Index k, Index col) const {
    return {weights[k], pilots(k, col), offsets(k, col)};
  }
  double total_weight() const;
  /// Σ sharesₖ mₖ, for shares that sum to 1.
  std::vector<double> centre(std::span<const double> shares) const;
  /// Each class mean less `centre`, with all its digits.
  Matrix means_about(std::span<const double> centre) const;
  /// Σ w x² of a column, about 0.
  double uncentred_square(Index col) const;
  /// The roots of those for the first columns, without overflow.
  std::vector<double> uncentred_norms(Index cols) const;

  /// Sets the scatters from upper triangles, one under another: one in all, or one for each class.
  void set_scatters(Matrix triangles, bool per_class);
  /// Keeps the classes that have some weight.
  void drop_empty_classes();
};

Matrix columns_of(const Matrix& matrix, std::span<const Index> cols);
MomentsData columns_of(MomentsData moments, std::span<const Index> cols);

/// Moments whose scatter has grown by the squares of some rows of `terms`.
struct Merged {
  MomentsData moments;
  Matrix terms;
};

/// Of the rows of both. The scatter is the sum of theirs and of the terms' squares.
Merged merged(Backend& backend, const MomentsData& a, const MomentsData& b);
/// Of the same rows, with class k labelled labels[k].
Merged regrouped(Backend& backend, const MomentsData& moments,
                 std::span<const std::int64_t> labels);

}  // namespace tallfit
