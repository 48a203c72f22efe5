// A matrix as squares of kLanes × kLanes values, which registers can transpose. That lets vectors
// run down the rows, where no lane is wasted however few the columns. Compiled once for each
// Highway target.
#if defined(TALLFIT_CPU_SQUARES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_SQUARES_INL
#undef TALLFIT_CPU_SQUARES_INL
#else
#define TALLFIT_CPU_SQUARES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

using Square = Vector[kLanes];

HWY_INLINE void transpose([[maybe_unused]] Square& square) {
#if HWY_TARGET == HWY_AVX2  // Half the shuffles of the general form.
  const Vector even_top = hn::InterleaveLower(kDoubles, square[0], square[1]);
  const Vector odd_top = hn::InterleaveUpper(kDoubles, square[0], square[1]);
  const Vector even_bottom = hn::InterleaveLower(kDoubles, square[2], square[3]);
  const Vector odd_bottom = hn::InterleaveUpper(kDoubles, square[2], square[3]);
  square[0] = hn::ConcatLowerLower(kDoubles, even_bottom, even_top);
  square[1] = hn::ConcatLowerLower(kDoubles, odd_bottom, odd_top);
  square[2] = hn::ConcatUpperUpper(kDoubles, even_bottom, even_top);
  square[3] = hn::ConcatUpperUpper(kDoubles, odd_bottom, odd_top);
#elif HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 3
  for (Index round = 1; round < kLanes; round *= 2) {
    Square next;
    for (Index i = 0; i < kLanes / 2; ++i) {
      next[i] = hn::ConcatEven(kDoubles, square[2 * i + 1], square[2 * i]);
      next[i + kLanes / 2] = hn::ConcatOdd(kDoubles, square[2 * i + 1], square[2 * i]);
    }
    for (Index i = 0; i < kLanes; ++i) square[i] = next[i];
  }
#endif
}

/// Two lanes side by side, between which values move most cheaply.
inline constexpr Index kPair = std::min<Index>(kLanes, 2);
inline constexpr Index kPairs = kLanes / kPair;

HWY_INLINE Vector swap_pairs(Vector values) {
#if HWY_TARGET == HWY_SCALAR
  return values;
#else
  return hn::Shuffle01(values);
#endif
}

/// Pair j of lines[i] changes places with pair i of lines[j].
HWY_INLINE void transpose_pairs([[maybe_unused]] Vector (&lines)[kPairs]) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
#if HWY_TARGET != HWY_AVX2
  for (Index i = 0; i < kPairs; i += 2) {
    const Vector even = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(lines[i + 1]), lines[i]);
    lines[i + 1] = hn::OddEvenBlocks(lines[i + 1], hn::SwapAdjacentBlocks(lines[i]));
    lines[i] = even;
  }
#endif
  for (Index i = 0; i < kPairs / 2; ++i) {
    Vector& other = lines[i + kPairs / 2];
    // One shuffle across the halves and two blends, since on Zen only the shuffle costs.
    const Vector crossed = hn::ConcatLowerUpper(kDoubles, other, lines[i]);
    lines[i] = hn::ConcatUpperLower(kDoubles, crossed, lines[i]);
    other = hn::ConcatUpperLower(kDoubles, other, crossed);
  }
#else
  static_assert(kPairs == 1);
#endif
}

/// The same as transpose(), in more instructions. On AVX2, GCC finds it one register fewer.
HWY_INLINE void transpose_by_pairs([[maybe_unused]] Square& square) {
#if HWY_TARGET != HWY_SCALAR
  Vector evens[kPairs];
  Vector odds[kPairs];
  for (Index i = 0; i < kPairs; ++i) {
    evens[i] = hn::InterleaveLower(kDoubles, square[2 * i], square[2 * i + 1]);
    odds[i] = hn::InterleaveUpper(kDoubles, square[2 * i], square[2 * i + 1]);
  }
  transpose_pairs(evens);
  transpose_pairs(odds);
  for (Index i = 0; i < kLanes; ++i) square[i] = i % 2 == 0 ? evens[i / 2] : odds[i / 2];
#endif
}

/// Pair i is the sum of the pairs of lines[i], which are spoilt.
HWY_INLINE Vector sums_of_pairs(Vector (&lines)[kPairs]) {
#if HWY_TARGET == HWY_AVX2
  return hn::Add(hn::ConcatUpperLower(kDoubles, lines[1], lines[0]),
                 hn::ConcatLowerUpper(kDoubles, lines[1], lines[0]));
#else
  transpose_pairs(lines);
  return total_of(lines);
#endif
}

/// Lane i is the sum of the lanes of lines[i], for kLanes lines.
HWY_INLINE Vector sums_of_lanes(const Vector* lines) {
#if HWY_TARGET == HWY_SCALAR
  return lines[0];
#else
  Vector parts[kPairs];
  for (Index i = 0; i < kPairs; ++i) {
    parts[i] = hn::Add(hn::InterleaveLower(kDoubles, lines[2 * i], lines[2 * i + 1]),
                       hn::InterleaveUpper(kDoubles, lines[2 * i], lines[2 * i + 1]));
  }
  return sums_of_pairs(parts);
#endif
}

/// One vector from each of kLanes lines.
template <class T>
HWY_INLINE void load_square(const T* corner, Index pitch, Square& square) {
  for (Index i = 0; i < kLanes; ++i) square[i] = load_doubles(corner + i * pitch);
}

/// Whether a column's values lie side by side, as they do in a dense single column of any layout.
constexpr bool runs_down(const MatrixView& view) { return view.row_stride() == 1; }

/// How many of `count` rows from `first` on can be read as whole squares. A row's last vector
/// reaches into the rows after it, and must not reach past the view.
inline Index rows_in_squares(const MatrixView& view, Index first, Index count) {
  const Index excess = runs_down(view) ? 0 : round_up(view.cols, kLanes) - view.cols;
  if (const Index left = view.rows - first; left - count < excess) {
    count = std::clamp<Index>(left - ceil_div(excess, view.row_stride()), 0, count);
  }
  return count - count % kLanes;
}

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
