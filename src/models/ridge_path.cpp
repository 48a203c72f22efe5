// The entry to a ridge path: cutting the rows into folds, measuring each once, and the best model.
#include "tallfit/ridge_path.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "kernels/common/arithmetic.hpp"
#include "src/core/backends.hpp"
#include "src/core/collective.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/core/non_finite.hpp"
#include "src/models/cross_validation.hpp"
#include "src/models/regression_solve.hpp"
#include "src/moments/corrected_factor.hpp"
#include "src/moments/measure.hpp"

namespace tallfit {
namespace {

constexpr Index kMostFoldDoubles = Index{1} << 30;

std::vector<Rows> cut_into_folds(const Call& call, const Rows& rows,
                                 const RidgePathOptions& options) {
  const Index total = call.peers().total_rows();
  const Index folds = options.fold_rows.empty() ? options.folds : std::ssize(options.fold_rows);
  const Index most_folds =
      std::min(total, std::max<Index>(2, kMostFoldDoubles / (rows.width() * rows.width() + 64)));
  call.require(total > 1, "one sample cannot be cut into folds");
  call.require(folds >= 2 && folds <= most_folds,
               "there are {} folds, but these data allow 2 to {}", folds, most_folds);
  std::vector<Rows> parts;
  Index first = 0;
  for (Index fold = 0; fold < folds; ++fold) {
    const Index left = total - first;
    const Index count =
        options.fold_rows.empty() ? ceil_div(left, folds - fold) : options.fold_rows[fold];
    call.require(count > 0 && (fold + 1 < folds ? count < left : count == left),
                 "the folds' rows must be positive, and add up to {}", total);
    parts.push_back(call.peers().own_part(rows, first, count));
    first += count;
  }
  return parts;
}

std::vector<FoldMoments> measure_folds(const Call& call, Backend& backend, const Rows& rows,
                                       std::span<const Rows> folds) {
  checked_census(call, backend, rows);  // A fold's errors would count rows from its own first.
  std::vector<FoldMoments> parts;
  for (const Rows& part : folds) {
    const Census census = sound_census(call, backend, part);
    call.require(census.rows > 0, "fold {} has no row of positive weight", parts.size());
    try {
      parts.push_back({measure_moments(call, backend, part, census), {}});
    } catch (const InvalidValue&) {
      throw_for_non_finite(call, backend, rows);
    }
  }
  return parts;
}

RidgePath solve_ridge_path(const Call& call, Context& context, const Rows& rows,
                           const RidgePathOptions& options) {
  call.require(rows.y.cols > 0, "y is missing");
  call.require(!options.ridges.empty(), "there are no penalties");
  for (const double ridge : options.ridges) call.check_ridge(ridge);
  const std::vector<Rows> fold_rows = cut_into_folds(call, rows, options);
  Backend& backend = context.backends().choose(call, rows, moments_flops_per_row(rows));

  std::vector<FoldMoments> folds = measure_folds(call, backend, rows, fold_rows);
  Peers& peers = call.peers();
  const FoldMoments all = join_all(backend, {}, folds);
  if (!all_finite(all.moments.scatter.values())) throw_for_non_finite(call, backend, rows);
  auto points = cross_validate(backend, folds, all, peers.single_precision(), options);
  Index passes = 0;
  for (const FoldMoments& fold : folds) passes = std::max(passes, fold.moments.passes);
  if (peers.any("factors", !points)) {
    const Index measured = passes;
    for (std::size_t fold = 0; fold < folds.size(); ++fold) {
      Index own = measured;
      folds[fold].factor = factor_of_rows(peers, backend, fold_rows[fold], folds[fold].moments,
                                          FactorPurpose::solution, own)
                               .rows;
      passes = std::max(passes, own);
    }
    points = cross_validate(backend, folds, join_all(backend, {}, folds), peers.single_precision(),
                            options);
  }

  RidgePath path{.points = std::move(points.value()), .model = {}};
  for (RidgePoint& point : path.points) {
    for (const std::span<double> values : {point.coef.values(),
                                           std::span(point.intercept),
                                           point.fold_errors.values(),
                                           {&point.error, 1}}) {
      peers.agree("ridge point", values);
    }
    if (!std::isfinite(point.error)) throw_for_non_finite(call, backend, rows);
  }
  path.best = std::ranges::min_element(path.points, {}, &RidgePoint::error) - path.points.begin();
  Evidence evidence(call, backend, rows, all.moments);
  evidence.count_passes(passes - all.moments.passes);
  path.model = solve_regression(
      evidence, {.intercept = options.intercept, .ridge = path.points[path.best].ridge});
  // That model was refined, if it needed to be.
  path.points[path.best].coef = path.model.coef;
  path.points[path.best].intercept = path.model.intercept;
  return path;
}

}  // namespace

RidgePath fit_ridge_path(Context& context, MatrixView x, MatrixView y,
                         const RidgePathOptions& options) {
  return collectively("fit_ridge_path", options.peers, [&](const Call& call) {
    const std::string settings =
        fmt::format("ridges [{}], folds {} [{}], intercept {}", fmt::join(options.ridges, ", "),
                    options.folds, fmt::join(options.fold_rows, ", "), options.intercept);
    return solve_ridge_path(call, context, call.met_rows({x, y, options.weights}, settings),
                            options);
  });
}

}  // namespace tallfit
