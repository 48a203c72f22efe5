// Small jobs that treat each row on its own, written once for both backends. They feed or follow
// a pass that costs far more, so they are plain.
//
// Each writes one row of a float64 output. Bare pointers are to the memory of the device that runs
// it.
#pragma once

#include <cmath>
#include <variant>

#include "kernels/common/element.hpp"
#include "kernels/common/rows.hpp"

namespace tallfit {

/// The classes' means, each as a pilot and an offset. Null pointers stand for means of 0.
struct ClassMeans {
  ClassLookup classes;
  const double* pilots = nullptr;
  const double* offsets = nullptr;

  /// `start` is the row's class times its width.
  TALLFIT_HOST_DEVICE double deviation(const Rows& rows, Index row, Index start, Index col) const {
    const double value = rows.value(row, col);
    return pilots != nullptr ? (value - pilots[start + col]) - offsets[start + col] : value;
  }
};

/// out = √w ([x y] − the class's mean).
struct CentreRows {
  ClassMeans means;

  TALLFIT_HOST_DEVICE void operator()(const Rows& rows, const OutputView& out, Index row) const {
    const double root = std::sqrt(rows.weight(row));
    const Index start = root > 0 ? means.classes(rows.label(row)) * rows.width() : 0;
    for (Index col = 0; col < rows.width(); ++col) {
      *reinterpret_cast<double*>(out.at(row, col)) =
          root > 0 ? root * means.deviation(rows, row, start, col) : 0.0;
    }
  }
};

/// out = the upper triangle of x, and zeros below it.
struct CopyUpperTriangle {
  TALLFIT_HOST_DEVICE void operator()(const Rows& rows, const OutputView& out, Index row) const {
    for (Index col = 0; col < out.cols; ++col) {
      *reinterpret_cast<double*>(out.at(row, col)) = col >= row ? rows.value(row, col) : 0.0;
    }
  }
};

/// out = the squared length of x − the class's mean, each column divided by the class's spread.
struct StandardizedLength {
  ClassMeans means;
  const double* inverse_spreads = nullptr;  ///< K × n.

  TALLFIT_HOST_DEVICE void operator()(const Rows& rows, const OutputView& out, Index row) const {
    double sum = 0;
    if (rows.weight(row) > 0) {
      const Index start = means.classes(rows.label(row)) * rows.width();
      for (Index col = 0; col < rows.width(); ++col) {
        const double value = means.deviation(rows, row, start, col) * inverse_spreads[start + col];
        sum += value * value;
      }
    }
    *reinterpret_cast<double*>(out.at(row, 0)) = sum;
  }
};

/// x holds t predictions and then the whitened row z. For each target, out gets the two ends of
/// prediction ± half_width √(base + ‖z‖²).
struct IntervalEnds {
  const double* half_widths = nullptr;  ///< t.
  double base = 0;

  TALLFIT_HOST_DEVICE void operator()(const Rows& rows, const OutputView& out, Index row) const {
    const Index targets = out.cols / 2;
    double spread = std::sqrt(base);
    for (Index col = targets; col < rows.x.cols; ++col) {
      spread = std::hypot(spread, rows.value(row, col));
    }
    for (Index t = 0; t < targets; ++t) {
      *reinterpret_cast<double*>(out.at(row, 2 * t)) = rows.value(row, t) - half_widths[t] * spread;
      *reinterpret_cast<double*>(out.at(row, 2 * t + 1)) =
          rows.value(row, t) + half_widths[t] * spread;
    }
  }
};

using RowOperation = std::variant<CentreRows, CopyUpperTriangle, StandardizedLength, IntervalEnds>;

}  // namespace tallfit
