#include "src/algebra/pivoted_cholesky.hpp"

#include <algorithm>
#include <utility>

#include "src/algebra/lapack_calls.hpp"
#include "src/core/matrix_ops.hpp"

namespace tallfit {

PivotedCholesky::PivotedCholesky(Matrix a, double least_pivot) : upper(std::move(a)) {
  if (upper.empty()) return;
  const int n = narrow(upper.rows());
  std::vector<int> pivots(n);
  std::vector<double> work(2 * upper.rows());
  int taken = 0;
  int info = 0;
  LAPACK_dpstrf("L", &n, upper.data(), &n, pivots.data(), &taken, &least_pivot, work.data(), &info);
  // LAPACK takes any positive first pivot.
  if (!(square(upper(0, 0)) > least_pivot)) taken = 0;
  for (Index i = 0; i < n; ++i) {
    order.push_back(pivots[i] - 1);
    std::ranges::fill(upper.row(i).first(i < taken ? i : n), 0.0);
  }
}

Index PivotedCholesky::rank(double length) const {
  Index count = 0;
  while (count < upper.rows() && upper(count, count) > length) ++count;
  return count;
}

}  // namespace tallfit
