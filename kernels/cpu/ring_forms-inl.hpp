// The two forms of the moments pass that use rings. Compiled once for each Highway target, and
// empty for all but AVX-512.
#if defined(TALLFIT_CPU_RING_FORMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_RING_FORMS_INL
#undef TALLFIT_CPU_RING_FORMS_INL
#else
#define TALLFIT_CPU_RING_FORMS_INL
#endif

#include <hwy/highway.h>

#include "kernels/cpu/band_turner-inl.hpp"
#include "kernels/cpu/ring_bands-inl.hpp"
#include "kernels/cpu/thin_form-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

#if TALLFIT_AVX512

/// For rows that are one band.
class RingForm final : public ThinForm {
 public:
  /// DotForm is quicker for one class if two rows share a load or a second ring is half empty, and
  /// on most columns that run down, whose turn only full rings repay.
  static bool suits(const Rows& rows, Index classes) {
    const MatrixView& x = rows.x;
    if (!is_dense(x) || x.cols > RingBands::kCols || rows.y.cols > 1) return false;
    if (runs_down(x)) {
      return classes > 1 ? x.cols >= 13 && size_of(x.type) >= 4
                         : x.cols >= 15 && x.type == DType::float32;
    }
    const bool sparse = x.cols > kLanes && x.cols <= kLanes + kLanes / 2;
    return classes > 1 || (!ShortRows::suit(x) && !sparse);
  }

  RingForm(const Rows& rows, ClassLines& lines)
      : x_(rows.x),
        block_rows_(block_rows_for(rows, lines.classes())),
        turner_(x_, block_rows_),
        fetches_(x_, block_rows_),
        band_(rows, lines, {.turner = &turner_, .block_rows = block_rows_, .fetches = &fetches_}) {}

  Index block_rows() const override { return block_rows_; }
  void clear() override { band_.clear(); }
  void fold_into(double* products) const override { band_.fold_into(products); }

  void add(const ThinBlock& block) override {
    fetches_.origin = x_.at(block.first, 0);
    if (block.classes.uniform) block.classes.fetch_all_labels(block.count);
    band_.add(block);
  }

 private:
  /// Nothing is fetched during a turn, so rows that wait for memory take short ones.
  static Index block_rows_for(const Rows& rows, Index classes) {
    if (runs_down(rows.x)) return rows.x.type == DType::float64 ? 64 : 256;
    return classes > 1 ? kMostBlockRows : kMostBlockRows / 2;
  }

  MatrixView x_;
  Index block_rows_;
  BandTurner turner_;
  RowFetches fetches_;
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
        turner_(x_, kBlockRows),
        sums_(strips_.size()),
        bands_(rows, lines,
               {.turner = &turner_,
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
    block.classes.fetch_all_labels(block.count);
    bands_.add(block);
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

  MatrixView x_;
  Index width_;
  Strips<double> strips_;
  Workspace panel_;
  BandTurner turner_;
  Workspace sums_;
  Lookahead ahead_;
  RingBands bands_;
};

#endif

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
