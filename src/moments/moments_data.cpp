#include "src/moments/moments_data.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "src/algebra/dense.hpp"
#include "src/core/matrix_ops.hpp"

namespace tallfit {
namespace {

template <class T>
std::vector<T> items_of(std::vector<T> items, std::span<const Index> places) {
  std::vector<T> chosen;
  chosen.reserve(places.size());
  for (const Index place : places) chosen.push_back(std::move(items[place]));
  return chosen;
}

}  // namespace

double MomentsData::total_weight() const {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

std::vector<double> MomentsData::centre(std::span<const double> shares) const {
  std::vector<double> sum(pilots.cols());
  for (Index k = 0; k < pilots.rows(); ++k) {
    for (Index j = 0; j < pilots.cols(); ++j) sum[j] += shares[k] * (mean(k, j) - pilots(0, j));
  }
  for (Index j = 0; j < pilots.cols(); ++j) sum[j] += pilots(0, j);
  return sum;
}

Matrix MomentsData::means_about(std::span<const double> centre) const {
  Matrix deviations = offsets;
  for (Index k = 0; k < pilots.rows(); ++k) {
    for (Index j = 0; j < pilots.cols(); ++j) deviations(k, j) += pilots(k, j) - centre[j];
  }
  return deviations;
}

double MomentsData::uncentred_square(Index col) const {
  double sum = scatter(col, col);
  for (Index k = 0; k < pilots.rows(); ++k) sum += weights[k] * square(mean(k, col));
  return sum;
}

std::vector<double> MomentsData::uncentred_norms(Index cols) const {
  std::vector<double> norms(cols);
  for (Index j = 0; j < cols; ++j) norms[j] = std::sqrt(std::max(scatter(j, j), 0.0));
  for (Index k = 0; k < pilots.rows(); ++k) {
    const double root = std::sqrt(weights[k]);
    for (Index j = 0; j < cols; ++j) norms[j] = std::hypot(norms[j], root * mean(k, j));
  }
  return norms;
}

void MomentsData::set_scatters(Matrix triangles, bool per_class) {
  class_scatters.clear();
  if (!per_class) {
    scatter = std::move(triangles);
    mirror_upper(scatter);
    return;
  }
  const Index size = triangles.cols();
  scatter = Matrix(size, size);
  for (Index top = 0; top < triangles.rows(); top += size) {
    Matrix& own = class_scatters.emplace_back(block_of(triangles, top, 0, size, size));
    mirror_upper(own);
    add_to(scatter, own);
  }
}

void MomentsData::drop_empty_classes() {
  std::vector<Index> places;
  for (Index k = 0; k < std::ssize(weights); ++k) {
    if (weights[k] > 0) places.push_back(k);
  }
  if (places.size() == weights.size()) return;
  classes = items_of(std::move(classes), places);
  weights = items_of(std::move(weights), places);
  pilots = rows_of(pilots, places);
  offsets = rows_of(offsets, places);
  if (!class_scatters.empty()) class_scatters = items_of(std::move(class_scatters), places);
  if (places.empty()) rows = 0;
}

Matrix columns_of(const Matrix& matrix, std::span<const Index> cols) {
  Matrix chosen(matrix.rows(), std::ssize(cols));
  for_each_tiled(chosen.rows(), chosen.cols(),
                 [&](Index i, Index j) { chosen(i, j) = matrix(i, cols[j]); });
  return chosen;
}

MomentsData columns_of(MomentsData moments, std::span<const Index> cols) {
  moments.pilots = columns_of(moments.pilots, cols);
  moments.offsets = columns_of(moments.offsets, cols);
  moments.scatter = columns_of(rows_of(moments.scatter, cols), cols);
  for (Matrix& own : moments.class_scatters) own = columns_of(rows_of(own, cols), cols);
  return moments;
}

}  // namespace tallfit
