// Gives the rings a band of up to 16 columns as rows, whatever its layout. Compiled once for each
// Highway target, and empty for all but AVX-512.
#if defined(TALLFIT_CPU_BAND_TURNER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_BAND_TURNER_INL
#undef TALLFIT_CPU_BAND_TURNER_INL
#else
#define TALLFIT_CPU_BAND_TURNER_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>

#include "kernels/cpu/squares-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

#if TALLFIT_AVX512

class BandTurner {
 public:
  static constexpr Index kCols = 2 * kLanes;

  BandTurner(const MatrixView& x, Index block_rows)
      : x_(x), turned_(runs_down(x) ? block_rows * kCols : 0) {}

  /// Of the rows that it gives. float32 is turned as it is, in half of the shuffles and stores.
  DType type() const {
    return runs_down(x_) && x_.type != DType::float32 ? DType::float64 : x_.type;
  }
  Index pitch() const { return runs_down(x_) ? kCols : x_.row_stride(); }

  /// The band from `col` on, of a multiple of kCols rows. It lasts until the next call.
  HWY_INLINE const std::byte* rows_of(Index first, Index count, Index col) const {
    if (!runs_down(x_)) return x_.at(first, col);
    const MatrixView band =
        x_.row_range(first, count).col_range(col, std::min(Index{kCols}, x_.cols - col));
    visit_float_type(x_.type, [&]<class T>(T) HWY_ATTR {
      std::is_same_v<T, float> ? turn_floats(band) : turn_widened<T>(band);
    });
    return turned_.as<std::byte>();
  }

 private:
  /// Those past the last repeat it.
  template <class T, Index kCount>
  static HWY_INLINE std::array<const T*, kCount> columns_of(const MatrixView& band, Index left) {
    std::array<const T*, kCount> columns;
    for (Index j = 0; j < kCount; ++j) {
      columns[j] =
          static_cast<const T*>(band.data) + std::min(left + j, band.cols - 1) * band.col_stride();
    }
    return columns;
  }

  template <class T>
  HWY_NOINLINE void turn_widened(const MatrixView band) const {
    double* const to = turned_.data();
    for (Index left = 0; left < band.cols; left += kLanes) {
      const auto columns = columns_of<T, kLanes>(band, left);
      for (Index top = 0; top < band.rows; top += kLanes) {
        Square z;
        for (Index j = 0; j < kLanes; ++j) z[j] = load_doubles(columns[j] + top);
        transpose(z);
        for (Index r = 0; r < kLanes; ++r) hn::Store(z[r], kDoubles, to + (top + r) * kCols + left);
      }
    }
  }

  /// Two columns of a row are paired first, and then move as one double.
  HWY_NOINLINE void turn_floats(const MatrixView band) const {
    constexpr hn::ScalableTag<float> kFloats;
    const auto columns = columns_of<float, kCols>(band, 0);
    double* to = turned_.data();
    for (Index top = 0; top < band.rows; top += kCols, to += kCols * kLanes) {
      Square halves[2];  // Of each four rows, the first two and the last two.
#pragma GCC unroll 8
      for (Index i = 0; i < kLanes; ++i) {
        const auto even = hn::LoadU(kFloats, columns[2 * i] + top);
        const auto odd = hn::LoadU(kFloats, columns[2 * i + 1] + top);
        halves[0][i] = hn::BitCast(kDoubles, hn::InterleaveLower(kFloats, even, odd));
        halves[1][i] = hn::BitCast(kDoubles, hn::InterleaveUpper(kFloats, even, odd));
      }
      for (Square& half : halves) transpose(half);
#pragma GCC unroll 16
      for (Index r = 0; r < kCols; ++r) {
        hn::Store(halves[r / 2 % 2][r / 4 * 2 + r % 2], kDoubles, to + r * kLanes);
      }
    }
  }

  MatrixView x_;
  Workspace turned_;
};

#endif

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
