// The form of the moments pass whose vectors run down the rows: the bands and tiles that cover the
// triangle, the memory that they work in, and what each of them prefetches. Compiled once for each
// Highway target.
#if defined(TALLFIT_CPU_DOT_FORM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_DOT_FORM_INL
#undef TALLFIT_CPU_DOT_FORM_INL
#else
#define TALLFIT_CPU_DOT_FORM_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/common/rows.hpp"
#include "kernels/cpu/for_count.hpp"
#include "kernels/cpu/thin_bands-inl.hpp"
#include "kernels/cpu/thin_form-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

class DotForm final : public ThinForm {
 public:
  /// WideTriangle is as quick on more columns, and is the better at fetching rows that lie far
  /// apart.
  static bool suits(const Rows& rows) { return rows.width() <= kMostCols && is_dense(rows.x); }

  DotForm(const Rows& rows, ClassLines& lines)
      : x_(rows.x),
        width_(rows.width()),
        one_pilot_(lines.have_one_pilot()),
        block_rows_(block_rows_for(rows, one_pilot_)),
        pitch_((width_ | 1) * kLanes),
        panel_(block_rows_ / kLanes * pitch_),
        sums_(triangle_size(width_) * kLanes) {
    // Y comes first, so that the last band of X can borrow a single target and save a tile.
    const Index last_corner = corner_of(rows.x.cols % kLanes);
    const bool borrows = rows.y.cols == 1 && last_corner > 0 && last_corner < kSide;
    add_bands(rows.y, rows.x.cols, false, lines);
    add_bands(rows.x, 0, borrows, lines);
    if (reads_in_place(rows, one_pilot_)) {
      add_tile_in_place(lines.band_at(0)->pilot);
    } else {
      add_tiles(rows.x.cols - (borrows ? last_corner : 0), 0);
      add_tiles(rows.y.cols, rows.x.cols);
    }
    bands_.back().band.counts = true;
    share_fetching(rows.x);
  }

  Index block_rows() const override { return block_rows_; }
  void clear() override { sums_.clear(); }

  void add(const ThinBlock& block) override {
    const Index rounds = block.count / kThinRoundRows;
    if (block.classes.uniform || !kReadersFetchLabels) block.classes.fetch_all_labels(block.count);
    for (const BandStep& step : bands_) {
      const auto* const values = static_cast<const std::byte*>(step.values.data);
      (block.classes.uniform ? step.for_one_class : step.for_classes)(
          step.band, values + block.first * step.row_bytes, block.classes, rounds);
    }
    const std::byte* const x = x_.at(block.first, 0);
    for (const TileStep& step : tiles_) step.add(step.tile, x, rounds);
  }

  void fold_into(double* products) const override {
    const double* lanes = sums_.data();
    for (const Index place : places_of_sums_) {
      products[place] += std::reduce(lanes, lanes + kLanes);
      lanes += kLanes;
    }
  }

 private:
  using TileKernel = void (*)(const DotTile&, const std::byte*, Index);

  struct BandStep {
    Band band;
    MatrixView values;
    Index row_bytes;  ///< From one row of the values to the next.
    Index col;        ///< Its first, in [X Y].
    BandKernel for_one_class = nullptr;
    BandKernel for_classes = nullptr;
  };

  struct TileStep {
    DotTile tile;
    TileKernel add;
  };

  static constexpr Index kMostCols = 56;
  static constexpr Index kLeastBlockBytes = 4096;
  static constexpr Index kLongBlockRows = 256;
  /// A band takes about as long as so many tiles.
  static constexpr Index kBandTiles = 2;

  /// Whether one tile, add_dots_in_place, can make all that the bands leave.
  static bool reads_in_place(const Rows& rows, bool one_pilot) {
    const MatrixView& x = rows.x;
    return one_pilot && runs_down(x) && x.cols > kSide && x.cols < kLanes && rows.y.cols <= 1 &&
           size_of(x.type) >= 4;
  }

  static Index block_rows_for(const Rows& rows, bool one_pilot) {
    if (TALLFIT_AVX512 && rows.width() <= kSide) return 2 * kLongBlockRows;  // These need no tile.
    const Index least_bytes = kLeastBlockBytes * (reads_in_place(rows, one_pilot) ? 2 : 1);
    const Index least_rows = least_bytes / (rows.width() * size_of(rows.x.type));
    return round_up(std::clamp<Index>(least_rows, 128, kLongBlockRows), kThinRoundRows);
  }

  template <bool kStores>
  void choose_kernels(BandStep& step, [[maybe_unused]] bool borrows) const {
    step.for_one_class = band_kernel<OneClassReader, kStores, false>(step.values);
    step.for_classes = one_pilot_ ? band_kernel<OnePilotReader, kStores, false>(step.values)
                                  : band_kernel<ClassesReader, kStores, false>(step.values);
    if constexpr (kLanes >= kSide) {
      if (borrows) step.for_one_class = band_kernel<OneClassReader, kStores, true>(step.values);
    }
  }

  static TileKernel tile_kernel(Index rows, Index cols) {
    return for_count<kSide>(rows, [&]<Index kRows>() {
      return for_count<kMostTileCols + 1>(
          cols + 1, []<Index kNext>() -> TileKernel { return &add_dots<kRows, kNext - 1>; });
    });
  }

  double* column(Index col) const { return panel_.data() + col * kLanes; }

  /// Gives the next vectors of sums to `rows` columns from `top` on, with `cols` from `left` on. Of
  /// a tile that starts on the diagonal, only the upper part has any.
  double* claim_sums(Index top, Index rows, Index left, Index cols) {
    double* const first = sums_.data() + places_of_sums_.size() * kLanes;
    for (Index j = left; j < left + cols; ++j) {
      for (Index i = top; i < std::min(top + rows, j + 1); ++i) {
        places_of_sums_.push_back(i * width_ + j);
      }
    }
    return first;
  }

  /// For the columns of `view`, which are those of [X Y] from `first` on.
  void add_bands(const MatrixView& view, Index first, bool last_borrows, ClassLines& lines) {
    for (Index j = 0; j < view.cols; j += kLanes) {
      const Index col = first + j;
      const Index cols = std::min(kLanes, view.cols - j);
      const bool borrows = last_borrows && j + cols == view.cols;
      const Index reach = corner_of(cols) + (borrows ? 1 : 0);
      const Band band{.pitch = pitch_of(view),
                      .lines = lines.band_at(col),
                      .panel = column(col),
                      .panel_pitch = pitch_,
                      .sums = claim_sums(col, corner_of(cols), col, reach)};
      bands_.push_back({.band = band,
                        .values = view.col_range(j, cols),
                        .row_bytes = view.row_stride() * size_of(view.type),
                        .col = col});
      choose_kernels<true>(bands_.back(), borrows);
      if constexpr (kLanes >= kSide) {
        // A band that covers the whole triangle needs no panel.
        if (reach == width_) choose_kernels<false>(bands_.back(), borrows);
      }
    }
  }

  /// What the bands leave of the products of `count` columns from `first` on, with all later ones.
  void add_tiles(Index count, Index first) {
    for (Index j = 0; j < count; j += kSide) {
      const Index top = first + j;
      const Index rows = std::min(kSide, count - j);
      const auto add_tile = [&](Index left, Index cols) {
        double* const sums = claim_sums(top, rows, left, cols == 0 ? rows : cols);
        tiles_.push_back({{column(top), column(left), pitch_, sums}, tile_kernel(rows, cols)});
      };
      if (corner_of(rows) == 0 || j % kLanes != 0) add_tile(top, 0);
      for (Index left = top + rows, cols = 0; left < width_; left += cols) {
        cols = even_share(width_ - left, kMostTileCols);
        add_tile(left, cols);
      }
    }
  }

  void add_tile_in_place([[maybe_unused]] const double* pilots) {
#if TALLFIT_AVX512
    choose_kernels<false>(bands_.back(), false);
    const Index rest = x_.cols - kSide;
    double* const sums = claim_sums(0, kSide, kSide, width_ - kSide);
    claim_sums(kSide, rest, kSide, width_ - kSide);
    const auto kernel_for = [&]<class T>(T) {
      return for_count<kLanes - kSide - 1>(rest, [&]<Index kRest>() -> TileKernel {
        return width_ > x_.cols ? &add_dots_in_place<T, kRest, true>
                                : &add_dots_in_place<T, kRest, false>;
      });
    };
    tiles_.push_back({{nullptr,
                       column(x_.cols),
                       pitch_,
                       sums,
                       { pilots,
                         x_.col_stride() }},
                      x_.type == DType::float64 ? kernel_for(0.0) : kernel_for(0.0F)});
#endif
  }

  /// The first band reads a whole block in a moment, so one block ahead would be late for its end.
  /// Blocks longer than kLongBlockRows have no tiles to wait for, and need no more lead.
  Index lead_for(Index block_bytes) const {
    return block_bytes * std::min<Index>(block_rows_, kLongBlockRows) / block_rows_ * 3 / 2;
  }

  /// A band can fetch its own next block, but then memory would be idle during the tiles. So they
  /// take their share: of the rows, or if columns run down, of each band that is over half full.
  void share_fetching(const MatrixView& x) {
    const Index steps = block_rows_ / kLanes;
    const Index rounds = steps / kRoundSteps;
    const auto block_bytes = [&](const MatrixView& view) {
      return block_rows_ * view.row_stride() * size_of(view.type);
    };
    for (BandStep& step : bands_) {
      const Index bytes = block_bytes(step.values);
      step.band.fetch = {lead_for(bytes), bytes / steps};
    }
    const std::span x_bands = std::span(bands_).last(ceil_div(x.cols, kLanes));
    const bool down = runs_down(x);
    const Index bytes = block_bytes(x);
    const Index col_bytes = x.col_stride() * size_of(x.type);
    const Index groups = down ? (x.cols + kLanes / 2 - 1) / kLanes : 1;
    for (Index group = 0; group < groups; ++group) {
      const std::span bands = down ? x_bands.subspan(group, 1) : x_bands;
      const Index tiles = ceil_div(std::ssize(tiles_) - group, groups);
      const Index tile_step = std::min(bytes / (tiles + kBandTiles * std::ssize(bands)) / rounds,
                                       kCacheLine * (down ? 1 : kLanes));
      const Index band_step =
          ceil_div(bytes - tiles * tile_step * rounds, std::ssize(bands) * steps);
      Index start = lead_for(bytes) + group * kLanes * col_bytes;
      for (BandStep& step : bands) {
        step.band.fetch = {start - step.col * col_bytes, band_step};
        start += band_step * steps;
      }
      for (Index t = group; t < std::ssize(tiles_); t += groups, start += tile_step * rounds) {
        tiles_[t].tile.fetch = {start, tile_step};
        for (Index i = 0; i < kLanes; ++i) {
          tiles_[t].tile.fetch_lines[i] =
              down ? std::min(i, x.cols - group * kLanes - 1) * col_bytes : tile_step / kLanes * i;
        }
      }
    }
  }

  MatrixView x_;
  Index width_;
  bool one_pilot_;  // Whether all classes have the same.
  Index block_rows_;
  Index pitch_;  // An odd number of vectors, which spreads a column over the cache's sets.
  Workspace panel_;
  Workspace sums_;                     // A vector for each product.
  std::vector<Index> places_of_sums_;  // In the d × d products.
  std::vector<BandStep> bands_;
  std::vector<TileStep> tiles_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
