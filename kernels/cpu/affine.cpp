// The affine pass: scores = (X − centre) Wᵀ + b, ending in values, residuals, softmax or arg-max.
//
// A thread takes a slice of the rows, a piece at a time, and leaves the piece's scores in L1 in the
// order that its ending wants, unless a DirectOutput can take them from the registers. A row costs
// 2np flops in float64 and is read once; memory is the limit up to about five outputs.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/affine.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cpu/passes.hpp"
#include "kernels/cpu/score_store-inl.hpp"
#include "kernels/cpu/scorer-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kMinSliceFlops = Index{1} << 17;  // Fewer would not pay for waking a thread.

/// Threads take slices as they come free, so a core that is slow or shared holds up the pass less.
constexpr Index kMostSlicesPerThread = 64;

/// One thread's part of the pass.
class Mapper {
 public:
  Mapper(const Rows& rows, const AffineMap& map, const ScorePlan& plan, const OutputView& out)
      : targets_(rows.y),
        map_(map),
        out_(out),
        by_output_(plan.by_output),
#if TALLFIT_AVX512
        direct_(plan.down && DirectOutput::suits(map, rows.x.type, out)),
#endif
        store_(rows.x, out),
        scorer_(rows.x, plan),
        turned_(map.outputs * kLanes) {
  }

  /// Returns whether every score was in range.
  bool map_rows(Index first, Index last) const {
#if TALLFIT_AVX512
    if (direct_) {
      DirectOutput output(map_, out_, first, store_.bypasses_cache());
      const Index end = scorer_.write_rows(first, last, &output);
      if (output.finish()) first = end;  // If not, the rows are checked score by score.
    }
#endif
    bool sound = true;
    scorer_.for_each_piece(first, last, [&](Index top, Index count, double* scores) HWY_ATTR {
      sound &= finish(top, count, scores);
    });
    ScoreStore::publish();
    return sound;
  }

 private:
  /// A sum of magnitudes that is short of the limit nearly always settles it.
  bool in_range(const double* scores, Index count, double magnitudes) const {
    const double limit = largest_score(map_, out_);
    const auto fits = [limit](double score) { return std::abs(score) <= limit; };
    return magnitudes < limit || std::all_of(scores, scores + count, fits);
  }

  /// Returns whether the scores were in range.
  bool finish(Index first, Index count, double* scores) const {
    const Index size = (by_output_ ? round_up(count, kLanes) : count) * map_.outputs;
    if (map_.ending == Ending::values) {
      return in_range(scores, size, store_.store(first, count, scores));
    }
    const bool sound = in_range(scores, size, sum_of_magnitudes(scores, size));
    if (map_.ending == Ending::arg_max) {
      store_labels(first, count, scores);
      return sound;
    }
    if (map_.ending == Ending::residuals) {
      subtract_targets(first, count, scores);
    } else {
      for (Index top = 0; top < count; top += kLanes) apply_softmax(scores + top * map_.outputs);
    }
    store_.store(first, count, scores);
    return sound;
  }

  /// Calls `take(j, vector)` with output j of kLanes rows.
  template <class Take>
  HWY_INLINE void for_each_score(const double* scores, Take take) const {
    if (!by_output_) return for_each_output(scores, map_.outputs, take);
#pragma GCC unroll 2
    for (Index j = 0; j < map_.outputs; ++j) take(j, hn::Load(kDoubles, scores + j * kLanes));
  }

  void subtract_targets(Index first, Index count, double* scores) const {
    for (Index r = 0; r < count; ++r) {
      for (Index j = 0; j < map_.outputs; ++j) *scores++ -= load_double(targets_, first + r, j);
    }
  }

  void apply_softmax(double* scores) const {
    // exp of anything lower is 0, and Highway's Exp is not defined for every magnitude.
    const Vector lowest = hn::Set(kDoubles, -800.0);
    const bool logs = map_.ending == Ending::log_softmax;
    const Index outputs = map_.outputs;
    double* const turned = turned_.data();
    double* const end = turned + outputs * kLanes;
    Vector largest = hn::Set(kDoubles, -HUGE_VAL);
    for_each_score(scores, [&](Index j, Vector score) HWY_ATTR {
      largest = hn::Max(largest, score);
      hn::Store(score, kDoubles, turned + j * kLanes);
    });
    Vector total = hn::Zero(kDoubles);
    for (double* at = turned; at != end; at += kLanes) {
      const Vector gap = hn::Sub(hn::Load(kDoubles, at), largest);
      const Vector odds = hn::Exp(kDoubles, hn::IfThenElse(hn::Gt(gap, lowest), gap, lowest));
      hn::Store(logs ? gap : odds, kDoubles, at);
      total = hn::Add(total, odds);
    }
    const Vector scale = hn::Div(hn::Set(kDoubles, 1.0), logs ? hn::Set(kDoubles, 1.0) : total);
    const Vector shift = logs ? hn::Log(kDoubles, total) : hn::Zero(kDoubles);
    const auto result = [&](Index j) HWY_ATTR {
      return hn::MulSub(hn::Load(kDoubles, turned + j * kLanes), scale, shift);
    };
    for (Index j = 0; outputs < kLanes && j < outputs; ++j) {
      hn::Store(result(j), kDoubles, turned + j * kLanes);
      for (Index r = 0; r < kLanes; ++r) scores[r * outputs + j] = turned[j * kLanes + r];
    }
    for (Index next = 0; outputs >= kLanes && next < outputs; next += kLanes) {
      const Index left = std::min(next, outputs - kLanes);  // The last square overlaps.
      Square square;
      for (Index i = 0; i < kLanes; ++i) square[i] = result(left + i);
      transpose(square);
      for (Index r = 0; r < kLanes; ++r) {
        hn::StoreU(square[r], kDoubles, scores + r * outputs + left);
      }
    }
  }

  void store_labels(Index first, Index count, const double* scores) const {
    const Index stride = out_.row_stride();
    auto* const to = static_cast<std::int64_t*>(out_.data) + first * stride;
    const Index outputs = map_.outputs;
    const std::int64_t* const labels = map_.labels;
    const hn::RebindToSigned<Doubles> integers;
    for (Index top = 0; top < count; top += kLanes) {
      Vector best = hn::Set(kDoubles, -HUGE_VAL);
      auto winner = hn::Set(integers, labels[0]);
      for_each_score(scores + top * outputs, [&](Index j, Vector score) HWY_ATTR {
        const auto better = hn::RebindMask(integers, hn::Gt(score, best));
        best = hn::Max(best, score);
        winner = hn::IfThenElse(better, hn::Set(integers, labels[j]), winner);
      });
      if (stride == 1 && top + kLanes <= count) {
        hn::StoreU(winner, integers, to + top);
        continue;
      }
      HWY_ALIGN std::int64_t winners[kLanes];
      hn::Store(winner, integers, winners);
      for (Index r = 0; r < std::min(kLanes, count - top); ++r) to[(top + r) * stride] = winners[r];
    }
  }

  MatrixView targets_;
  AffineMap map_;
  OutputView out_;
  bool by_output_;
#if TALLFIT_AVX512
  bool direct_;
#endif
  ScoreStore store_;
  Scorer scorer_;
  Workspace turned_;  // For softmax, a vector of rows for each output.
};

}  // namespace

bool apply_affine_for_target(const Rows& rows, const AffineMap& map, const OutputView& out,
                             int threads) {
  const Index count = rows.count();
  const Index min_rows = ceil_div(kMinSliceFlops, rows.x.cols * map.outputs);
  const Index busy = std::clamp<Index>(count / min_rows, 1, threads);
  const ScorePlan plan(map, rows.x);
  std::vector<Mapper> mappers;
  mappers.reserve(busy);
  for (Index thread = 0; thread < busy; ++thread) mappers.emplace_back(rows, map, plan, out);
  const Index slices =
      busy * std::clamp<Index>(count / busy / (8 * min_rows), 1, kMostSlicesPerThread);
  const Index slice_rows = round_up(std::max<Index>(ceil_div(count, slices), 1), plan.block_rows);

  bool in_range = true;
#pragma omp parallel for schedule(dynamic) num_threads(static_cast<int>(busy)) \
    reduction(&& : in_range)
  for (Index first = 0; first < count; first += slice_rows) {
    const Mapper& mapper = mappers[omp_get_thread_num()];
    in_range = mapper.map_rows(first, std::min(first + slice_rows, count)) && in_range;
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
