// The product of the affine pass, (X − centre) Wᵀ + b, dealt out to register tiles a block of rows
// at a time. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_SCORER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_SCORER_INL
#undef TALLFIT_CPU_SCORER_INL
#else
#define TALLFIT_CPU_SCORER_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/cpu/score_plan-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// One thread's scores.
class Scorer {
 public:
  Scorer(const MatrixView& x, const ScorePlan& plan)
      : x_(x),
        plan_(&plan),
        so_far_(x.cols > plan.chunk_cols ? plan.block_rows * round_up(plan.outputs, kLanes) : 0),
        scores_(plan.piece_rows * plan.outputs + kLanes),
        last_rows_(plan.row_unit * plan.padded_cols),
        turned_(plan.turn.to_columns != nullptr ? x.leading * turned_pitch() : 0) {}

  /// Calls `take(first, count, scores)` for each piece of the rows. The scores are row-major, or as
  /// the plan has it by output, with room after them for whole vectors of rows and a vector more.
  template <class Take>
  void for_each_piece(Index first, Index last, Take take) const {
    const Index unit = plan_->row_unit;
    const Index end = end_in_place(first, last);
    if (!kInOrder && !plan_->down && x_.leading == x_.cols && x_.cols <= plan_->chunk_cols) {
      first = take_streams(first, end, take);
    }
    for (; first < end; first += std::min(plan_->block_rows, end - first)) {
      take_block(x_.row_range(first, std::min(plan_->block_rows, end - first)), nullptr,
                 [&](Index top, Index count)
                     HWY_ATTR { take(first + top, count, scores_.data()); });
    }
    for (; first < last; first += unit) {
      const Index count = std::min(unit, last - first);
      take_block(padded_copy(x_.row_range(first, count)), nullptr,
                 [&](Index, Index) HWY_ATTR { take(first, count, scores_.data()); });
    }
  }

  /// Gives the scores of a plan that runs down to `output`. Returns the first row left over.
  Index write_rows(Index first, Index last, DirectOutput* output) const {
    const Index end = end_in_place(first, last);
    for (; first < end; first += plan_->block_rows) {
      take_block(x_.row_range(first, std::min(plan_->block_rows, end - first)), output,
                 [](Index, Index) {});
    }
    return end;
  }

 private:
  /// Dense rows come a fifth sooner on Zen 5 if they are asked for strictly in order, and a third
  /// sooner on Zen 3 in several streams.
  static constexpr bool kInOrder = TALLFIT_AVX512;
  static constexpr Index kAheadBytes = TALLFIT_AVX512 ? 4096 : 2048;
  static constexpr Index kAllColumnsAheadBytes = 2 * kAheadBytes;
  /// With many streams, a longer lead is slower on Zen 3.
  static constexpr Index kLeastColumnAheadBytes = 384;

  /// Where the rows end that tiles can take without a copy, and without reading past X.
  Index end_in_place(Index first, Index last) const {
    const Index count = plan_->turn.to_columns != nullptr
                            ? std::min(last, x_.rows - (x_.leading > x_.cols ? 1 : 0)) - first
                            : rows_in_squares(x_, first, last - first);
    return first + count / plan_->row_unit * plan_->row_unit;
  }

  /// Reads several parts of dense rows by turns. Each piece prefetches a share of every stream's
  /// next. Returns the first row left over.
  template <class Take>
  Index take_streams(Index first, Index last, Take take) const {
    const Index streams = RowTiles::rows_at_once(plan_->bundles[0].outputs);
    const Index count = plan_->piece_rows;
    const Index gap = (last - first) / (streams * count) * count;
    for (Index top = first; top < first + gap; top += count) {
      for (Index stream = 0; stream < streams; ++stream) {
        const void* const next = x_.at(top + count + stream * count / streams, 0);
        multiply(x_.row_range(top + stream * gap, count), 0, 0, {next, gap * x_.cols, x_.cols},
                 nullptr);
        take(top + stream * gap, count, scores_.data());
      }
    }
    return first + streams * gap;
  }

  /// Calls `done(top, count)` when a piece's scores are ready.
  template <class Done>
  void take_block(const MatrixView& x, DirectOutput* output, Done done) const {
    for (Index col = 0; col < x.cols; col += plan_->chunk_cols) {
      for (Index top = 0; top < x.rows; top += plan_->piece_rows) {
        const Index count = std::min(plan_->piece_rows, x.rows - top);
        if (plan_->turn.to_columns != nullptr && !runs_down(x)) {
          turn_and_multiply(x.row_range(top, count), output);
        } else {
          multiply(x.row_range(top, count), top, col, after(x, top, count, col), output);
        }
        if (col + plan_->chunk_cols >= x.cols) done(top, count);
      }
    }
  }

  /// Not a power of two, which would crowd the columns into a few sets of the cache.
  Index turned_pitch() const { return plan_->piece_rows + kLanesOf<float>; }

  /// The turn and then the tiles prefetch the next piece, in order.
  void turn_and_multiply(const MatrixView& piece, DirectOutput* output) const {
    const Turn& turn = plan_->turn;
    const Index size = size_of(piece.type);
    const std::byte* const next = piece.at(piece.rows, 0) + kAheadBytes / 2;
    turn.to_columns({.x = piece.data,
                     .rows = piece.rows,
                     .columns = turned_.data(),
                     .pitch = turned_pitch(),
                     .ahead = next,
                     .fetch_bytes = turn.fetch_bytes});
    MatrixView columns = piece;
    columns.data = turned_.data();
    columns.layout = Layout::column_major;
    columns.leading = turned_pitch();
    const Index lines = piece.rows * piece.leading * size / kCacheLine;
    const Index rest = kCacheLine - turn.fetch_bytes;
    multiply(columns, 0, 0,
             {.first = next + lines * turn.fetch_bytes,
              .pitch = rest / size,
              .advance = kLanes * piece.leading * rest / kCacheLine},
             output);
  }

  /// What comes after a piece of a block.
  Ahead after(const MatrixView& x, Index top, Index count, Index col) const {
    if (!plan_->down) return after_rows(x.row_range(top, count), col);
    const Index next_col = col + plan_->chunk_cols;
    if (top + count < x.rows || x.cols <= plan_->chunk_cols) {
      const Index bytes =
          std::max(kAllColumnsAheadBytes / plan_->chunk_cols, kLeastColumnAheadBytes);
      return {x.at(top + bytes / size_of(x.type), col), x.leading, kLanes};
    }
    return {next_col < x.cols ? x.at(0, next_col) : x.at(x.rows, 0), x.leading, kLanes};
  }

  Ahead after_rows(const MatrixView& piece, Index col) const {
    const Index group = RowTiles::rows_at_once(plan_->bundles[0].outputs);
    const Index size = size_of(piece.type);
    const Index cols = std::min(plan_->chunk_cols, piece.cols - col);
    if (!kInOrder || piece.leading != piece.cols) {
      const Index rows = group + kAheadBytes / (piece.cols * size);
      return {piece.at(rows, col), piece.leading, group * piece.leading};
    }
    // The first chunk reads from all rows of a piece, so chunks fetch the whole of the next.
    const std::byte* const first = cols == piece.cols ? piece.at(group, 0) + kAheadBytes
                                                      : piece.at(piece.rows, col * piece.rows);
    return {first, kLanes, group * cols, group};
  }

  /// Takes the chunk from `col` on, of the piece from row `top` of its block.
  void multiply(const MatrixView& x, Index top, Index col, const Ahead& ahead,
                DirectOutput* output) const {
    const ScorePlan& plan = *plan_;
    const bool is_copy = x.data == last_rows_.data();
    const bool chunked = x.cols > plan.chunk_cols;
    const bool ends = col + plan.chunk_cols >= x.cols;
    for (const ScorePlan::Bundle& bundle : plan.bundles) {
      const Index earlier = chunked ? bundle.first * plan.block_rows + top * bundle.outputs : 0;
      (is_copy ? bundle.for_copy : bundle.for_x)(
          {.x = x.at(0, col),
           .pitch = pitch_of(x),
           .rows = x.rows,
           .cols = std::min(plan.chunk_cols, x.cols - col),
           .ahead = ahead,
           .centre = plan.centre.data() + col,
           .coef = plan.coef.data() + bundle.first * plan.padded_cols + col * bundle.outputs,
           .bias = col == 0 ? plan.bias.data() + bundle.first : nullptr,
           .so_far = so_far_.data() + earlier,
           .scores = ends ? scores_.data() + bundle.first * (plan.by_output ? kLanes : 1) : nullptr,
           .scores_pitch = plan.outputs,
           .by_output = plan.by_output,
           .output = output});
    }
  }

  /// The rows past the last repeat it, and so stay finite. The layout is the same, so that a row's
  /// score does not depend on where the row is.
  MatrixView padded_copy(const MatrixView& rows) const {
    const Index width = plan_->padded_cols;
    const Index height = plan_->row_unit;
    const OutputView copy = plan_->down ? column_major(last_rows_.data(), height, width)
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
  Workspace so_far_;  // Of the chunks so far.
  Workspace scores_;
  Workspace last_rows_;
  Workspace turned_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
