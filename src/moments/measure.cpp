// With z = x − pₖ for a pilot pₖ near the mean of class k, and sₖ = Σ w z over that class,
//
//   mₖ = pₖ + sₖ / Nₖ        S = Σ w z zᵀ − Σₖ sₖ sₖᵀ / Nₖ
//
// The subtraction is harmless while the pilots are good, so a large mean costs neither digits nor
// a second pass.
#include "src/moments/measure.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/core/matrix_ops.hpp"
#include "src/core/non_finite.hpp"
#include "src/core/resident.hpp"
#include "src/moments/resident_means.hpp"

namespace tallfit {
namespace {

/// Each pass brings a pilot about 15 digits nearer, so this many span all squarable values.
constexpr int kMostPilotPasses = 12;
constexpr Index kCorrectionClasses = 1024;

/// Subtracts Σ Nₖ oₖ oₖᵀ over `count` classes from `first` on, where oₖ = sₖ / Nₖ.
void subtract_correction(Backend& backend, const MomentsData& moments, Index first, Index count,
                         Dense products) {
  for (const Index last = first + count; first < last; first += kCorrectionClasses) {
    Matrix roots = block_of(moments.offsets, first, 0, std::min(kCorrectionClasses, last - first),
                            products.cols);
    for (Index k = 0; k < roots.rows(); ++k) {
      const double root = std::sqrt(moments.weights[first + k]);
      for (double& value : roots.row(k)) value *= root;
    }
    backend.add_gram(-1, ResidentMatrix(backend, roots).dense(), products);
  }
}

/// One pass about the present pilots, which sets everything else in `moments`.
void run_pass(Peers& peers, Backend& backend, const Rows& rows, bool per_class, DType product,
              MomentsData& moments) {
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
             .per_class =
                 per_class ? std::optional(ClassRange{0, static_cast<int>(classes)}) : std::nullopt,
             .product = product});
  weights.fetch();
  sums.fetch();
  peers.add("class weights", moments.weights);
  peers.add("class sums", moments.offsets.values());
  for (Index k = 0; k < classes; ++k) {
    for (double& sum : moments.offsets.row(k)) sum /= moments.weights[k];
  }

  // The ranks share their pilots, so their products add up, and need correcting only once.
  for (Index k = 0; peers.leads() && k < scatters; ++k) {
    subtract_correction(backend, moments, k, per_class ? 1 : classes,
                        {resident_products.data() + k * width * width, width, width});
  }
  resident_products.fetch();
  peers.add("products", products.values());
  moments.set_scatters(std::move(products), per_class);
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
    if (varies) throw_for_underflow(call, j, rows.x.cols, rows.weighted());
  }
}

Census own_census(const Call& call, Backend& backend, const Rows& rows) {
  if (rows.count() == 0) return {};
  if (!rows.weighted() && !rows.labelled()) {
    return {.classes = {ClassSample::evenly_from(rows.count())}, .rows = rows.count()};
  }
  Census census = backend.take_census(rows);
  if (const auto row = census.bad_weight) throw_for_value(call, Operand::weights, {*row, 0});
  if (!is_wide_integer(rows.labels.type) && !census.classes.empty() &&
      census.classes.front().label == kNoLabel) {
    throw_for_value(call, Operand::labels, {census.classes.front().first_row(), 0});
  }
  return census;
}

/// Adds the other ranks' rows and classes. A class that only they have gets an empty sample.
void add_peers(Peers& peers, Census& census) {
  std::vector<std::int64_t> own{census.rows};
  for (const ClassSample& sample : census.classes) own.push_back(sample.label);
  census.rows = 0;
  for (const std::string& bytes : peers.gather("census", bytes_of(std::span(own)))) {
    const std::vector<std::int64_t> values = values_in<std::int64_t>(bytes);
    Census theirs{.classes = {}, .rows = values.front()};
    for (const std::int64_t label : std::span(values).subspan(1)) {
      theirs.classes.push_back({.label = label});
    }
    census.append(std::move(theirs));
  }
}

}  // namespace

Census sound_census(const Call& call, Backend& backend, const Rows& rows) {
  Census census = own_census(call, backend, rows);
  if (!call.peers().alone()) add_peers(call.peers(), census);
  call.require(std::ssize(census.classes) <= kMaxClasses, "there are more than {} classes",
               kMaxClasses);
  return census;
}

Census checked_census(const Call& call, Backend& backend, const Rows& rows) {
  Census census = sound_census(call, backend, rows);
  call.require(census.rows > 0, "no row has a positive weight: the weights are all zero");
  return census;
}

DType product_for(const Call& call, const Backend& backend, const Rows& rows, const Census& census,
                  Precision precision, Index solutions) {
  const DType own = choose_product(backend.rates(),
                                   {.rows = census.rows,
                                    .width = rows.width(),
                                    .type = rows.x.type,
                                    .in_host_memory = !rows.x.device.is_cuda(),
                                    .from_a_source = rows.x.source != nullptr,
                                    .classes = std::ssize(census.classes),
                                    .solutions = solutions},
                                   precision);
  // A rank with no rows has no say in the speed, but it may be the one that needs the scatter.
  const bool objects = precision == Precision::float64 || rows.count() > 0;
  if (call.peers().any("product", own == DType::float64 && objects)) return DType::float64;
  return own == DType::float64 ? DType::float32 : own;
}

MomentsData measure_moments(const Call& call, Backend& backend, const Rows& rows,
                            const Census& census, bool class_scatters, DType product) {
  const Index classes = std::ssize(census.classes);
  const Index width = rows.width();
  call.check_width(width);

  MomentsData moments;
  moments.rows = census.rows;
  moments.device = backend.device();
  if (class_scatters) product = DType::float64;
  if (product != DType::float64) {
    const bool coarse = call.peers().any("float16", product == DType::float16);
    moments.product = coarse ? DType::float16 : product;
  }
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
  call.peers().take_first("pilots", moments.pilots.values());

  for (;;) {
    run_pass(call.peers(), backend, rows, class_scatters, product, moments);
    if (!all_finite(moments.scatter.values()) || !std::isfinite(moments.total_weight())) {
      throw_for_non_finite(call, backend, rows);
    }
    if (++moments.passes == kMostPilotPasses || !has_poor_pilot(moments)) break;
    add_to(moments.pilots, moments.offsets);
  }
  refuse_underflow(call, rows, moments);
  return moments;
}

}  // namespace tallfit
