#include "tallfit/matrix.hpp"

#include "kernels/cpu/huge_pages.hpp"

namespace tallfit {

Matrix::Matrix(Index rows, Index cols) : rows_(rows), cols_(cols) {
  values_.reserve(count(rows * cols));
  cpu::prefer_huge_pages(values_.data(), values_.capacity() * sizeof(double));
  values_.resize(count(rows * cols));
}

}  // namespace tallfit
