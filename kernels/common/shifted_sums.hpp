// What the moments pass takes and gives. All pointers are to the memory of the device that runs it.
#pragma once

#include "kernels/common/rows.hpp"

namespace tallfit {

/// With z = [x y] − (the pilot of the row's class) and d columns, a pass adds to these sums.
struct ShiftedSums {
  ClassLookup classes;
  const double* pilots = nullptr;  ///< K × d.
  double* weights = nullptr;       ///< K: Σ w.
  double* sums = nullptr;          ///< K × d: Σ w z.
  double* products = nullptr;      ///< d × d, row-major, upper triangle only: Σ w z zᵀ.
  bool per_class = false;          ///< `products` holds K such matrices, one for each class.
};

}  // namespace tallfit
