// The product of the affine pass, (X − centre) Wᵀ + b, dealt out to sweeps and register tiles a
// block of rows at a time. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_SCORER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_SCORER_INL
#undef TALLFIT_CPU_SCORER_INL
#else
#define TALLFIT_CPU_SCORER_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "kernels/common/affine_map.hpp"
#include "kernels/cpu/score_tiles-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// The map as the inner loops read it. All threads share it.
struct ScorePlan {
  /// Outputs that share a tile.
  struct Bundle {
    Index first;
    Index vectors;
  };

  ScorePlan(const AffineMap& map, Index cols)
      : outputs(map.outputs),
        dotted(choose_dotted(outputs, cols)),
        tiled(round_up(outputs - dotted, kLanes)),
        padded_cols(round_up(cols, kLanes)),
        centre(padded_cols),
        factors(dotted * padded_cols),
        coef(tiled * cols),
        bias(tiled + dotted) {
    for (const Workspace* memory : {&centre, &factors, &coef, &bias}) memory->clear();
    std::copy_n(map.centre, cols, centre.data());
    for (Index k = 0; k < dotted; ++k) {
      std::copy_n(map.coef + (tiled + k) * cols, cols, factors.data() + k * padded_cols);
    }
    std::copy_n(map.bias, outputs, bias.data());
    // The last comes first, since what it spills into the next row is for the others to overwrite.
    const Index count = ceil_div(tiled / kLanes, kMostOutputVectors);
    for (Index index = count; index > 0; --index) {
      const Index first = tiled / kLanes * (index - 1) / count * kLanes;
      const Index width = tiled / kLanes * index / count * kLanes - first;
      bundles.push_back({first, width / kLanes});
      for (Index k = first; k < std::min(first + width, outputs); ++k) {
        for (Index j = 0; j < cols; ++j) {
          coef.data()[first * cols + j * width + k - first] = map.coef[k * cols + j];
        }
      }
    }
  }

  Index outputs;
  Index dotted;  ///< The last outputs, which the sweep takes.
  Index tiled;   ///< The others, padded to whole vectors.
  Index padded_cols;
  std::vector<Bundle> bundles;
  Workspace centre;
  Workspace factors;
  Workspace coef;
  Workspace bias;

 private:
  /// Those that would leave most of a vector empty. Long rows repay a third, if it saves the panel.
  static Index choose_dotted(Index outputs, Index cols) {
    if (outputs <= (cols >= 8 * kLanes ? 3 : 2)) return outputs;
    return outputs % kLanes <= 2 ? outputs % kLanes : 0;
  }
};

/// One thread's scores.
class Scorer {
 public:
  Scorer(const MatrixView& x, const ScorePlan& plan)
      : x_(x),
        plan_(&plan),
        down_(runs_down(x)),
        chunk_cols_(choose_chunk_cols()),
        panel_rows_(choose_panel_rows()),
        block_rows_(choose_block_rows()),
        sweep_(visit_float_type(x.type, [&]<class T>(T) { return sweep_for<T>(); })),
        panel_(plan.tiled > 0 ? panel_rows_ * round_up(chunk_cols_, kLanes) : 0),
        partial_scores_(x.cols > chunk_cols_ ? block_rows_ * plan.tiled : 0),
        dots_(block_rows_ * plan.dotted),
        scores_(block_rows_ * plan.outputs + kLanes),
        last_rows_(sweep_rows_at_once() * plan.padded_cols) {}

  Index block_rows() const { return block_rows_; }

  /// Calls `take(first, count, scores)` for each block of rows. The scores are row-major, with room
  /// after them for whole vectors of rows and a vector more.
  template <class Take>
  void for_each_block(Index first, Index last, Take take) const {
    for (const Workspace* memory : {&panel_, &partial_scores_, &dots_, &scores_}) memory->clear();
    const Index unit = sweep_rows_at_once();
    const Index end = first + rows_in_squares(x_, first, last - first) / unit * unit;
    const bool dense_rows = !down_ && x_.leading == x_.cols;
    if (plan_->tiled == 0 && dense_rows) first = take_streams(first, end, take);
    for (Index count = 0; first < end; first += count) {
      count = std::min(block_rows_, end - first);
      Lookahead ahead;
      if (!down_) ahead = Lookahead(x_.row_range(first + count, count), ticks(count, x_.cols));
      multiply(sweep_, x_, first, count, ahead);
      take(first, count, scores_.data());
    }
    for (; first < last; first += unit) {
      const Index count = std::min(unit, last - first);
      Lookahead none;
      multiply(sweep_for<double>(), padded_copy(x_.row_range(first, count)), 0, unit, none);
      take(first, count, scores_.data());
    }
  }

 private:
  using SweepFunction = void (*)(const Sweep&, Lookahead&);

  // These were tuned on Zen 3, with 9 outputs and with 1.
  static constexpr Index kStreams = 4;
  static constexpr Index kPanelBytes = 12288;
  static constexpr Index kColumnBlockScores = 4096;

  /// A sweep alone is bound by memory, so it reads several parts of the rows by turns. Returns the
  /// first row that is left over.
  template <class Take>
  Index take_streams(Index first, Index last, Take take) const {
    const Index gap = (last - first) / (kStreams * block_rows_) * block_rows_;
    for (Index top = first; top < first + gap; top += block_rows_) {
      MatrixView next_blocks = x_.row_range(top + block_rows_, kStreams);  // One to a row.
      next_blocks.cols *= block_rows_;
      next_blocks.leading *= gap;
      Lookahead ahead(next_blocks, kStreams * ticks(block_rows_, x_.cols));
      for (Index row = top; row < first + kStreams * gap; row += gap) {
        multiply(sweep_, x_, row, block_rows_, ahead);
        take(row, block_rows_, scores_.data());
      }
    }
    return first + kStreams * gap;
  }

  Index sweep_rows_at_once() const { return down_ ? kLanes * kLanes : kLanes; }

  /// The columns of one sweep. Of those that run down, few are quicker to fetch, and many spread
  /// the cost of loading and storing the sums.
  Index choose_chunk_cols() const {
    const bool tiled = plan_->tiled > 0;
    const Index most = down_ ? (tiled ? 16 : 8) : (tiled ? 64 : x_.cols);
    return round_up(ceil_div(x_.cols, ceil_div(x_.cols, most)), down_ ? 1 : kLanes);
  }

  /// The rows of one sweep, which stay in L1 with their scores.
  Index choose_panel_rows() const {
    if (plan_->tiled == 0) {
      return round_up(
          ceil_div(kPanelBytes / 2, chunk_cols_ * size_of(x_.type) + 8 * plan_->outputs),
          sweep_rows_at_once());
    }
    return round_up(ceil_div(kPanelBytes, 8 * (round_up(chunk_cols_, kLanes) +
                                               std::min<Index>(plan_->outputs, 16))),
                    std::lcm(sweep_rows_at_once(), kTileSums));
  }

  /// Many columns that run down must each be read in long pieces.
  Index choose_block_rows() const {
    if (!down_ || x_.cols <= chunk_cols_) return panel_rows_;
    return round_up(ceil_div(kColumnBlockScores, plan_->outputs + 1), panel_rows_);
  }

  template <class T>
  SweepFunction sweep_for() const {
    const std::array alone{sweep_for<T, false, 1>(), sweep_for<T, false, 2>(),
                           sweep_for<T, false, 3>()};
    const std::array keeping{sweep_for<T, true, 0>(), sweep_for<T, true, 1>(),
                             sweep_for<T, true, 2>()};
    return plan_->tiled == 0 ? alone[plan_->dotted - 1] : keeping[plan_->dotted];
  }

  template <class T, bool kKeeps, Index kDots>
  SweepFunction sweep_for() const {
    return down_ ? &sweep_columns<T, kKeeps, kDots> : &sweep_rows<T, kKeeps, kDots>;
  }

  void multiply(SweepFunction sweep, const MatrixView& x, Index first, Index count,
                Lookahead& ahead) const {
    const ScorePlan& plan = *plan_;
    double* const dots = plan.outputs == 1 ? scores_.data() : dots_.data();
    for (Index col = 0; col < x.cols; col += chunk_cols_) {
      const Index cols = std::min(chunk_cols_, x.cols - col);
      if (down_) ahead = Lookahead(next_chunk(x, first, count, col + cols), ticks(count, cols));
      for (Index top = 0; top < count; top += panel_rows_) {
        const Index rows = std::min(panel_rows_, count - top);
        sweep({.x = x.at(first + top, col),
               .pitch = down_ ? x.col_stride() : x.row_stride(),
               .rows = rows,
               .cols = cols,
               .centre = plan.centre.data() + col,
               .factors = plan.factors.data() + col,
               .factor_pitch = plan.padded_cols,
               .bias = col == 0 ? plan.bias.data() + plan.tiled : nullptr,
               .dots = dots + top,
               .dot_pitch = block_rows_,
               .panel = panel_.data(),
               .panel_rows = panel_rows_},
              ahead);
        multiply_panel(top, rows, col, cols, ahead);
      }
    }
    if (plan.outputs > 1) move_dots_into_rows(count);
  }

  void move_dots_into_rows(Index count) const {
    const Index outputs = plan_->outputs;
    for (Index k = 0; k < plan_->dotted; ++k) {
      const double* const from = dots_.data() + k * block_rows_;
      double* const to = scores_.data() + plan_->tiled + k;
#pragma GCC unroll 4
      for (Index r = 0; r < count; ++r) to[r * outputs] = from[r];
    }
  }

  void multiply_panel(Index top, Index rows, Index col, Index cols, Lookahead& ahead) const {
    static constexpr std::array kAcross{&score_tile<1, false>, &score_tile<2, false>,
                                        &score_tile<3, false>};
    static constexpr std::array kDown{&score_tile<1, true>, &score_tile<2, true>,
                                      &score_tile<3, true>};
    const ScorePlan& plan = *plan_;
    const bool ends = col + cols == x_.cols;
    double* const partial = partial_scores_.data() + (x_.cols > chunk_cols_ ? top * plan.tiled : 0);
    for (const auto [first, vectors] : plan.bundles) {
      (down_ ? kDown : kAcross)[vectors - 1](
          {.panel = panel_.data(),
           .panel_rows = panel_rows_,
           .rows = rows,
           .cols = cols,
           .coef = plan.coef.data() + first * x_.cols + col * vectors * kLanes,
           .from = (col == 0 ? plan.bias.data() : partial) + first,
           .from_pitch = col == 0 ? 0 : plan.tiled,
           .to = (ends ? scores_.data() + top * plan.outputs : partial) + first,
           .to_pitch = ends ? plan.outputs : plan.tiled},
          ahead);
    }
  }

  /// The columns from `col` on, or after the last, the next block's first.
  MatrixView next_chunk(const MatrixView& x, Index first, Index count, Index col) const {
    if (col == x.cols) return x.block(first + count, 0, count, chunk_cols_);
    return x.block(first, col, count, std::min(chunk_cols_, x.cols - col));
  }

  Index ticks(Index rows, Index cols) const {
    const Index sweep_steps = rows * (down_ ? cols : round_up(cols, kLanes)) / (kLanes * kLanes);
    const Index tile_steps = rows * plan_->tiled / (kLanes * kTileSums) * ceil_div(cols, kLanes);
    return sweep_steps + kTileStepTicks * tile_steps;
  }

  /// The rows past the last repeat it, and so stay finite. The layout is the same, so that a row's
  /// score does not depend on where the row is.
  MatrixView padded_copy(const MatrixView& rows) const {
    const Index width = plan_->padded_cols;
    const Index height = sweep_rows_at_once();
    const OutputView copy = down_ ? column_major(last_rows_.data(), height, width)
                                  : row_major(last_rows_.data(), height, width);
    for (Index r = 0; r < height; ++r) {
      for (Index j = 0; j < width; ++j) {
        last_rows_.data()[r * copy.row_stride() + j * copy.col_stride()] =
            j < rows.cols ? load_double(rows, std::min(r, rows.rows - 1), j) : 0;
      }
    }
    return copy.col_range(0, rows.cols);
  }

  MatrixView x_;
  const ScorePlan* plan_;
  bool down_;
  Index chunk_cols_;
  Index panel_rows_;
  Index block_rows_;
  SweepFunction sweep_;
  Workspace panel_;
  Workspace partial_scores_;  // Of the chunks so far, with room for whole vectors.
  Workspace dots_;
  Workspace scores_;
  Workspace last_rows_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
