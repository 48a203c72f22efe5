#include "src/algebra/rank.hpp"

#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "src/algebra/lapack_calls.hpp"
#include "src/core/matrix_ops.hpp"

namespace tallfit {
namespace {

/// What the factorisations may leave of a column of length 1.
constexpr double kFactorNoise = 1e-14;

/// Of RᵀR scaled to a unit diagonal, given Rᵀ.
double condition_of(const Matrix& lower) {
  Matrix unit = transposed(lower);
  std::vector<double> row_sums(unit.rows());
  for (Index j = 0; j < unit.cols(); ++j) {
    const double length = std::sqrt(dot(lower.row(j), lower.row(j)));
    for (Index i = 0; i <= j; ++i) row_sums[i] += unit(i, j) /= length;
  }
  // The largest eigenvalue is at least 1, and at least the Rayleigh quotient of a vector of ones.
  const double norm = std::max(1.0, dot(row_sums, row_sums) / static_cast<double>(unit.rows()));
  return norm / least_eigenvalue(unit);
}

}  // namespace

double rank_cutoff(DType input_type, Index features, std::optional<double> chosen) {
  const double roundoff = input_type == DType::float64 ? kRoundoff : 0x1p-24;
  return chosen.value_or(std::max(std::sqrt(static_cast<double>(features)) * roundoff, 1e-13));
}

RevealedRank::RevealedRank(const Matrix& factor, std::span<const double> norms, double cutoff)
    : norms_(norms.begin(), norms.end()) {
  const int m = narrow(factor.rows());
  const int n = narrow(std::ssize(norms));
  const int targets = narrow(factor.cols()) - n;
  Matrix columns = transposed(factor);
  for (Index j = 0; j < n; ++j) {
    if (norms_[j] == 0) norms_[j] = 1;
    for (double& value : columns.row(j)) value /= norms_[j];
  }

  const int steps = std::min(m, n);
  std::vector<int> pivots(n);
  std::vector<double> reflectors(steps);
  with_workspace("the pivoted QR", [&](double* work, const int* size, int* info) {
    LAPACK_dgeqp3(&m, &n, columns.data(), &m, pivots.data(), reflectors.data(), work, size, info);
  });
  for (const int pivot : pivots) order_.push_back(pivot - 1);
  while (rank_ < steps && std::abs(columns(rank_, rank_)) > cutoff) ++rank_;

  if (targets > 0) {
    with_workspace("the pivoted QR", [&](double* work, const int* size, int* info) {
      LAPACK_dormqr("L", "T", &m, &targets, &steps, columns.data(), &m, reflectors.data(),
                    columns.row(n).data(), &m, work, size, info);
    });
  }
  whitened_targets_ = block_of(columns, n, 0, targets, rank_);
  relate_to_basis(columns);
}

/// Row j of `pivoted` is column j of R, with reflectors past its diagonal.
void RevealedRank::relate_to_basis(const Matrix& pivoted) {
  const Index rest = std::ssize(order_) - rank_;
  relations_ = block_of(pivoted, rank_, 0, rest, rank_);
  inverse_ = scaled_identity(rank_, rank_, 1);
  if (rank_ == 0) return;
  Matrix lower = block_of(pivoted, 0, 0, rank_, rank_);
  for (Index j = 0; j < rank_; ++j) std::ranges::fill(lower.row(j).subspan(j + 1), 0.0);
  condition_ = condition_of(lower);
  const int r = narrow(rank_);
  for (Matrix* rows : {&inverse_, &relations_}) {
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, r,
                narrow(rows->rows()), 1, lower.data(), r, rows->data(), r);
  }

  // An entry that is within its own uncertainty is 0. Left in, it would pass part of a large
  // coefficient in small units to columns that have nothing to do with it.
  std::vector<double> sensitivities(rank_);
  for (Index i = 0; i < rank_; ++i) {
    for (Index j = 0; j < rank_; ++j) sensitivities[j] += square(inverse_(i, j));
  }
  for (Index d = 0; d < rest; ++d) {
    const auto column = pivoted.row(rank_ + d).first(std::min(rank_ + d + 1, pivoted.cols()));
    const auto unexplained = column.subspan(rank_);
    const double noise = std::max(std::sqrt(dot(unexplained, unexplained)),
                                  kFactorNoise * std::sqrt(dot(column, column)));
    for (Index j = 0; j < rank_; ++j) {
      if (std::abs(relations_(d, j)) <= noise * std::sqrt(sensitivities[j])) relations_(d, j) = 0;
    }
  }
}

std::vector<std::vector<Index>> RevealedRank::linked_groups() const {
  std::vector<Index> leaders(order_.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](Index place) {
    while (leaders[place] != place) place = leaders[place] = leaders[leaders[place]];
    return place;
  };
  for (Index d = 0; d < relations_.rows(); ++d) {
    for (Index j = 0; j < rank_; ++j) {
      if (relations_(d, j) != 0) leaders[leader_of(j)] = leader_of(rank_ + d);
    }
  }
  std::map<Index, std::vector<Index>> members;
  for (Index place = 0; place < std::ssize(order_); ++place)
    members[leader_of(place)].push_back(place);
  std::vector<std::vector<Index>> groups;
  for (auto& [leader, places] : members) {
    if (places.back() >= rank_) groups.push_back(std::move(places));
  }
  return groups;
}

std::vector<Index> RevealedRank::dependent_columns() const {
  std::vector<Index> columns;
  for (const auto& group : linked_groups()) {
    for (const Index place : group) columns.push_back(order_[place]);
  }
  std::ranges::sort(columns);
  return columns;
}

Matrix RevealedRank::null_directions() const {
  Matrix directions(relations_.rows(), std::ssize(order_));
  for (Index d = 0; d < relations_.rows(); ++d) {
    const double length = std::sqrt(1 + dot(relations_.row(d), relations_.row(d)));
    directions(d, order_[rank_ + d]) = 1 / (length * norms_[order_[rank_ + d]]);
    for (Index j = 0; j < rank_; ++j)
      directions(d, order_[j]) = -relations_(d, j) / (length * norms_[order_[j]]);
  }
  return directions;
}

/// Replaces each row's solution on the group's basis with the shortest on all its columns that has
/// the same effect.
void RevealedRank::spread_over_group(std::span<const Index> group, std::span<const double> units,
                                     Matrix& w) const {
  const auto basis = group.first(std::ranges::lower_bound(group, rank_) - group.begin());
  // A scaled coefficient is `reach` times one in the given units.
  const auto reach = [&](Index place) {
    return units[order_[place]] > 0 ? norms_[order_[place]] / units[order_[place]] : 0;
  };
  // Householder's method keeps the small unknowns' digits if the large ones come first.
  std::vector<Index> places(group.begin(), group.end());
  std::ranges::stable_sort(places, std::greater<>(), reach);

  Matrix constraints(std::ssize(places), std::ssize(basis));
  Matrix solutions(w.rows(), std::ssize(places));
  for (Index b = 0; b < std::ssize(basis); ++b) {
    for (Index p = 0; p < std::ssize(places); ++p) {
      const double share = places[p] < rank_ ? static_cast<double>(places[p] == basis[b])
                                             : relations_(places[p] - rank_, basis[b]);
      constraints(p, b) = share * reach(places[p]);
    }
    for (Index i = 0; i < w.rows(); ++i) solutions(i, b) = inverse_(i, basis[b]);
  }
  const int m = narrow(constraints.cols());
  const int n = narrow(constraints.rows());
  const int count = narrow(w.rows());
  with_workspace("the least-norm solve", [&](double* work, const int* size, int* info) {
    LAPACK_dgels("N", &m, &n, &count, constraints.data(), &m, solutions.data(), &n, work, size,
                 info);
  });
  for (Index i = 0; i < w.rows(); ++i) {
    for (Index p = 0; p < n; ++p) {
      w(i, order_[places[p]]) = solutions(i, p) * reach(places[p]) / norms_[order_[places[p]]];
    }
  }
}

Whitener RevealedRank::whitener(Backend& backend, std::span<const double> units) const {
  Matrix w(rank_, std::ssize(order_));
  for (Index i = 0; i < rank_; ++i) {
    for (Index j = 0; j < rank_; ++j) w(i, order_[j]) = inverse_(i, j) / norms_[order_[j]];
  }
  for (const auto& group : linked_groups()) {
    if (group.front() < rank_) spread_over_group(group, units, w);
  }
  return {backend, std::move(w), condition_};
}

Whitener RevealedRank::whitener(Backend& backend) const {
  return whitener(backend, std::vector(order_.size(), 1.0));
}

}  // namespace tallfit
