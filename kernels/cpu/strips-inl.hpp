// A panel of rows in strips of columns, and the register tiles that cover its triangle. Compiled
// once for each Highway target.
#if defined(TALLFIT_CPU_STRIPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_STRIPS_INL
#undef TALLFIT_CPU_STRIPS_INL
#else
#define TALLFIT_CPU_STRIPS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <utility>

#include "kernels/cpu/row_lines-inl.hpp"
#include "kernels/cpu/tile_product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// Strips of columns, each holding its kBlockRows rows one after another.
template <class Real>
struct StripPanel {
  static constexpr Index kWidth = kStripOf<Real>;
  /// The odd cache line keeps the strips from competing for the same cache sets.
  static constexpr Index kStripSize = kBlockRows * kWidth + kCacheLine / sizeof(Real);

  static Index size_for(Index cols) { return ceil_div(cols, kWidth) * kStripSize; }

  Real* column(Index col) const { return values + col / kWidth * kStripSize + col % kWidth; }

  Real* values;
};

/// Member `rank` of a team of `size` owns the strips ≡ rank (mod size), and member 0 the classes.
struct Share {
  Index rank;
  Index size;
};

/// Where one member of a team keeps its sums: for each strip that it owns, that strip's columns
/// from the diagonal down.
template <class Real>
class Strips {
 public:
  static constexpr Index kWidth = kStripOf<Real>;

  /// It leaves out the products within each band of `band_cols` columns, if that is not 0.
  Strips(Index cols, Share share, Index band_cols = 0)
      : cols_(cols), share_(share), band_cols_(band_cols) {
    for_each_strip([&](Index left) {
      size_ += (cols - left) * kWidth;
      tiles_ += ceil_div(cols - first_line(left), kTileRows);
    });
  }

  Index cols() const { return cols_; }
  Index size() const { return size_; }
  Index ticks() const { return tiles_ * kBlockRows / kRoundDepth; }

  /// Calls `body(i, left, place)` for the sums of column i with the strip from `left` on.
  template <class Body>
  void for_each_line(Body body) const {
    Index place = 0;
    for_each_strip([&](Index left) {
      for (Index i = left; i < cols_; ++i, place += kWidth) body(i, left, place);
    });
  }

  /// One strip of `b` stays in L1 while the columns of `a` from it onwards are broadcast against
  /// it.
  void add_products(const StripPanel<Real>& a, const StripPanel<Real>& b, Index depth, Real* sums,
                    Lookahead& ahead) const {
    for_each_strip([&](Index left) HWY_ATTR {
      for (Index i = first_line(left); i < cols_; i += kTileRows) {
        const Index reach = band_cols_ == 0 ? i + 1 : i - i % band_cols_;
        multiply<Real>({a.column(i), b.column(left), sums + (i - left) * kWidth, depth},
                       std::min(kTileRows, cols_ - i),
                       std::min(kTileVectors, ceil_div(reach - left, kLanesOf<Real>)), ahead);
      }
      sums += (cols_ - left) * kWidth;
    });
  }

  /// The rows of `products` are `pitch` apart.
  void fold_into(double* products, Index pitch, const double* sums, Share folder) const {
    for_each_strip([&](Index left) {
      const double* const own = std::exchange(sums, sums + (cols_ - left) * kWidth);
      if (left / kWidth % folder.size != folder.rank) return;
      for (Index j = 0; j < std::min(kWidth, cols_ - left); ++j) {
        double* const line = products + (left + j) * pitch + left;
        for (Index i = j; i < cols_ - left; ++i) line[i] += own[i * kWidth + j];
      }
    });
  }

 private:
  Index first_line(Index left) const {
    return band_cols_ == 0 ? left : std::min(round_up(left + 1, band_cols_), cols_);
  }

  template <class Body>
  void for_each_strip(Body body) const {
    for (Index left = share_.rank * kWidth; left < cols_; left += share_.size * kWidth) body(left);
  }

  Index cols_;
  Share share_;
  Index band_cols_;
  Index size_ = 0;
  Index tiles_ = 0;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
