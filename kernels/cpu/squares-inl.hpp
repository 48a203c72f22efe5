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

#if TALLFIT_AVX512
/// Every other pair of `low` and then of `high`, from pair kFirst on.
template <int kFirst>
HWY_INLINE Vector alternate_pairs(Vector low, Vector high) {
  return Vector{_mm512_shuffle_f64x2(low.raw, high.raw, kFirst == 0 ? 0x88 : 0xDD)};
}
#endif

/// Pair j of lines[i] changes places with pair i of lines[j].
HWY_INLINE void transpose_pairs([[maybe_unused]] Vector (&lines)[kPairs]) {
#if TALLFIT_AVX512
  for (int round = 0; round < 2; ++round) {
    const auto [a, b, c, d] = lines;
    lines[0] = alternate_pairs<0>(a, b);
    lines[1] = alternate_pairs<0>(c, d);
    lines[2] = alternate_pairs<1>(a, b);
    lines[3] = alternate_pairs<1>(c, d);
  }
#elif HWY_TARGET == HWY_AVX2
  // One shuffle across the halves and two blends, since on Zen only the shuffle costs.
  const Vector crossed = hn::ConcatLowerUpper(kDoubles, lines[1], lines[0]);
  lines[0] = hn::ConcatUpperLower(kDoubles, crossed, lines[0]);
  lines[1] = hn::ConcatUpperLower(kDoubles, lines[1], crossed);
#else
  static_assert(kPairs == 1);
#endif
}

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

HWY_INLINE void transpose(Square& square) {
#if HWY_TARGET == HWY_AVX2  // Fewer instructions, but GCC needs one more register for them.
  const Vector even_top = hn::InterleaveLower(kDoubles, square[0], square[1]);
  const Vector odd_top = hn::InterleaveUpper(kDoubles, square[0], square[1]);
  const Vector even_bottom = hn::InterleaveLower(kDoubles, square[2], square[3]);
  const Vector odd_bottom = hn::InterleaveUpper(kDoubles, square[2], square[3]);
  square[0] = hn::ConcatLowerLower(kDoubles, even_bottom, even_top);
  square[1] = hn::ConcatLowerLower(kDoubles, odd_bottom, odd_top);
  square[2] = hn::ConcatUpperUpper(kDoubles, even_bottom, even_top);
  square[3] = hn::ConcatUpperUpper(kDoubles, odd_bottom, odd_top);
#else
  transpose_by_pairs(square);
#endif
}

/// Pair i is the sum of the pairs of lines[i].
HWY_INLINE Vector sums_of_pairs(const Vector (&lines)[kPairs]) {
#if TALLFIT_AVX512
  const auto halved = [](Vector low, Vector high) HWY_ATTR {
    return hn::Add(alternate_pairs<0>(low, high), alternate_pairs<1>(low, high));
  };
  return halved(halved(lines[0], lines[1]), halved(lines[2], lines[3]));
#elif HWY_TARGET == HWY_AVX2
  return hn::Add(hn::ConcatUpperLower(kDoubles, lines[1], lines[0]),
                 hn::ConcatLowerUpper(kDoubles, lines[1], lines[0]));
#else
  return lines[0];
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

/// From one row to the next, or if columns run down, between them.
constexpr Index pitch_of(const MatrixView& view) {
  return runs_down(view) ? view.col_stride() : view.row_stride();
}

/// How many of `count` rows from `first` on can be read as whole squares. A row's last vector
/// reaches into the rows after it, and must not reach past the view.
inline Index rows_in_squares(const MatrixView& view, Index first, Index count) {
  const Index excess = runs_down(view) ? 0 : round_up(view.cols, kLanes) - view.cols;
  if (const Index left = view.rows - first; left - count < excess) {
    count = std::clamp<Index>(left - ceil_div(excess, view.row_stride()), 0, count);
  }
  return count - count % kLanes;
}

#if TALLFIT_AVX512
/// Row-major rows so short that one load takes two, which more than halves the work of a turn.
class ShortRows {
 public:
  static constexpr Index kMostPitch = kLanes / 2;

  static bool suit(const MatrixView& view) {
    return !runs_down(view) && view.row_stride() <= kMostPitch;
  }

  HWY_INLINE explicit ShortRows(Index pitch) : pitch_(pitch) {
    const auto first = _mm512_setr_epi64(0, pitch, 8, 8 + pitch, 1, 1 + pitch, 9, 9 + pitch);
    for (Index i = 0; i < 2; ++i) picks_[i] = _mm512_add_epi64(first, _mm512_set1_epi64(2 * i));
  }

  /// Gives the first kMostPitch columns of kLanes rows.
  template <class T>
  HWY_INLINE void load_turned(const T* from, Square& columns) const {
    Vector lines[kPairs];
    for (Index i = 0; i < kPairs; ++i) lines[i] = load_doubles(from + 2 * i * pitch_);
    for (Index i = 0; i < 2; ++i) {
      const Vector top{_mm512_permutex2var_pd(lines[0].raw, picks_[i], lines[1].raw)};
      const Vector bottom{_mm512_permutex2var_pd(lines[2].raw, picks_[i], lines[3].raw)};
      columns[2 * i] = hn::ConcatLowerLower(kDoubles, bottom, top);
      columns[2 * i + 1] = hn::ConcatUpperUpper(kDoubles, bottom, top);
    }
  }

  /// The other way: calls `take(r, row)` with the kLanes rows of the first kMostPitch columns.
  template <class Take>
  static HWY_INLINE void for_each_row(const Square& columns, Take take) {
    const Vector lefts[] = {hn::InterleaveLower(kDoubles, columns[0], columns[1]),
                            hn::InterleaveUpper(kDoubles, columns[0], columns[1])};
    const Vector rights[] = {hn::InterleaveLower(kDoubles, columns[2], columns[3]),
                             hn::InterleaveUpper(kDoubles, columns[2], columns[3])};
#pragma GCC unroll 4
    for (Index i = 0; i < kPairs; ++i) {
      const Index r = i / 2 * 4 + i % 2;
      const auto picks = _mm512_add_epi64(_mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11),
                                          _mm512_set1_epi64(i / 2 * 4));
      const Vector two{_mm512_permutex2var_pd(lefts[i % 2].raw, picks, rights[i % 2].raw)};
      take(r, hn::LowerHalf(two));
      take(r + 2, hn::UpperHalf(hn::Half<Doubles>(), two));
    }
  }

 private:
  Index pitch_;
  __m512i picks_[2];  // Each takes two columns of four rows.
};
#endif

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
