// A block of thin rows of [X Y], shifted by their pilots and widened to float64, with its vectors
// running down the rows. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_THIN_PANEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_THIN_PANEL_INL
#undef TALLFIT_CPU_THIN_PANEL_INL
#else
#define TALLFIT_CPU_THIN_PANEL_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/cpu/block_classes-inl.hpp"
#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/squares-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// A step takes one vector of rows, and a round ticks the lookahead once.
inline constexpr Index kRoundSteps = 4;

/// Calls `step(u)`, with a u below kRoundSteps that the compiler knows.
template <class Step>
HWY_INLINE void take_steps(Index steps, Lookahead& lookahead, Step step) {
  Lookahead::Pacer ahead(lookahead);
  for (; steps >= kRoundSteps; steps -= kRoundSteps) {
    ahead.tick();
#pragma GCC unroll 4
    for (Index u = 0; u < kRoundSteps; ++u) step(u);
  }
#pragma GCC unroll 1
  for (; steps > 0; --steps) step(0);
}

/// For each vector of rows, its columns one after another. It takes blocks that are not listed, of
/// few classes.
class ThinPanel {
 public:
  explicit ThinPanel(Index width)
      : pitch_((width + kLanes - 1) * kLanes), values_(kBlockRows / kLanes * pitch_) {}

  /// From one vector of rows to the next.
  Index pitch() const { return pitch_; }
  double* column(Index col) const { return values_.data() + col * kLanes; }

  /// Puts the block's rows of `view` in the columns from `col` on, with zeros past the last row. It
  /// may overwrite the next kLanes − 1 columns, and with several classes their sums too.
  void pack(const MatrixView& view, Index col, const RowBlock& block, Lookahead& ahead) const {
    const bool down = runs_down(view);
    const Index whole =
        is_wide_integer(view.type) ? 0 : rows_in_squares(view, block.first, block.count);
    const Part part{view.at(block.first, 0), down ? view.col_stride() : view.row_stride(),
                    whole / kLanes, view.cols, col};
    visit_float_type(view.type, [&]<class T>(T) HWY_ATTR {
      Index j = 0;
      const auto pack_each = [&](Index cols, Index end, auto pack_some) {
        for (; j + cols <= end; j += cols) (this->*pack_some)(part, j, block, ahead);
      };
      const Index padded = round_up(part.cols, kLanes);
      if (block.uniform && down) {
        pack_each(kLanes, part.cols, &ThinPanel::pack_columns<T, kLanes>);
        pack_each(1, part.cols, &ThinPanel::pack_columns<T, 1>);
      } else if (block.uniform) {
        pack_each(kLanes, padded, &ThinPanel::pack_one_class<T>);
      } else if (down) {
        pack_each(kLanes, padded, &ThinPanel::pack_classes<T, true, 1>);
      } else {
        pack_each(2 * kLanes, padded, &ThinPanel::pack_classes<T, false, 2>);
        pack_each(kLanes, padded, &ThinPanel::pack_classes<T, false, 1>);
      }
    });
    if (whole < block.count) pack_values(view, whole, col, block);
  }

 private:
  /// Some rows of a view, which become the columns from `col` on.
  struct Part {
    const void* first;
    Index pitch;
    Index steps;
    Index cols;
    Index col;
  };

  static HWY_INLINE void store_columns(Square& rows, double* to) {
    transpose(rows);
    for (Index j = 0; j < kLanes; ++j) hn::Store(rows[j], kDoubles, to + j * kLanes);
  }

  template <class T, Index kCols>
  HWY_NOINLINE void pack_columns(const Part& part, Index j, const RowBlock& block,
                                 Lookahead& ahead) const {
    const Index place = block.class_start[0] + part.col + j;
    const Index from_pitch = part.pitch;
    const Index to_pitch = pitch_;
    const T* from = static_cast<const T*>(part.first) + j * from_pitch;
    double* to = column(part.col + j);
    constexpr Index kSets = kCols == 1 ? kRoundSteps : 1;  // To hide the latency of adding.
    Vector pilots[kCols];
    Vector sums[kCols][kSets];
#pragma GCC unroll 8
    for (Index i = 0; i < kCols; ++i) {
      pilots[i] = hn::Set(kDoubles, block.pilots[place + i]);
      zero(sums[i]);
    }
    take_steps(part.steps, ahead, [&](Index u) HWY_ATTR __attribute__((always_inline)) {
      for (Index i = 0; i < kCols; ++i) {
        const Vector z = hn::Sub(load_doubles(from + i * from_pitch), pilots[i]);
        hn::Store(z, kDoubles, to + i * kLanes);
        sums[i][u % kSets] = hn::Add(sums[i][u % kSets], z);
      }
      from += kLanes;
      to += to_pitch;
    });
#pragma GCC unroll 8
    for (Index i = 0; i < kCols; ++i) {
      block.sums[place + i] += hn::GetLane(hn::SumOfLanes(kDoubles, total_of(sums[i])));
    }
  }

  template <class T>
  HWY_NOINLINE void pack_one_class(const Part& part, Index j, const RowBlock& block,
                                   Lookahead& ahead) const {
    const Index place = block.class_start[0] + part.col + j;
    const Vector pilot = load_doubles(block.pilots + place);
    const Index from_pitch = part.pitch;
    const Index to_pitch = pitch_;
    const T* from = static_cast<const T*>(part.first) + j;
    double* to = column(part.col + j);
    Square sums;
    zero(sums);
    take_steps(part.steps, ahead, [&](Index) HWY_ATTR __attribute__((always_inline)) {
      Square z;
      load_square(from, from_pitch, z);
      for (Index r = 0; r < kLanes; ++r) {
        z[r] = hn::Sub(z[r], pilot);
        sums[r] = hn::Add(sums[r], z[r]);
      }
      store_columns(z, to);
      from += kLanes * from_pitch;
      to += to_pitch;
    });
    const auto live = hn::FirstN(kDoubles, part.cols - j);
    add_to(block.sums + place, hn::IfThenElseZero(live, total_of(sums)));
  }

  /// Each row needs its own class's pilot and sums, so columns that run down are turned twice.
  template <class T, bool kRunsDown, Index kSquares>
  HWY_NOINLINE void pack_classes(const Part& part, Index j, const RowBlock& block,
                                 Lookahead& ahead) const {
    const double* const pilots = block.pilots + part.col + j;
    double* const sums = block.sums + part.col + j;
    Index lines[kLanes];
    for (Index i = 0; i < kLanes; ++i) {
      lines[i] = (kRunsDown ? std::min(i, part.cols - 1 - j) : i) * part.pitch;
    }
    const Index from_pitch = kRunsDown ? kLanes : kLanes * part.pitch;
    const Index to_pitch = pitch_;
    const T* from = static_cast<const T*>(part.first) + j * (kRunsDown ? part.pitch : 1);
    double* to = column(part.col + j);
    const Index* next_starts = block.class_start.data();
    take_steps(part.steps, ahead, [&](Index) HWY_ATTR __attribute__((always_inline)) {
      // All else is loaded first: some CPUs make a load wait for every earlier store's address.
      Index starts[kLanes];
      for (Index& start : starts) start = *next_starts++;
#pragma GCC unroll 4
      for (Index col = 0; col < kSquares * kLanes; col += kLanes) {
        Square z;
        for (Index i = 0; i < kLanes; ++i) z[i] = load_doubles(from + lines[i] + col);
        if constexpr (kRunsDown) transpose(z);
        for (Index r = 0; r < kLanes; ++r) {
          z[r] = hn::Sub(z[r], load_doubles(pilots + starts[r] + col));
        }
        for (Index r = 0; r < kLanes; ++r) add_to(sums + starts[r] + col, z[r]);
        store_columns(z, to + col * kLanes);
      }
      from += from_pitch;
      to += to_pitch;
    });
  }

  void pack_values(const MatrixView& view, Index row, Index col, const RowBlock& block) const {
    for (; row < round_up(block.count, kLanes); ++row) {
      double* const to = column(col) + row / kLanes * pitch_ + row % kLanes;
      for (Index j = 0; j < view.cols; ++j) {
        to[j * kLanes] = 0;
        if (row >= block.count) continue;
        const Index place = block.class_start[block.uniform ? 0 : row] + col + j;
        to[j * kLanes] = load_double(view, block.first + row, j) - block.pilots[place];
        block.sums[place] += to[j * kLanes];
      }
    }
  }

  Index pitch_;
  Workspace values_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
