// Sizes are 64-bit everywhere but at the calls of BLAS and LAPACK.
#pragma once

#include <utility>

#include "tallfit/error.hpp"
#include "tallfit/view.hpp"

namespace tallfit {

inline int narrow(Index size) {
  if (!std::in_range<int>(size)) throw InvalidInput("a matrix is too large for BLAS");
  return static_cast<int>(size);
}

}  // namespace tallfit
