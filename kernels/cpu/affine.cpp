// The affine pass: scores = (X − centre) Wᵀ + b, ending in values, residuals, softmax or arg-max.
//
// Each thread takes a slice of the rows, 48 at a time. Vectors run down the rows, so the product
// and every ending use all lanes, even for one output. A row costs 2np flops in float64 and is
// read once; memory is the limit up to about ten outputs.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/affine.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <vector>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cpu/column_panel-inl.hpp"
#include "kernels/cpu/passes.hpp"
#include "kernels/cpu/tile_product-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kMinSliceFlops = Index{1} << 17;  // Fewer would not pay for waking a thread.

/// One thread's part of the pass.
class Mapper {
 public:
  Mapper(const Rows& rows, const AffineMap& map, const double* tiled_coef, const OutputView& out)
      : rows_(rows),
        map_(map),
        tiled_coef_(tiled_coef),
        out_(out),
        panel_(rows.x.cols),
        scores_(map.outputs * kStrip) {}

  /// Returns whether every score was in range.
  bool map_rows(Index first, Index last) {
    const Index rounds = ColumnPanel::kStrips * ceil_div(map_.outputs, kTileRows) *
                         ceil_div(rows_.x.cols, kRoundDepth);
    bool in_range = true;
    for (; first < last; first += ColumnPanel::kRows) {
      const Index count = std::min(ColumnPanel::kRows, last - first);
      const Index next_rows = std::min(ColumnPanel::kRows, last - first - count);
      Prefetcher prefetcher;
      if (next_rows > 0) {
        prefetcher = Prefetcher(rows_.x.row_range(first + count, next_rows), rounds);
      }
      visit_float_type(rows_.x.type, [&]<class T>(T) HWY_ATTR {
        panel_.pack<T>(rows_.x.row_range(first, count), map_.centre);
      });
      for (Index strip = 0; strip * kStrip < count; ++strip) {
        compute_scores(strip, prefetcher);
        in_range &= scores_in_range();
        finish(first + strip * kStrip, std::min(kStrip, count - strip * kStrip));
      }
    }
    return in_range;
  }

 private:
  double* scores_of(Index output) const { return scores_.data() + output * kStrip; }

  void compute_scores(Index strip, Prefetcher& prefetcher) const {
    const Index cols = rows_.x.cols;
    for (Index j = 0; j < map_.outputs; ++j) std::fill_n(scores_of(j), kStrip, map_.bias[j]);
    for (Index j = 0; j < map_.outputs; j += kTileRows) {
      multiply<kTileRows, kTileVectors>(
          {tiled_coef_ + j * cols, panel_.strip(strip), scores_of(j), cols},
          std::min(kTileRows, map_.outputs - j), kTileVectors, prefetcher);
    }
  }

  bool scores_in_range() const {
    const Vector limit = hn::Set(kDoubles, largest_score(map_, out_));
    auto in_range = hn::Eq(limit, limit);
    for (Index i = 0; i < map_.outputs * kStrip; i += kLanes) {
      in_range = hn::And(in_range, hn::Le(hn::Abs(hn::Load(kDoubles, scores_.data() + i)), limit));
    }
    return hn::AllTrue(kDoubles, in_range);
  }

  void finish(Index first, Index count) const {
    if (map_.ending == Ending::arg_max) return store_labels(first, count);
    if (map_.ending == Ending::residuals) subtract_targets(first, count);
    if (map_.ending == Ending::softmax || map_.ending == Ending::log_softmax) apply_softmax();
    if (out_.type == DType::float64) return store_scores<double>(first, count);
    store_scores<float>(first, count);
  }

  void subtract_targets(Index first, Index count) const {
    for (Index j = 0; j < map_.outputs; ++j) {
      for (Index r = 0; r < count; ++r) scores_of(j)[r] -= load_double(rows_.y, first + r, j);
    }
  }

  void apply_softmax() const {
    // exp of anything lower is 0, and Highway's Exp is not defined for every magnitude.
    const Vector lowest = hn::Set(kDoubles, -800.0);
    const bool logs = map_.ending == Ending::log_softmax;
    for (Index lane = 0; lane < kStrip; lane += kLanes) {
      Vector largest = hn::Load(kDoubles, scores_of(0) + lane);
      for (Index j = 1; j < map_.outputs; ++j) {
        largest = hn::Max(largest, hn::Load(kDoubles, scores_of(j) + lane));
      }
      Vector total = hn::Zero(kDoubles);
      for (Index j = 0; j < map_.outputs; ++j) {
        const Vector gap = hn::Sub(hn::Load(kDoubles, scores_of(j) + lane), largest);
        const Vector odds = hn::Exp(kDoubles, hn::IfThenElse(hn::Gt(gap, lowest), gap, lowest));
        hn::Store(logs ? gap : odds, kDoubles, scores_of(j) + lane);
        total = hn::Add(total, odds);
      }
      const Vector scale = hn::Div(hn::Set(kDoubles, 1.0), logs ? hn::Set(kDoubles, 1.0) : total);
      const Vector shift = logs ? hn::Log(kDoubles, total) : hn::Zero(kDoubles);
      for (Index j = 0; j < map_.outputs; ++j) {
        double* const odds = scores_of(j) + lane;
        hn::Store(hn::MulSub(hn::Load(kDoubles, odds), scale, shift), kDoubles, odds);
      }
    }
  }

  void store_labels(Index first, Index count) const {
    HWY_ALIGN double winners[kStrip];
    for (Index lane = 0; lane < kStrip; lane += kLanes) {
      Vector best = hn::Load(kDoubles, scores_of(0) + lane);
      Vector winner = hn::Zero(kDoubles);
      for (Index j = 1; j < map_.outputs; ++j) {
        const Vector score = hn::Load(kDoubles, scores_of(j) + lane);
        const auto better = hn::Gt(score, best);
        best = hn::IfThenElse(better, score, best);
        winner = hn::IfThenElse(better, hn::Set(kDoubles, static_cast<double>(j)), winner);
      }
      hn::Store(winner, kDoubles, winners + lane);
    }
    auto* const to = static_cast<std::int64_t*>(out_.row_range(first, count).data);
    for (Index r = 0; r < count; ++r) {
      to[r * out_.row_stride()] = map_.labels[static_cast<Index>(winners[r])];
    }
  }

  template <class T>
  void store_scores(Index first, Index count) const {
    T* const to = static_cast<T*>(out_.row_range(first, count).data);
    const Index row_stride = out_.row_stride();
    const Index col_stride = out_.col_stride();
    for (Index j = 0; j < map_.outputs; ++j) {
      const double* const scores = scores_of(j);
      for (Index r = 0; r < count; ++r) {
        to[r * row_stride + j * col_stride] = static_cast<T>(scores[r]);
      }
    }
  }

  Rows rows_;
  AffineMap map_;
  const double* tiled_coef_;
  OutputView out_;
  ColumnPanel panel_;
  Workspace scores_;  // p × kStrip.
};

}  // namespace

bool apply_affine_for_target(const Rows& rows, const AffineMap& map, const OutputView& out,
                             int threads) {
  const Index count = rows.count();
  const Index min_slice_rows = ceil_div(kMinSliceFlops, rows.x.cols * map.outputs);
  const Index slices = std::clamp<Index>(count / min_slice_rows, 1, threads);
  const std::vector<double> coef = in_tiles(map.coef, map.outputs, rows.x.cols);
  std::vector<Mapper> mappers;
  mappers.reserve(slices);
  for (Index slice = 0; slice < slices; ++slice) mappers.emplace_back(rows, map, coef.data(), out);

  bool in_range = true;
#pragma omp parallel for schedule(static) num_threads(static_cast<int>(slices)) \
    reduction(&& : in_range)
  for (Index slice = 0; slice < slices; ++slice) {
    in_range =
        mappers[slice].map_rows(count * slice / slices, count * (slice + 1) / slices) && in_range;
  }
  return in_range;
}

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallfit::cpu {

HWY_EXPORT(apply_affine_for_target);

bool apply_affine(const Rows& rows, const AffineMap& map, const OutputView& out, int threads) {
  return HWY_DYNAMIC_DISPATCH(apply_affine_for_target)(rows, map, out, threads);
}

}  // namespace tallfit::cpu
#endif
