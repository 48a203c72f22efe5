// Helpers for calling LAPACK on the host.
#pragma once

#include <lapack.h>

#include <algorithm>
#include <string>
#include <vector>

#include "src/core/narrow.hpp"
#include "tallfit/error.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

/// Calls a routine twice: for the size of its workspace, and then for the result.
template <class Routine>
void with_workspace(const char* name, Routine routine) {
  double wanted = 0;
  int size = -1;
  int info = 0;
  routine(&wanted, &size, &info);
  size = std::max(1, narrow(static_cast<Index>(wanted)));
  std::vector<double> workspace(size);
  routine(workspace.data(), &size, &info);
  if (info != 0) throw NumericalError(std::string(name) + " failed");
}

/// An estimate of 1 / ‖(UᵀU)⁻¹‖₁ for an upper triangular U, which is near the least eigenvalue of
/// UᵀU. It takes O(n²).
inline double least_eigenvalue(const Matrix& u) {
  const int n = narrow(u.rows());
  const double unit_norm = 1;
  double reciprocal = 0;
  std::vector<double> work(3 * u.rows());
  std::vector<int> integer_work(n);
  int info = 0;
  LAPACK_dpocon("L", &n, u.data(), &n, &unit_norm, &reciprocal, work.data(), integer_work.data(),
                &info);
  return reciprocal;
}

}  // namespace tallfit
