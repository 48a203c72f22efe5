// Writes the affine pass's scores in the type and layout of its output. Compiled once for each
// Highway target.
#if defined(TALLFIT_CPU_SCORE_STORE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_SCORE_STORE_INL
#undef TALLFIT_CPU_SCORE_STORE_INL
#else
#define TALLFIT_CPU_SCORE_STORE_INL
#endif

#include <hwy/highway.h>

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

class ScoreStore {
 public:
  ScoreStore(const MatrixView& x, const OutputView& out)
      : out_(out),
        past_cache_(x.rows * (x.cols * size_of(x.type) + out.cols * size_of(out.type)) >
                    kMostCachedBytes) {}

  /// `scores` is row-major.
  void store(Index first, Index count, const double* scores) const {
    if (out_.type == DType::float64) return store_as<double>(first, count, scores);
    store_as<float>(first, count, scores);
  }

  /// A thread must call this before another may read what it stored.
  static void publish() { hwy::FlushStream(); }

 private:
  /// A pass that moves more would push its own results out of the cache. Stores that bypass the
  /// cache need not read each line first, which makes them up to twice as quick.
  static constexpr Index kMostCachedBytes = Index{32} << 20;

  template <class T>
  void store_as(Index first, Index count, const double* scores) const {
    const Index outputs = out_.cols;
    const Index row_stride = out_.row_stride();
    const Index col_stride = out_.col_stride();
    T* const to = static_cast<T*>(out_.data) + first * row_stride;
    if (row_stride == outputs && (col_stride == 1 || outputs == 1)) {
      return past_cache_ ? stream(scores, count * outputs, to)
                         : convert(scores, count * outputs, to);
    }
    for (Index j = 0; j < outputs; ++j) {
      for (Index r = 0; r < count; ++r) {
        to[r * row_stride + j * col_stride] = static_cast<T>(scores[r * outputs + j]);
      }
    }
  }

  /// A whole vector, since Highway streams no less than 16 bytes.
  template <class T>
  static HWY_INLINE auto load_as(const double* from) {
    if constexpr (std::is_same_v<T, double>) {
      return load_doubles(from);
    } else {
      const hn::Rebind<T, Doubles> half;
      const auto lower = hn::DemoteTo(half, load_doubles(from));
#if HWY_TARGET == HWY_SCALAR
      return lower;
#else
      return hn::Combine(hn::ScalableTag<T>(), hn::DemoteTo(half, load_doubles(from + kLanes)),
                         lower);
#endif
    }
  }

  template <class T>
  static HWY_INLINE void convert(const double* from, Index count, T* to) {
    Index i = 0;
#pragma GCC unroll 2
    for (; i + kLanesOf<T> <= count; i += kLanesOf<T>) {
      hn::StoreU(load_as<T>(from + i), hn::ScalableTag<T>(), to + i);
    }
    for (; i < count; ++i) to[i] = static_cast<T>(from[i]);
  }

  /// Only whole lines bypass the cache.
  template <class T>
  static HWY_NOINLINE void stream(const double* from, Index count, T* to) {
    constexpr Index kLine = kCacheLine / sizeof(T);
    const auto past_line =
        static_cast<Index>(reinterpret_cast<std::uintptr_t>(to) / sizeof(T) % kLine);
    Index done = std::min(count, (kLine - past_line) % kLine);
    convert(from, done, to);
    for (; done + kLine <= count; done += kLine) {
      for (Index i = 0; i < kLine; i += kLanesOf<T>) {
        hn::Stream(load_as<T>(from + done + i), hn::ScalableTag<T>(), to + done + i);
      }
    }
    convert(from + done, count - done, to + done);
    // The next block may end in part of a line too, and a store that misses holds up all later
    // ones.
    if ((past_line + 2 * count) % kLine != 0) __builtin_prefetch(to + 2 * count, 1);
  }

  OutputView out_;
  bool past_cache_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
