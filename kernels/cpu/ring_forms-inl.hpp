// The two forms of the moments pass that use rings. Compiled once for each Highway target, and
// empty for all but AVX-512.
#if defined(TALLFIT_CPU_RING_FORMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_RING_FORMS_INL
#undef TALLFIT_CPU_RING_FORMS_INL
#else
#define TALLFIT_CPU_RING_FORMS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>

#include "kernels/cpu/ring_bands-inl.hpp"
#include "kernels/cpu/thin_form-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

#if TALLFIT_AVX512

/// For rows that are one band.
class RingForm final : public ThinForm {
 public:
  /// For one class, DotForm is quicker if two rows share a load, or a second ring is half empty.
  static bool suits(const Rows& rows, Index classes) {
    const MatrixView& x = rows.x;
    if (runs_down(x) || !is_dense(x) || x.cols > RingBands::kCols || rows.y.cols > 1) return false;
    const bool sparse = x.cols > kLanes && x.cols <= kLanes + kLanes / 2;
    return classes > 1 || (!ShortRows::suit(x) && !sparse);
  }

  RingForm(const Rows& rows, ClassLines& lines)
      : x_(rows.x), band_(rows, lines, {x_.type, x_.row_stride(), kMostBlockRows}) {}

  Index block_rows() const override { return kMostBlockRows; }
  void clear() override { band_.clear(); }
  void fold_into(double* products) const override { band_.fold_into(products); }

  void add(const ThinBlock& block) override {
    band_.add(block, [&](Index, Index) { return x_.at(block.first, 0); });
  }

 private:
  MatrixView x_;
  RingBands band_;
};

/// For wider rows. Rings make the products near the diagonal while they fill a panel, where tiles
/// would waste half of their work. Tiles make the rest.
class RingPanelForm final : public ThinForm {
 public:
  /// DotForm is quicker on fewer columns, and WideTriangle as quick on more.
  static bool suits(const Rows& rows) {
    const MatrixView& x = rows.x;
    const Index bands = ceil_div(x.cols, RingBands::kCols);
    return bands >= (runs_down(x) ? 3 : 2) && bands <= kMostBands && rows.y.cols <= 1;
  }

  RingPanelForm(const Rows& rows, ClassLines& lines)
      : x_(rows.x),
        width_(rows.width()),
        strips_(x_.cols, kWhole, RingBands::kCols),
        panel_(StripPanel<double>::size_for(x_.cols)),
        turned_(runs_down(x_) ? kBlockRows * RingBands::kCols : 0),
        sums_(strips_.size()),
        bands_(rows, lines,
               {.type = runs_down(x_) ? DType::float64 : x_.type,
                .pitch = runs_down(x_) ? RingBands::kCols : x_.row_stride(),
                .block_rows = kBlockRows,
                .panel = panel_.data(),
                .ahead = &ahead_}) {}

  Index block_rows() const override { return kBlockRows; }

  void clear() override {
    bands_.clear();
    sums_.clear();
  }

  void add(const ThinBlock& block) override {
    ahead_ = {x_.row_range(block.first + block.count, block.count),
              strips_.ticks() + bands_.count() * kBlockRows / kRoundDepth};
    bands_.add(block, [&](Index col, Index cols) HWY_ATTR -> const std::byte* {
      if (!runs_down(x_)) return x_.at(block.first, col);
      const MatrixView band = x_.row_range(block.first, block.count).col_range(col, cols);
      visit_float_type(x_.type, [&]<class T>(T) HWY_ATTR { turn<T>(band); });
      return turned_.as<std::byte>();
    });
    const StripPanel<double> panel{panel_.data()};
    strips_.add_products(panel, panel, block.count, sums_.data(), ahead_);
  }

  void fold_into(double* products) const override {
    bands_.fold_into(products);
    strips_.fold_into(products, width_, sums_.data(), kWhole);
  }

 private:
  static constexpr Index kMostBands = 16;
  static constexpr Share kWhole{0, 1};

  /// The lanes past the last column repeat it.
  template <class T>
  HWY_NOINLINE void turn(const MatrixView band) const {
    double* const to = turned_.data();
    for (Index left = 0; left < band.cols; left += kLanes) {
      const T* columns[kLanes];
      for (Index j = 0; j < kLanes; ++j) {
        columns[j] = static_cast<const T*>(band.data) +
                     std::min(left + j, band.cols - 1) * band.col_stride();
      }
      for (Index top = 0; top < band.rows; top += kLanes) {
        Square z;
        for (Index j = 0; j < kLanes; ++j) z[j] = load_doubles(columns[j] + top);
        transpose(z);
        for (Index r = 0; r < kLanes; ++r) {
          hn::Store(z[r], kDoubles, to + (top + r) * RingBands::kCols + left);
        }
      }
    }
  }

  MatrixView x_;
  Index width_;
  Strips<double> strips_;
  Workspace panel_;
  Workspace turned_;  // A band of columns that run down, as rows.
  Workspace sums_;
  Lookahead ahead_;
  RingBands bands_;
};

#endif

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
