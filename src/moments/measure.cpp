// With z = x − pₖ for a pilot pₖ near the mean of class k, and sₖ = Σ w z over that class,
//
//   mₖ = pₖ + sₖ / Nₖ        S = Σ w z zᵀ − Σₖ sₖ sₖᵀ / Nₖ
//
// The subtraction is harmless while the pilots are good, so a large mean costs neither digits nor
// a second pass.
#include "src/moments/measure.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/core/matrix_ops.hpp"
#include "src/core/non_finite.hpp"
#include "src/core/resident.hpp"
#include "src/moments/resident_means.hpp"

namespace tallfit {
namespace {

/// A pilot is poor if its correction cancels more than six bits of a column's scatter.
constexpr double kMostCancellation = 64;
/// Each pass brings a pilot about 15 digits nearer, so this many span all squarable values.
constexpr int kMostPasses = 12;
/// Below this, the squares that make up a scatter have lost digits to underflow.
constexpr double kSmallestScatter = 0x1p-960;
constexpr Index kCorrectionClasses = 1024;

/// With neither labels nor weights there is nothing to read: sample the rows evenly.
Census census_of_plain_rows(Index rows) {
  ClassSample sample;
  for (Index i = 0; i < ClassSample::kStrata; ++i) {
    sample.rows[i] = rows * (2 * i + 1) / (Index{2} * ClassSample::kStrata);
  }
  return {.classes = {sample}, .rows = rows};
}

/// Subtracts Σ Nₖ oₖ oₖᵀ over `count` classes from `first` on, where oₖ = sₖ / Nₖ.
void subtract_correction(Backend& backend, const MomentsData& moments, Index first, Index count,
                         Dense products) {
  for (const Index last = first + count; first < last; first += kCorrectionClasses) {
    Matrix scaled = block_of(moments.offsets, first, 0, std::min(kCorrectionClasses, last - first),
                             products.cols);
    for (Index k = 0; k < scaled.rows(); ++k) {
      const double root = std::sqrt(moments.weights[first + k]);
      for (double& value : scaled.row(k)) value *= root;
    }
    backend.add_gram(-1, ResidentMatrix(backend, scaled).dense(), products);
  }
}

/// One pass about the present pilots, which sets everything else in `moments`.
void run_pass(Backend& backend, const Rows& rows, bool per_class, MomentsData& moments) {
  const Index classes = std::ssize(moments.classes);
  const Index width = rows.width();
  const Index scatters = per_class ? classes : 1;
  std::ranges::fill(moments.weights, 0.0);
  std::ranges::fill(moments.offsets.values(), 0.0);
  Matrix products(scatters * width, width);

  const ResidentClasses labels(backend, moments.classes);
  const ResidentMatrix pilots(backend, moments.pilots);
  const Resident<double> weights(backend, moments.weights, Contents::zeros);
  const ResidentMatrix sums(backend, moments.offsets, Contents::zeros);
  const ResidentMatrix resident_products(backend, products, Contents::zeros);
  backend.add_moments(
      rows, {.classes = labels.lookup(),
             .pilots = pilots.data(),
             .weights = weights.data(),
             .sums = sums.data(),
             .products = resident_products.data(),
             .per_class = per_class ? std::optional(ClassRange{0, static_cast<int>(classes)})
                                    : std::nullopt});
  weights.fetch();
  sums.fetch();
  for (Index k = 0; k < classes; ++k) {
    for (double& sum : moments.offsets.row(k)) sum /= moments.weights[k];
  }

  for (Index k = 0; k < scatters; ++k) {
    subtract_correction(backend, moments, k, per_class ? 1 : classes,
                        {resident_products.data() + k * width * width, width, width});
  }
  resident_products.fetch();

  moments.class_scatters.clear();
  if (per_class) {
    moments.scatter = Matrix(width, width);
    for (Index k = 0; k < classes; ++k) {
      Matrix& own =
          moments.class_scatters.emplace_back(block_of(products, k * width, 0, width, width));
      mirror_upper(own);
      std::ranges::transform(own.values(), moments.scatter.values(), moments.scatter.data(),
                             std::plus<>());
    }
  } else {
    moments.scatter = std::move(products);
    mirror_upper(moments.scatter);
  }
}

bool has_poor_pilot(const MomentsData& moments) {
  const Index width = moments.scatter.cols();
  std::vector<double> pooled(width);
  for (Index k = 0; k < moments.offsets.rows(); ++k) {
    for (Index j = 0; j < width; ++j) {
      const double correction = moments.weights[k] * square(moments.offsets(k, j));
      pooled[j] += correction;
      if (!moments.class_scatters.empty() &&
          correction > kMostCancellation * moments.class_scatters[k](j, j)) {
        return true;
      }
    }
  }
  for (Index j = 0; j < width; ++j) {
    if (pooled[j] > kMostCancellation * moments.scatter(j, j)) return true;
  }
  return false;
}

/// A column that is not constant must have a scatter that float64 can hold in full.
void refuse_underflow(const Call& call, const Rows& rows, const MomentsData& moments) {
  for (Index j = 0; j < rows.width(); ++j) {
    if (moments.scatter(j, j) >= kSmallestScatter) continue;
    bool varies = std::ranges::any_of(moments.scatter.row(j), [](double v) { return v != 0; });
    for (Index k = 0; k < moments.offsets.rows(); ++k) varies |= moments.offsets(k, j) != 0;
    if (varies) throw_for_underflow(call, rows, j);
  }
}

}  // namespace

double MomentsData::total_weight() const {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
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

Census checked_census(const Call& call, Backend& backend, const Rows& rows) {
  if (!rows.weighted() && !rows.labelled()) return census_of_plain_rows(rows.count());
  Census census = backend.take_census(rows);
  if (const auto row = census.bad_weight) {
    throw InvalidValue(call.message("the weight of row {} is negative, NaN or infinite", *row),
                       Operand::weights, *row, 0);
  }
  call.require(std::ssize(census.classes) <= kMaxClasses, "there are more than {} classes",
               kMaxClasses);
  call.require(census.rows > 0, "no row has a positive weight");
  return census;
}

MomentsData measure_moments(const Call& call, Backend& backend, const Rows& rows,
                            const Census& census, bool class_scatters) {
  const Index classes = std::ssize(census.classes);
  const Index width = rows.width();
  call.require(width <= kMaxColumns, "there are {} columns, and the limit is {}", width,
               kMaxColumns);

  MomentsData moments;
  moments.rows = census.rows;
  moments.device = backend.device();
  for (const ClassSample& sample : census.classes) moments.classes.push_back(sample.label);
  moments.weights.resize(classes);
  moments.pilots = Matrix(classes, width);
  moments.offsets = Matrix(classes, width);

  const OutputView pilots = row_major(moments.pilots.data(), classes, width);
  Index first_col = 0;
  for (const MatrixView& values : {rows.x, rows.y}) {
    if (values.cols == 0) continue;
    backend.sample_pilots(values, census.classes, pilots.col_range(first_col, values.cols));
    first_col += values.cols;
  }

  for (int pass = 1;; ++pass) {
    run_pass(backend, rows, class_scatters, moments);
    if (!all_finite(moments.scatter.values()) || !std::isfinite(moments.total_weight())) {
      throw_for_non_finite(call, backend, rows);
    }
    if (pass == kMostPasses || !has_poor_pilot(moments)) break;
    std::ranges::transform(moments.pilots.values(), moments.offsets.values(), moments.pilots.data(),
                           std::plus<>());
  }
  refuse_underflow(call, rows, moments);
  return moments;
}

}  // namespace tallfit
