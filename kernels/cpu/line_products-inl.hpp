// The two products of the gradient pass, Zv and Zᵀr, for a block of rows given as lines.
// Compiled once for each Highway target.
#if defined(TALLFIT_CPU_LINE_PRODUCTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_LINE_PRODUCTS_INL
#undef TALLFIT_CPU_LINE_PRODUCTS_INL
#else
#define TALLFIT_CPU_LINE_PRODUCTS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/row_lines-inl.hpp"
#include "kernels/cpu/squares-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

inline constexpr Index kDotRows = 8;  ///< Dot products in flight: enough to hide an FMA's latency.
inline constexpr Index kSumVectors = 4;  ///< Sums in registers, each beside its centre.
inline constexpr Index kRoundCols = 32;  ///< Both products tick after about 256 values.
inline constexpr Index kRoundRows = 256 / (kSumVectors * kLanes);

/// Vectors that share each load of the rows. Four rows or strips of them fill the registers.
inline constexpr Index kBundle = 3;

/// How often the two products of one vector, or of one bundle, tick the lookahead at least.
inline Index ticks_of_products(Index rows, Index cols) {
  return ceil_div(rows, kDotRows) * ceil_div(cols, kRoundCols) +
         ceil_div(rows, kRoundRows) * (cols / (kSumVectors * kLanes));
}

/// z = x − centre, or x itself if kCentred is false. Columns past the last whole vector are read as
/// a vector that overlaps it, or if there is none, one at a time.
template <class T, bool kCentred = true>
class Lines {
 public:
  Lines(const RowSource<T>& source, Index rows, Index cols, const double* centre)
      : rows_(rows), cols_(cols), whole_(cols - cols % kLanes), centre_(centre) {
    if (source.offsets == kNoGaps.data()) {  // A form that vectorises.
      const T* line = source.first;
      for (Index r = 0; r < rows; ++r, line += source.pitch) lines_[r] = line;
    } else {
      for (Index r = 0; r < rows; ++r) lines_[r] = source.row(r);
    }
    // The dot products of a short last group repeat a row.
    for (Index r = rows; r < round_up(rows, kDotRows); ++r) lines_[r] = lines_[0];
  }

  /// The odd cache line keeps wide rows from competing for the same cache sets.
  static Index widened_pitch(Index cols) {
    return round_up(cols, kLanes) + (cols % 64 == 0 ? 8 : 0);
  }

  /// `memory` has room for the rows at that pitch.
  Lines<double, false> widen_into(double* memory) const {
    const Index pitch = widened_pitch(cols_);
    for (Index r = 0; r < rows_; ++r) {
      const T* const line = lines_[r];
      double* const to = memory + r * pitch;
      for (Index col = 0; col < whole_; col += kLanes) {
        hn::Store(vector_at(line + col, centre_at(col)), kDoubles, to + col);
      }
      for (Index col = whole_; col < cols_; ++col) to[col] = value_at(r, col);
    }
    return {{memory, pitch, kNoGaps.data()}, rows_, cols_, nullptr};
  }

  /// dots[k][r] = z_r · vectors[k], with the vectors `pitch` apart and the dots kBlockRows. It
  /// writes up to a whole group past the last row.
  template <Index kCount>
  HWY_NOINLINE void dot_each_with(const double* vectors, Index pitch, double* dots,
                                  Lookahead& lookahead) const {
    Lookahead::Pacer ahead(lookahead);
    constexpr Index kRows = kCount == 1 ? kDotRows : std::max(kDotRows / 2, kLanes);
    const Index whole = whole_;
    for (Index top = 0; top < rows_; top += kRows) {
      Vector sums[kCount][kRows];
#pragma GCC unroll 3
      for (auto& line : sums) zero(line);
      const auto add = [&](Index col, auto keep) HWY_ATTR __attribute__((always_inline)) {
        const Vector centre = centre_at(col);
        Vector factors[kCount];
        for (Index k = 0; k < kCount; ++k) {
          factors[k] = keep(load_doubles(vectors + k * pitch + col));
        }
#pragma GCC unroll 8
        for (Index r = 0; r < kRows; ++r) {
          const Vector z = vector_at(lines_[top + r] + col, centre);
          for (Index k = 0; k < kCount; ++k) sums[k][r] = hn::MulAdd(z, factors[k], sums[k][r]);
        }
      };
      for (Index left = 0; left < cols_; left += kRoundCols) {
        ahead.tick();
        for (Index col = left, end = std::min(whole, left + kRoundCols); col < end; col += kLanes) {
          add(col, [](Vector values) HWY_ATTR { return values; });
        }
      }
      if (overlaps()) {
        add(cols_ - kLanes, [&](Vector values) HWY_ATTR { return past_whole(values); });
      }
#pragma GCC unroll 3
      for (Index k = 0; k < kCount; ++k) {
#pragma GCC unroll 8
        for (Index r = 0; r < kRows; r += kLanes) {
          hn::StoreU(sums_of_lanes(sums[k] + r), kDoubles, dots + k * kBlockRows + top + r);
        }
      }
    }
    for (Index col = 0; whole == 0 && col < cols_; ++col) {
      for (Index k = 0; k < kCount; ++k) {
        for (Index r = 0; r < rows_; ++r) {
          dots[k * kBlockRows + r] += value_at(r, col) * vectors[k * pitch + col];
        }
      }
    }
  }

  /// sums[k] += Σ factors[k][r] z_r, with the sums `pitch` apart and the factors kBlockRows.
  template <Index kCount>
  HWY_NOINLINE void add_scaled_to(double* sums, Index pitch, const double* factors,
                                  Lookahead& lookahead) const {
    Lookahead::Pacer ahead(lookahead);
    Index col = 0;
    for (; col + kSumVectors * kLanes <= whole_; col += kSumVectors * kLanes) {
      add_strip<kCount, kSumVectors>(sums, pitch, factors, col, ahead);
    }
    if (col + 2 * kLanes <= whole_) {
      add_strip<kCount, 2>(sums, pitch, factors, col, ahead);
      col += 2 * kLanes;
    }
    if (col < whole_) add_strip<kCount, 1>(sums, pitch, factors, col, ahead);
    if (overlaps()) add_strip<kCount, 1, true>(sums, pitch, factors, cols_ - kLanes, ahead);
    for (col = 0; whole_ == 0 && col < cols_; ++col) {
      for (Index k = 0; k < kCount; ++k) {
        double sum = 0;
        for (Index r = 0; r < rows_; ++r) sum += factors[k * kBlockRows + r] * value_at(r, col);
        sums[k * pitch + col] += sum;
      }
    }
  }

 private:
  bool overlaps() const { return whole_ > 0 && whole_ < cols_; }
  /// Clears the lanes that the whole vectors have covered.
  HWY_INLINE Vector past_whole(Vector last) const {
    return hn::IfThenZeroElse(hn::FirstN(kDoubles, whole_ + kLanes - cols_), last);
  }
  HWY_INLINE Vector centre_at(Index col) const {
    return kCentred ? load_doubles(centre_ + col) : hn::Zero(kDoubles);
  }
  static HWY_INLINE Vector vector_at(const T* from, Vector centre) {
    return kCentred ? hn::Sub(load_doubles(from), centre) : load_doubles(from);
  }
  HWY_INLINE double value_at(Index r, Index col) const {
    return kCentred ? to_double(lines_[r][col]) - centre_[col] : to_double(lines_[r][col]);
  }

  template <Index kCount, Index kVectors, bool kOverlaps = false>
  HWY_INLINE void add_strip(double* sums, Index pitch, const double* factors, Index col,
                            Lookahead::Pacer& ahead) const {
    Vector centre[kVectors];
    Vector total[kCount][kVectors];
    for (Index v = 0; v < kVectors; ++v) centre[v] = centre_at(col + v * kLanes);
#pragma GCC unroll 3
    for (auto& line : total) zero(line);
    for (Index top = 0; top < rows_; top += kRoundRows) {
      ahead.tick();
#pragma GCC unroll 2
      for (Index r = top, end = std::min(rows_, top + kRoundRows); r < end; ++r) {
        Vector factor[kCount];
        for (Index k = 0; k < kCount; ++k) {
          factor[k] = hn::Set(kDoubles, factors[k * kBlockRows + r]);
        }
        const T* const line = lines_[r] + col;
#pragma GCC unroll 4
        for (Index v = 0; v < kVectors; ++v) {
          const Vector z = vector_at(line + v * kLanes, centre[v]);
          for (Index k = 0; k < kCount; ++k) total[k][v] = hn::MulAdd(z, factor[k], total[k][v]);
        }
      }
    }
#pragma GCC unroll 3
    for (Index k = 0; k < kCount; ++k) {
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) {
        add_to(sums + k * pitch + col + v * kLanes,
               kOverlaps ? past_whole(total[k][v]) : total[k][v]);
      }
    }
  }

  Index rows_;
  Index cols_;
  Index whole_;
  const double* centre_;
  std::array<const T*, kBlockRows> lines_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
