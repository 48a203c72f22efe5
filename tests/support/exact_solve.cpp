#include "tests/support/exact_solve.hpp"

#include <boost/multiprecision/cpp_bin_float.hpp>

namespace tallfit::test::reference {

std::vector<double> exact_regression(const Matrix& x, const Matrix& y, double ridge) {
  using Exact = boost::multiprecision::cpp_bin_float_100;
  const Index size = x.cols() + 1;
  std::vector system(size, std::vector<Exact>(size + 1));
  for (Index row = 0; row < x.rows(); ++row) {
    std::vector<Exact> line{1};
    line.insert(line.end(), x.row(row).begin(), x.row(row).end());
    line.emplace_back(y(row, 0));
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j <= size; ++j) system[i][j] += line[i] * line[j];
    }
  }
  for (Index j = 1; j < size; ++j) system[j][j] += ridge;
  for (Index pivot = 0; pivot < size; ++pivot) {
    for (Index i = 0; i < size; ++i) {
      const Exact factor = system[i][pivot] / system[pivot][pivot];
      for (Index j = pivot; i != pivot && j <= size; ++j) system[i][j] -= factor * system[pivot][j];
    }
  }
  std::vector<double> theta(size);
  for (Index i = 0; i < size; ++i) theta[i] = static_cast<double>(system[i][size] / system[i][i]);
  return theta;
}

}  // namespace tallfit::test::reference
