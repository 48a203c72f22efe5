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
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/squares-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

inline double sum_of_magnitudes(const double* scores, Index count) {
  constexpr Index kSums = 8;
  Vector sums[kSums];
  zero(sums);
  for (; count >= kSums * kLanes; count -= kSums * kLanes) {
#pragma GCC unroll 8
    for (Index i = 0; i < kSums; ++i, scores += kLanes) {
      sums[i] = hn::Add(sums[i], hn::Abs(load_doubles(scores)));
    }
  }
  double sum = sum_of_lanes(total_of(sums));
  for (Index i = 0; i < count; ++i) sum += std::abs(scores[i]);
  return sum;
}

/// Calls `take(j, vector)` with output j of kLanes rows of row-major scores.
template <class Take>
HWY_INLINE void for_each_output(const double* scores, Index outputs, Take take) {
  for (Index left = 0; left < outputs; left += kLanes) {
    Square square;
    load_square(scores + left, outputs, square);
    transpose(square);
#pragma GCC unroll 8
    for (Index i = 0; i < kLanes; ++i) {
      if (left + i < outputs) take(left + i, square[i]);
    }
  }
}

class ScoreStore {
 public:
  ScoreStore(const MatrixView& x, const OutputView& out)
      : out_(out),
        past_cache_(x.rows * (x.cols * size_of(x.type) + out.cols * size_of(out.type)) >
                    kMostCachedBytes) {}

  /// `scores` is row-major. Returns the sum of their magnitudes, which costs next to nothing here.
  double store(Index first, Index count, const double* scores) const {
    if (out_.type == DType::float64) return store_as<double>(first, count, scores);
    return store_as<float>(first, count, scores);
  }

  bool bypasses_cache() const { return past_cache_; }

  /// A thread must call this before another may read what it stored.
  static void publish() { hwy::FlushStream(); }

 private:
  /// A pass that moves more would push its own results out of the cache. Stores that bypass the
  /// cache need not read each line first, which makes them up to twice as quick.
  static constexpr Index kMostCachedBytes = Index{32} << 20;

  template <class T>
  double store_as(Index first, Index count, const double* scores) const {
    const Index outputs = out_.cols;
    const Index row_stride = out_.row_stride();
    const Index col_stride = out_.col_stride();
    T* const to = static_cast<T*>(out_.data) + first * row_stride;
    if (row_stride == outputs && (col_stride == 1 || outputs == 1)) {
      return past_cache_ ? store_dense<true>(scores, count * outputs, to)
                         : store_dense<false>(scores, count * outputs, to);
    }
    Index top = 0;
    for (; row_stride == 1 && top + kLanes <= count; top += kLanes) {
      for_each_output(scores + top * outputs, outputs, [&](Index j, Vector values) HWY_ATTR {
        hn::StoreU(narrowed_to<T>(values), hn::Rebind<T, Doubles>(), to + j * col_stride + top);
      });
    }
    for (Index j = 0; j < outputs; ++j) {
      store_each(scores + top * outputs + j, outputs, count - top,
                 to + top * row_stride + j * col_stride, row_stride);
    }
    return sum_of_magnitudes(scores, count * outputs);
  }

  template <class T>
  static void store_each(const double* from, Index from_stride, Index count, T* to,
                         Index to_stride) {
    for (Index i = 0; i < count; ++i) to[i * to_stride] = static_cast<T>(from[i * from_stride]);
  }

  /// Whole cache lines go as vectors.
  template <bool kPastCache, class T>
  static HWY_NOINLINE double store_dense(const double* from, Index count, T* to) {
    constexpr Index kLine = kCacheLine / sizeof(T);
    constexpr hn::Rebind<T, Doubles> kStored;
    const auto past_line =
        static_cast<Index>(reinterpret_cast<std::uintptr_t>(to) / sizeof(T) % kLine);
    Index done = std::min(count, (kLine - past_line) % kLine);
    store_each(from, 1, done, to, 1);
    const double head = sum_of_magnitudes(from, done);
    Vector magnitudes[kLine / kLanes];
    zero(magnitudes);
    for (; done + kLine <= count; done += kLine) {
#pragma GCC unroll 16
      for (Index i = 0; i < kLine; i += kLanes) {
        const Vector values = load_doubles(from + done + i);
        magnitudes[i / kLanes] = hn::Add(magnitudes[i / kLanes], hn::Abs(values));
        const auto stored = narrowed_to<T>(values);
        if constexpr (kPastCache && kLanes * sizeof(T) >= 16) {  // Highway streams no less.
          hn::Stream(stored, kStored, to + done + i);
        } else {
          hn::StoreU(stored, kStored, to + done + i);
        }
      }
    }
    // The next piece may end in part of a line too, and a store that misses holds up all later
    // ones.
    if ((past_line + 2 * count) % kLine != 0) __builtin_prefetch(to + 2 * count, 1);
    store_each(from + done, 1, count - done, to + done, 1);
    return head + sum_of_lanes(total_of(magnitudes)) + sum_of_magnitudes(from + done, count - done);
  }

  template <class T>
  static HWY_INLINE auto narrowed_to(Vector values) {
    if constexpr (std::is_same_v<T, double>) {
      return values;
    } else {
      return hn::DemoteTo(hn::Rebind<T, Doubles>(), values);
    }
  }

  OutputView out_;
  bool past_cache_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
