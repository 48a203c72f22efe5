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

/// Lane i of turned[k] is lane i + k of `values`, modulo kLanes.
HWY_INLINE void rotate(Vector values, Square& turned) {
  turned[0] = values;
#if HWY_TARGET == HWY_AVX2  // Only one shuffle crosses the halves, which is slow on Zen.
  turned[2] = hn::SwapAdjacentBlocks(values);
  turned[1] = hn::CombineShiftRightBytes<8>(kDoubles, turned[2], values);
  turned[3] = hn::CombineShiftRightBytes<8>(kDoubles, values, turned[2]);
#elif HWY_TARGET != HWY_SCALAR
  const hn::RebindToSigned<Doubles> integers;
#pragma GCC unroll 8
  for (Index k = 1; k < kLanes; ++k) {
    const auto lanes = hn::And(hn::Iota(integers, k), hn::Set(integers, kLanes - 1));
    turned[k] = hn::TableLookupLanes(values, hn::IndicesFromVec(kDoubles, lanes));
  }
#endif
}

/// Lane i is the sum of the lanes of square[i].
HWY_INLINE Vector sums_of_lanes(Square& square) {
#if HWY_TARGET == HWY_AVX2  // Adding early saves shuffles.
  const auto pairs = [](Vector a, Vector b) HWY_ATTR {
    return hn::Add(hn::InterleaveLower(kDoubles, a, b), hn::InterleaveUpper(kDoubles, a, b));
  };
  const Vector top = pairs(square[0], square[1]);
  const Vector bottom = pairs(square[2], square[3]);
  return hn::Add(hn::ConcatUpperLower(kDoubles, bottom, top),
                 hn::ConcatLowerUpper(kDoubles, bottom, top));
#else
  transpose(square);
  return total_of(square);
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
