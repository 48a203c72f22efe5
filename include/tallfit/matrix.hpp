// The small dense matrices that fits return.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tallfit/export.hpp"
#include "tallfit/view.hpp"

namespace tallfit {

/// Owns row-major doubles in host memory. A new one holds zeros.
class Matrix {
 public:
  Matrix() = default;
  TALLFIT_API Matrix(Index rows, Index cols);

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  bool empty() const { return values_.empty(); }

  double& operator()(Index row, Index col) { return values_[count(row * cols_ + col)]; }
  double operator()(Index row, Index col) const { return values_[count(row * cols_ + col)]; }

  std::span<double> row(Index row) { return values().subspan(count(row * cols_), count(cols_)); }
  std::span<const double> row(Index row) const {
    return values().subspan(count(row * cols_), count(cols_));
  }

  std::span<double> values() { return values_; }
  std::span<const double> values() const { return values_; }
  double* data() { return values_.data(); }
  const double* data() const { return values_.data(); }
  MatrixView view() const { return row_major(data(), rows_, cols_); }

  friend bool operator==(const Matrix&, const Matrix&) = default;

 private:
  static std::size_t count(Index index) { return static_cast<std::size_t>(index); }

  Index rows_ = 0;
  Index cols_ = 0;
  std::vector<double> values_;
};

}  // namespace tallfit
