// Takes a column tile's scores from its registers straight to dense rows of the output, as values
// or as labels. Nothing is stored twice, and whole cache lines drain to memory while the next rows
// are multiplied. Compiled once for each Highway target, and empty for all but AVX-512.
#if defined(TALLFIT_CPU_DIRECT_OUTPUT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_DIRECT_OUTPUT_INL
#undef TALLFIT_CPU_DIRECT_OUTPUT_INL
#else
#define TALLFIT_CPU_DIRECT_OUTPUT_INL
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <type_traits>

#include "kernels/common/affine_map.hpp"
#include "kernels/cpu/interleave-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

#if TALLFIT_AVX512

/// Stores lines one after another. They may start anywhere, but only whole cache lines can bypass
/// the cache, so each store takes the end of one line and the start of the next.
class LineStream {
 public:
  LineStream(void* to, bool past_cache)
      : offset_(static_cast<int>(reinterpret_cast<std::uintptr_t>(to) / sizeof(float) % kWords)),
        next_(static_cast<float*>(to) - offset_),
        past_cache_(past_cache) {
    std::iota(picks_.begin(), picks_.end(), kWords - offset_);
  }

  template <class Values, std::size_t kCount>
  HWY_INLINE void put(const Values (&lines)[kCount]) {
    Line<float> aligned[kCount];
    Line<float> last = last_;
#pragma GCC unroll 16
    for (std::size_t k = 0; k < kCount; ++k) {
      const Line<float> line = hn::BitCast(kTag, lines[k]);
      aligned[k] = pick<float>(last, line, picks_);
      last = line;
    }
    last_ = last;
    float* const to = next_;
    next_ += kCount * kWords;
    if (started_ && past_cache_) {
#pragma GCC unroll 16
      for (std::size_t k = 0; k < kCount; ++k) hn::Stream(aligned[k], kTag, to + k * kWords);
      return;
    }
    hn::BlendedStore(aligned[0], hn::Not(hn::FirstN(kTag, started_ ? 0 : offset_)), kTag, to);
    started_ = true;
#pragma GCC unroll 16
    for (std::size_t k = 1; k < kCount; ++k) hn::Store(aligned[k], kTag, to + k * kWords);
  }

  void finish() const {
    if (!started_) return;
    hn::BlendedStore(pick<float>(last_, last_, picks_), hn::FirstN(kTag, offset_), kTag, next_);
  }

 private:
  static constexpr hn::ScalableTag<float> kTag{};
  static constexpr int kWords = kLanesOf<float>;  // Wider values move as two.

  Line<float> last_ = hn::Zero(kTag);
  Picks<float> picks_;
  int offset_;  // Of the first word, in its cache line.
  float* next_;
  bool past_cache_;
  bool started_ = false;
};

/// For one thread's consecutive rows.
class DirectOutput {
 public:
  /// With more, a tile has no registers for the two vectors of rows that fill a line of float32.
  static constexpr Index kMostOutputs = 13;

  static bool suits(const AffineMap& map, DType x_type, const OutputView& out) {
    const DType natural = x_type == DType::float64 ? x_type : DType::float32;
    const bool dense = out.row_stride() == out.cols && (out.cols == 1 || out.col_stride() == 1);
    return dense && map.outputs <= kMostOutputs &&
           (map.ending == Ending::arg_max || (map.ending == Ending::values && out.type == natural));
  }

  DirectOutput(const AffineMap& map, const OutputView& out, Index first, bool past_cache)
      : stream_(static_cast<std::byte*>(out.data) + first * out.cols * size_of(out.type),
                past_cache),
        labels_(map.ending == Ending::arg_max ? map.labels : nullptr) {}

  /// Takes the scores of some vectors of rows of T.
  template <class T, std::size_t kVectors, std::size_t kOutputs>
  HWY_INLINE void put(const Vector (&scores)[kVectors][kOutputs]) {
    if constexpr (kOutputs > kMostOutputs) {
      return;
    } else if (labels_ != nullptr) {
      put_labels(scores);
    } else {
      put_values<std::conditional_t<std::is_same_v<T, double>, double, float>>(scores);
    }
  }

  /// Returns whether every row's scores had a finite sum, and so were in range.
  bool finish() const {
    stream_.finish();
    return hn::AllTrue(kFloats, hn::Eq(zeros_, hn::Zero(kFloats)));
  }

 private:
  static constexpr hn::ScalableTag<float> kFloats{};

  template <class Out, std::size_t kVectors, std::size_t kOutputs>
  HWY_INLINE void put_values(const Vector (&scores)[kVectors][kOutputs]) {
    constexpr hn::Rebind<float, Doubles> kHalf;
    constexpr std::size_t kVectorsALine = kLanesOf<Out> / kLanes;
    static_assert(kVectors % kVectorsALine == 0);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kVectors; i += kVectorsALine) {
      Line<Out> lines[kOutputs];
#pragma GCC unroll 16
      for (std::size_t k = 0; k < kOutputs; ++k) {
        if constexpr (std::is_same_v<Out, double>) {
          lines[k] = scores[i][k];
        } else {
          lines[k] = hn::Combine(kFloats, hn::DemoteTo(kHalf, scores[i + 1][k]),
                                 hn::DemoteTo(kHalf, scores[i][k]));
        }
      }
      check(lines);
      Interleaving<Out, kOutputs>::to_rows(lines);
      stream_.put(lines);
    }
  }

  template <std::size_t kVectors, std::size_t kOutputs>
  HWY_INLINE void put_labels(const Vector (&scores)[kVectors][kOutputs]) {
    constexpr hn::ScalableTag<std::int64_t> kIntegers;
    Line<std::int64_t> winners[kVectors];
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kVectors; ++i) {
      check(scores[i]);
      Vector best = scores[i][0];
      winners[i] = hn::Set(kIntegers, labels_[0]);
#pragma GCC unroll 16
      for (std::size_t k = 1; k < kOutputs; ++k) {
        const auto better = hn::RebindMask(kIntegers, hn::Gt(scores[i][k], best));
        best = hn::Max(best, scores[i][k]);
        winners[i] = hn::IfThenElse(better, hn::Set(kIntegers, labels_[k]), winners[i]);
      }
    }
    stream_.put(winners);
  }

  /// A sum less itself is 0, unless it is infinite or NaN.
  template <class Values, std::size_t kCount>
  HWY_INLINE void check(const Values (&lines)[kCount]) {
    Values sum = lines[0];
#pragma GCC unroll 16
    for (std::size_t k = 1; k < kCount; ++k) sum = hn::Add(sum, lines[k]);
    zeros_ = hn::Or(zeros_, hn::BitCast(kFloats, hn::Sub(sum, sum)));
  }

  LineStream stream_;
  Line<float> zeros_ = hn::Zero(kFloats);
  const std::int64_t* labels_;  // Null, for values.
};

#endif

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
