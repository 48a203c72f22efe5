#include "bench/baselines.hpp"

#include <cblas.h>

#include <algorithm>
#include <vector>

namespace tallfit::bench {
namespace {

/// Calls `body(row, col, value)` in the order of memory.
template <class T, class Body>
void for_each_value(const MatrixView& x, Body body) {
  const T* const values = static_cast<const T*>(x.data);
  if (x.layout == Layout::row_major) {
    for (Index i = 0; i < x.rows; ++i) {
      for (Index j = 0; j < x.cols; ++j) body(i, j, values[i * x.leading + j]);
    }
  } else {
    for (Index j = 0; j < x.cols; ++j) {
      for (Index i = 0; i < x.rows; ++i) body(i, j, values[j * x.leading + i]);
    }
  }
}

template <class T>
Matrix centre_and_syrk_of(const MatrixView& x) {
  constexpr Index kBlockRows = 2048;
  const int n = static_cast<int>(x.cols);
  std::vector<double> means(n);
  for_each_value<T>(x, [&](Index, Index j, T value) { means[j] += value; });
  for (double& mean : means) mean /= static_cast<double>(x.rows);

  Matrix scatter(n, n);
  Matrix block(kBlockRows, n);
  for (Index first = 0; first < x.rows; first += kBlockRows) {
    const Index count = std::min(kBlockRows, x.rows - first);
    for_each_value<T>(x.row_range(first, count),
                      [&](Index i, Index j, T value) { block(i, j) = value - means[j]; });
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, n, static_cast<int>(count), 1, block.data(),
                n, 1, scatter.data(), n);
  }
  return scatter;
}

template <class T, auto kGemv>
void two_gemvs_of(const MatrixView& x, const MatrixView& y, void* memory) {
  const auto layout = x.layout == Layout::row_major ? CblasRowMajor : CblasColMajor;
  const int m = static_cast<int>(x.rows);
  const int n = static_cast<int>(x.cols);
  const int leading = static_cast<int>(x.leading);
  const T* const values = static_cast<const T*>(x.data);
  T* const residuals = static_cast<T*>(memory);
  const std::vector<T> theta(n, 0.5);
  std::vector<T> gradient(n);
  std::copy_n(static_cast<const T*>(y.data), m, residuals);
  kGemv(layout, CblasNoTrans, m, n, 1, values, leading, theta.data(), 1, -1, residuals, 1);
  kGemv(layout, CblasTrans, m, n, 1, values, leading, residuals, 1, 0, gradient.data(), 1);
}

}  // namespace

void two_gemvs(const MatrixView& x, const MatrixView& y, void* residuals) {
  (x.type == DType::float64 ? two_gemvs_of<double, cblas_dgemv>
                            : two_gemvs_of<float, cblas_sgemv>)(x, y, residuals);
}

Matrix centre_and_syrk(const MatrixView& x) {
  return x.type == DType::float64 ? centre_and_syrk_of<double>(x) : centre_and_syrk_of<float>(x);
}

}  // namespace tallfit::bench
