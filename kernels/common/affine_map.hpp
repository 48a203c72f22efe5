// What the affine pass takes. All pointers are to the memory of the device that runs it.
#pragma once

#include <cstdint>
#include <limits>

#include "tallfit/view.hpp"

namespace tallfit {

/// What becomes of a row's p scores.
enum class Ending {
  values,
  residuals,  ///< The scores less the row's targets.
  softmax,
  log_softmax,
  arg_max,  ///< The label of the first largest.
};

/// scoreⱼ = coefⱼ · (x − centre) + biasⱼ.
struct AffineMap {
  const double* centre = nullptr;  ///< n.
  const double* coef = nullptr;    ///< p × n.
  const double* bias = nullptr;    ///< p.
  Index outputs = 0;               ///< p.
  Ending ending = Ending::values;
  const std::int64_t* labels = nullptr;  ///< p, for Ending::arg_max.
};

/// A score of greater magnitude, or a NaN, makes the pass report failure.
constexpr double largest_score(const AffineMap& map, const OutputView& out) {
  const bool narrowed = (map.ending == Ending::values || map.ending == Ending::log_softmax) &&
                        out.type == DType::float32;
  // A log-probability can be the difference of two scores.
  return (map.ending == Ending::log_softmax ? 0.5 : 1) *
         (narrowed ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max());
}

}  // namespace tallfit
