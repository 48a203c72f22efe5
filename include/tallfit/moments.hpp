// The moments of tall data: all that regression and LDA need to know of the rows.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "tallfit/context.hpp"
#include "tallfit/matrix.hpp"
#include "tallfit/view.hpp"

namespace tallfit {

struct MomentsOptions {
  MatrixView targets = {};      ///< m × t, treated as further columns after those of X.
  MatrixView labels = {};       ///< m integers. Without them all rows are one class, labelled 0.
  MatrixView weights = {};      ///< m values ≥ 0. A row of weight 0 is absent, whatever it holds.
  bool class_scatters = false;  ///< Keep each class's scatter as well as their sum.
};

struct MomentsData;

/// Each class's weight and mean, and the scatter of the d = n + t columns about those means.
class Moments {
 public:
  /// For tallfit's own use.
  explicit Moments(MomentsData data);

  Index rows() const;                             ///< Those of positive weight.
  std::span<const std::int64_t> classes() const;  ///< The K labels, in increasing order.
  std::span<const double> class_weights() const;
  Matrix means() const;                            ///< K × d.
  const Matrix& scatter() const;                   ///< d × d, summed over the classes.
  std::span<const Matrix> class_scatters() const;  ///< Empty unless asked for.
  Device device() const;                           ///< Where the pass ran.

 private:
  std::shared_ptr<const MomentsData> data_;
};

/// Reads the m × n matrix `x` where it lies, and waits for the result.
/// Throws InvalidInput, NumericalError or DeviceError.
Moments compute_moments(Context& context, MatrixView x, const MomentsOptions& options = {});

}  // namespace tallfit
