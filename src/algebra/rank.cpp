#include "src/algebra/rank.hpp"

#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "src/algebra/dense.hpp"
#include "src/algebra/lapack_calls.hpp"
#include "src/algebra/pivoted_cholesky.hpp"
#include "src/core/matrix_ops.hpp"

namespace tallfit {
namespace {

/// Refitting a relation costs the square of its columns.
constexpr Index kMostRefittedColumns = 64;
/// From this many columns on, the host's pivoted QR costs more than the ways around it.
constexpr Index kManyColumns = 256;

std::vector<double> column_lengths(const Matrix& matrix, Index cols) {
  std::vector<double> lengths(cols);
  for (Index j = 0; !matrix.empty() && j < cols; ++j) {
    lengths[j] = cblas_dnrm2(narrow(matrix.rows()), matrix.data() + j, narrow(matrix.cols()));
  }
  return lengths;
}

/// Of UᵀU scaled to a unit diagonal.
double condition_of(Matrix u) {
  if (u.empty()) return 1;
  const std::vector<double> lengths = column_lengths(u, u.cols());
  std::vector<double> row_sums(u.rows());
  for (Index i = 0; i < u.rows(); ++i) {
    for (Index j = i; j < u.cols(); ++j) row_sums[i] += u(i, j) /= lengths[j];
  }
  // The largest eigenvalue is at least 1, and at least the Rayleigh quotient of a vector of ones.
  return std::max(1.0, dot(row_sums, row_sums) / static_cast<double>(u.rows())) /
         least_eigenvalue(u);
}

/// QR with column pivoting, of the matrix whose columns are the rows of `columns`.
struct PivotedQr {
  explicit PivotedQr(Matrix& columns)
      : pivots(columns.rows()), reflectors(std::min(columns.rows(), columns.cols())) {
    const int m = narrow(columns.cols());
    const int n = narrow(columns.rows());
    with_workspace("the pivoted QR", [&](double* work, const int* size, int* info) {
      LAPACK_dgeqp3(&m, &n, columns.data(), &m, pivots.data(), reflectors.data(), work, size, info);
    });
  }

  std::vector<int> pivots;  ///< From 1.
  std::vector<double> reflectors;
};

/// The same factor, and its pivots from 0. A pivoted Cholesky of the Gram matrix chooses the same
/// pivots for as long as it has digits, so the backend's plain QR can factor those columns.
std::vector<Index> pivot_and_factor(Backend& backend, Matrix& columns) {
  constexpr double kLeastShare = 1e-10;  // A pivot of this share of the first keeps five digits.
  const Index n = columns.rows();
  std::vector<Index> order(n);
  if (n < kManyColumns || columns.cols() < n) {
    std::ranges::transform(PivotedQr(columns).pivots, order.begin(), [](int p) { return p - 1; });
    return order;
  }
  Matrix products = gram(backend, transposed(columns));
  double largest = 0;
  for (Index j = 0; j < n; ++j) largest = std::max(largest, products(j, j));
  const PivotedCholesky leading(std::move(products), kLeastShare * largest);
  order = leading.order;
  columns = rows_of(columns, order);
  const ResidentMatrix resident(backend, columns);
  backend.triangularize(resident.dense());
  resident.fetch();

  const Index done = leading.rank();
  if (done == n) return order;
  const Matrix heads = block_of(columns, done, 0, n - done, done);
  Matrix tails = block_of(columns, done, done, n - done, n - done);
  for (Index j = 0; j < tails.rows(); ++j) std::ranges::fill(tails.row(j).subspan(j + 1), 0.0);
  const PivotedQr qr(tails);
  for (Index j = 0; j < tails.rows(); ++j) {
    const Index from = qr.pivots[j] - 1;
    order[done + j] = leading.order[done + from];
    std::ranges::copy(tails.row(j),
                      std::ranges::copy(heads.row(from), columns.row(done + j).begin()).out);
  }
  return order;
}

/// The combination of the basis that comes nearest to `wanted`, using only the columns on which
/// `relation` is not 0. Row j of `basis` is column j.
std::vector<double> refitted(const Matrix& basis, std::span<const double> wanted,
                             std::vector<double> relation) {
  std::vector<Index> support;
  for (Index j = 0; j < basis.rows(); ++j) {
    if (relation[j] != 0) support.push_back(j);
  }
  if (support.empty()) return relation;
  Matrix columns(std::ssize(support), basis.cols());
  for (Index i = 0; i < columns.rows(); ++i) {
    std::ranges::copy(basis.row(support[i]), columns.row(i).begin());
  }
  std::vector<double> solution(wanted.begin(), wanted.end());
  const int m = narrow(columns.cols());
  const int n = narrow(columns.rows());
  const int one = 1;
  with_workspace("a least-squares solve", [&](double* work, const int* size, int* info) {
    LAPACK_dgels("N", &m, &n, &one, columns.data(), &m, solution.data(), &m, work, size, info);
  });
  for (Index i = 0; i < n; ++i) relation[support[i]] = solution[i];
  return relation;
}

/// ‖basisᵀ relation − wanted‖.
double misfit(const Matrix& basis, std::span<const double> wanted,
              std::span<const double> relation) {
  std::vector<double> difference(wanted.begin(), wanted.end());
  for (Index j = 0; j < basis.rows(); ++j) {
    for (Index i = 0; relation[j] != 0 && i <= j; ++i) difference[i] -= relation[j] * basis(j, i);
  }
  return std::sqrt(dot(difference, difference));
}

}  // namespace

RankScale::RankScale(std::vector<double> uncentred_norms, const SinglePrecision& single_precision,
                     std::optional<double> chosen_cutoff)
    : norms(std::move(uncentred_norms)) {
  const auto cutoff_for = [&](std::int64_t single) {
    const double roundoff = single != 0 ? 0x1p-24 : kRoundoff;
    return chosen_cutoff.value_or(
        std::max(std::sqrt(static_cast<double>(norms.size())) * roundoff, kLeastCutoff));
  };
  cutoff = cutoff_for(std::ranges::min(single_precision));
  for (std::size_t j = 0; !chosen_cutoff && j < norms.size(); ++j) {
    norms[j] *= cutoff_for(single_precision[j]) / cutoff;
  }
}

RevealedRank::RevealedRank(Backend& backend, Matrix factor, std::span<const double> norms,
                           double cutoff)
    : backend_(&backend), factor_(std::move(factor)), norms_(norms.begin(), norms.end()) {
  Matrix columns = transposed(block_of(factor_, 0, 0, factor_.rows(), std::ssize(norms)));
  for (Index j = 0; j < columns.rows(); ++j) {
    if (norms_[j] == 0) norms_[j] = 1;
    for (double& value : columns.row(j)) value /= norms_[j];
  }
  order_ = pivot_and_factor(backend, columns);
  const Index most = std::min(columns.rows(), columns.cols());
  while (rank_ < most && std::abs(columns(rank_, rank_)) > cutoff) ++rank_;
  relate_to_basis(columns);
}

RevealedRank RevealedRank::ignoring_input_rounding(Backend& backend, const Matrix& factor,
                                                   Index features, double cutoff) {
  return {backend, factor, column_lengths(factor, features), cutoff};
}

/// Row j of `pivoted` is column j of R, with reflectors past its diagonal.
void RevealedRank::relate_to_basis(const Matrix& pivoted) {
  relations_ = block_of(pivoted, rank_, 0, std::ssize(order_) - rank_, rank_);
  if (relations_.empty()) return;
  Matrix basis = block_of(pivoted, 0, 0, rank_, rank_);
  for (Index j = 0; j < rank_; ++j) std::ranges::fill(basis.row(j).subspan(j + 1), 0.0);
  const int r = narrow(rank_);
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, r,
              narrow(relations_.rows()), 1, basis.data(), r, relations_.data(), r);
  Matrix inverse = basis;
  int info = 0;  // No pivot of the basis is 0, so this cannot fail.
  LAPACK_dtrtri("U", "N", &r, inverse.data(), &r, &info);
  std::vector<double> sensitivities(rank_);
  for (Index i = 0; i < rank_; ++i) {
    for (Index j = 0; j < rank_; ++j) sensitivities[j] += square(inverse(i, j));
  }

  // Entries within their own uncertainty are dropped, if the column is explained as well without
  // them. Left in, they would pass part of a large coefficient in small units to columns that have
  // nothing to do with it.
  for (Index d = 0; d < relations_.rows(); ++d) {
    const auto column = pivoted.row(rank_ + d).first(std::min(rank_ + d + 1, pivoted.cols()));
    const auto wanted = column.first(rank_);
    const double noise =
        std::max(length_of(column.subspan(rank_)), kFactorNoise * length_of(column));
    std::vector<double> sparse(relations_.row(d).begin(), relations_.row(d).end());
    for (Index j = 0; j < rank_; ++j) {
      if (std::abs(sparse[j]) <= noise * std::sqrt(sensitivities[j])) sparse[j] = 0;
    }
    if (std::ranges::equal(sparse, relations_.row(d))) continue;
    const double allowed = 2 * noise * std::sqrt(static_cast<double>(rank_));
    if (misfit(basis, wanted, sparse) > allowed &&
        rank_ - std::ranges::count(sparse, 0.0) <= kMostRefittedColumns) {
      sparse = refitted(basis, wanted, std::move(sparse));
    }
    if (misfit(basis, wanted, sparse) <= allowed) {
      std::ranges::copy(sparse, relations_.row(d).begin());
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
  for (Index place = 0; place < std::ssize(order_); ++place) {
    members[leader_of(place)].push_back(place);
  }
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
    for (Index j = 0; j < rank_; ++j) {
      directions(d, order_[j]) = -relations_(d, j) / (length * norms_[order_[j]]);
    }
  }
  return directions;
}

/// Sets the rows of `subspace` for the group's basis to an orthonormal basis, in the given units,
/// of all that is orthogonal to the group's absent directions.
void RevealedRank::span_group(std::span<const Index> group, std::span<const double> units,
                              Matrix& subspace) const {
  const auto basis = group.first(std::ranges::lower_bound(group, rank_) - group.begin());
  const auto inverse_unit = [&](Index place) {
    const double unit = units.empty() ? 1 : units[order_[place]];
    return unit > 0 ? 1 / unit : 0;
  };
  const auto stretch = [&](Index place) { return norms_[order_[place]] * inverse_unit(place); };

  // The subspace is spanned by a vector for each column of the basis. If few directions are
  // absent, it is quicker to take their complement, which is as exact while the units are alike.
  constexpr double kAlikeUnits = 1e4;
  const auto absent = group.subspan(basis.size());
  const bool by_complement = std::ssize(basis) >= std::max(kManyColumns, 4 * std::ssize(absent)) &&
                             stretch(std::ranges::max(group, {}, stretch)) <
                                 kAlikeUnits * stretch(std::ranges::min(group, {}, stretch));
  const auto owners = by_complement ? absent : basis;
  const auto entry = [&](Index owner, Index place) {
    const auto own = static_cast<double>(place == owner);
    return by_complement
               ? (place < rank_ ? -relations_(owner - rank_, place) : own) / stretch(place)
               : (place < rank_ ? own : relations_(place - rank_, owner)) * stretch(place);
  };
  // With pivoting and the large unknowns first, Householder's method keeps the small ones' digits
  // (Cox and Higham, 1998).
  std::vector<std::pair<double, Index>> places;
  for (const Index place : group) {
    double size = 0;
    for (const Index owner : owners) size = std::max(size, std::abs(entry(owner, place)));
    places.emplace_back(-size, place);
  }
  std::ranges::sort(places);

  Matrix vectors(std::ssize(owners), std::ssize(places));
  for_each_tiled(vectors.rows(), vectors.cols(),
                 [&](Index i, Index p) { vectors(i, p) = entry(owners[i], places[p].second); });
  const PivotedQr qr(vectors);
  const Index skipped = by_complement ? vectors.rows() : 0;
  const int reflectors = narrow(vectors.rows());
  if (by_complement) vectors = stacked(vectors, Matrix(std::ssize(basis), vectors.cols()));
  const int m = narrow(vectors.cols());
  const int n = narrow(vectors.rows());
  with_workspace("the pivoted QR", [&](double* work, const int* size, int* info) {
    LAPACK_dorgqr(&m, &n, &reflectors, vectors.data(), &m, qr.reflectors.data(), work, size, info);
  });
  for_each_tiled(std::ssize(basis), m, [&](Index b, Index p) {
    const Index place = places[p].second;
    subspace(basis[b], order_[place]) = vectors(skipped + b, p) * inverse_unit(place);
  });
}

/// With θ = Tᵀφ for the rows T of the subspace, it is a problem of full rank in φ. Factoring that
/// afresh makes the whitener true to R, however near the cutoff the dropped directions were.
FactoredSystem RevealedRank::factor_within(double ridge, std::span<const double> units) const {
  Backend& backend = *backend_;
  const Index n = std::ssize(order_);
  const Index targets = factor_.cols() - n;
  Matrix subspace(rank_, n);
  for (Index i = 0; i < rank_; ++i) subspace(i, order_[i]) = 1;
  for (const auto& group : linked_groups()) {
    if (group.front() < rank_) span_group(group, units, subspace);
  }

  const Matrix reduced =
      product(backend, subspace, block_of(factor_, 0, 0, factor_.rows(), n), Transpose::yes);
  const Matrix with_targets =
      transposed(stacked(reduced, transposed(block_of(factor_, 0, n, factor_.rows(), targets))));
  // A ridge comes with units of 1, in which the rows of T are orthonormal.
  const Matrix triangle =
      triangular_of(backend, with_targets,
                    scaled_identity(ridge > 0 ? rank_ : 0, rank_ + targets, std::sqrt(ridge)));
  Matrix u = block_of(triangle, 0, 0, rank_, rank_);
  Matrix w = transposed(solve_triangular(backend, u, Transpose::yes, transposed(subspace)));
  std::vector<double> scales = column_lengths(factor_, n);
  for (double& scale : scales) scale = std::hypot(scale, std::sqrt(ridge));
  return {{backend, std::move(w), condition_of(std::move(u)), scales},
          transposed(block_of(triangle, 0, rank_, rank_, targets))};
}

}  // namespace tallfit
