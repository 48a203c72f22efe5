#include "tests/support/reference.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace tallfit::test::reference {
namespace {

using Real = long double;
using Grid = std::vector<std::vector<Real>>;

Grid zeros(Index rows, Index cols) {
  return {static_cast<std::size_t>(rows), std::vector<Real>(cols)};
}

Grid widened(const Matrix& matrix) {
  Grid grid;
  for (Index i = 0; i < matrix.rows(); ++i) {
    grid.emplace_back(matrix.row(i).begin(), matrix.row(i).end());
  }
  return grid;
}

Matrix rounded(const Grid& grid) {
  Matrix matrix(std::ssize(grid), std::ssize(grid.front()));
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j < matrix.cols(); ++j) matrix(i, j) = static_cast<double>(grid[i][j]);
  }
  return matrix;
}

Real weight_of(const Matrix& weights, Index row) { return weights.empty() ? 1 : weights(row, 0); }

void add_outer(Grid& sum, Real weight, const std::vector<Real>& left,
               const std::vector<Real>& right) {
  for (std::size_t i = 0; i < left.size(); ++i) {
    Real* const row = sum[i].data();
    const Real factor = weight * left[i];
    for (std::size_t j = 0, n = right.size(); j < n; ++j) row[j] += factor * right[j];
  }
}

/// The rows less their weighted mean, which is taken about the first row to keep its low digits.
Grid centred(const Matrix& x, const Matrix& weights, const std::vector<Index>& rows,
             std::vector<Real>& mean) {
  Grid deviations = zeros(std::ssize(rows), x.cols());
  mean.assign(x.cols(), 0);
  Real total = 0;
  for (const Index row : rows) total += weight_of(weights, row);
  for (Index j = 0; j < x.cols(); ++j) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      deviations[i][j] = Real{x(rows[i], j)} - x(rows[0], j);
      mean[j] += weight_of(weights, rows[i]) * deviations[i][j] / total;
    }
    for (auto& deviation : deviations) deviation[j] -= mean[j];
    mean[j] += x(rows[0], j);
  }
  return deviations;
}

Grid eliminate(Grid a, Grid rows) {
  const std::size_t n = a.size();
  for (std::size_t pivot = 0; pivot < n; ++pivot) {
    for (std::size_t i = 0; i < n; ++i) {
      if (i == pivot) continue;
      const Real factor = a[i][pivot] / a[pivot][pivot];
      for (std::size_t j = pivot; j < n; ++j) a[i][j] -= factor * a[pivot][j];
      for (auto& b : rows) b[i] -= factor * b[pivot];
    }
  }
  for (auto& b : rows) {
    for (std::size_t i = 0; i < n; ++i) b[i] /= a[i][i];
  }
  return rows;
}

std::map<std::int64_t, std::vector<Index>> rows_by_class(Index count, const Matrix& labels,
                                                         const Matrix& weights) {
  std::map<std::int64_t, std::vector<Index>> members;
  for (Index row = 0; row < count; ++row) {
    if (weight_of(weights, row) == 0) continue;
    members[labels.empty() ? 0 : static_cast<std::int64_t>(labels(row, 0))].push_back(row);
  }
  return members;
}

}  // namespace

Moments moments(const Matrix& x, const Matrix& labels, const Matrix& weights, bool class_scatters) {
  Moments result;
  Grid means;
  Grid pooled = zeros(x.cols(), x.cols());
  for (const auto& [label, rows] : rows_by_class(x.rows(), labels, weights)) {
    const Grid deviations = centred(x, weights, rows, means.emplace_back());
    Grid own = class_scatters ? zeros(x.cols(), x.cols()) : Grid{};
    Real total = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Real weight = weight_of(weights, rows[i]);
      total += weight;
      add_outer(pooled, weight, deviations[i], deviations[i]);
      if (class_scatters) add_outer(own, weight, deviations[i], deviations[i]);
    }
    result.classes.push_back(label);
    result.weights.push_back(static_cast<double>(total));
    if (class_scatters) result.class_scatters.push_back(rounded(own));
  }
  result.means = rounded(means);
  result.scatter = rounded(pooled);
  return result;
}

Matrix solve(const Matrix& a, const Matrix& rows) {
  return rounded(eliminate(widened(a), widened(rows)));
}

Matrix affine(const Matrix& x, const Matrix& coef, std::span<const double> bias,
              std::span<const double> centre) {
  Matrix result(x.rows(), coef.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index k = 0; k < coef.rows(); ++k) {
      Real sum = bias.empty() ? 0 : bias[k];
      for (Index j = 0; j < x.cols(); ++j) {
        sum += (Real{x(i, j)} - (centre.empty() ? 0 : centre[j])) * coef(k, j);
      }
      result(i, k) = static_cast<double>(sum);
    }
  }
  return result;
}

Regression regression(const Matrix& x, const Matrix& y, const Matrix& weights, bool intercept,
                      double ridge) {
  const std::vector<Index> rows = rows_by_class(x.rows(), {}, weights).at(0);
  std::vector<Real> x_mean;
  std::vector<Real> y_mean;
  Grid xs = centred(x, weights, rows, x_mean);
  Grid ys = centred(y, weights, rows, y_mean);
  Grid gram = zeros(x.cols(), x.cols());
  Grid right = zeros(y.cols(), x.cols());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!intercept) {
      xs[i].assign(x.row(rows[i]).begin(), x.row(rows[i]).end());
      ys[i].assign(y.row(rows[i]).begin(), y.row(rows[i]).end());
    }
    add_outer(gram, weight_of(weights, rows[i]), xs[i], xs[i]);
    add_outer(right, weight_of(weights, rows[i]), ys[i], xs[i]);
  }
  for (Index j = 0; j < x.cols(); ++j) gram[j][j] += ridge;
  const Grid coef = eliminate(gram, right);

  Regression result{.coef = rounded(coef), .intercept = {}, .cost = {}, .r2 = {}};
  for (Index t = 0; t < y.cols(); ++t) {
    const auto times_coef = [&](const std::vector<Real>& row) {
      return std::inner_product(row.begin(), row.end(), coef[t].begin(), Real{0});
    };
    Real total_weight = 0;
    Real residual = 0;
    Real total = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Real weight = weight_of(weights, rows[i]);
      total_weight += weight;
      residual += weight * std::pow(times_coef(xs[i]) - ys[i][t], 2);
      total += weight * ys[i][t] * ys[i][t];
    }
    result.intercept.push_back(intercept ? static_cast<double>(y_mean[t] - times_coef(x_mean)) : 0);
    result.cost.push_back(static_cast<double>(residual / total_weight / 2));
    result.r2.push_back(static_cast<double>(1 - residual / total));
  }
  return result;
}

Matrix between_scatter(const Moments& moments, std::span<const double> priors,
                       std::span<const double> shares) {
  Grid means = widened(moments.means);
  for (Index j = 0; j < moments.means.cols(); ++j) {
    Real centre = 0;
    for (std::size_t k = 0; k < means.size(); ++k) centre += shares[k] * means[k][j];
    for (auto& mean : means) mean[j] -= centre;
  }
  const Real total = std::accumulate(moments.weights.begin(), moments.weights.end(), Real{0});
  Grid scatter = zeros(moments.means.cols(), moments.means.cols());
  for (std::size_t k = 0; k < means.size(); ++k) {
    add_outer(scatter, total * priors[k], means[k], means[k]);
  }
  return rounded(scatter);
}

Matrix posteriors(const Moments& moments, std::span<const double> priors, const Matrix& x) {
  const Real total = std::accumulate(moments.weights.begin(), moments.weights.end(), Real{0});
  const Index n = x.cols();
  Grid identity = zeros(n, n);
  for (Index j = 0; j < n; ++j) identity[j][j] = total;
  const Grid precision = eliminate(widened(moments.scatter), identity);

  Grid densities = zeros(x.rows(), std::ssize(priors));
  for (Index row = 0; row < x.rows(); ++row) {
    for (Index k = 0; k < std::ssize(priors); ++k) {
      Real distance = 0;
      for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j < n; ++j) {
          distance += (Real{x(row, i)} - moments.means(k, i)) * precision[i][j] *
                      (Real{x(row, j)} - moments.means(k, j));
        }
      }
      densities[row][k] = priors[k] * std::exp(-distance / 2);
    }
    const Real sum = std::accumulate(densities[row].begin(), densities[row].end(), Real{0});
    for (Real& density : densities[row]) density /= sum;
  }
  return rounded(densities);
}

Matrix congruence(const Matrix& a, const Matrix& w) {
  const Grid rows = widened(w);
  Grid result = zeros(w.cols(), w.cols());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < a.cols(); ++j) add_outer(result, a(i, j), rows[i], rows[j]);
  }
  return rounded(result);
}

}  // namespace tallfit::test::reference
