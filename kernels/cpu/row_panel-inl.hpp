// A block of rows of [X Y], shifted by their pilots and widened to float64, laid out for the
// register tile. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_ROW_PANEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_ROW_PANEL_INL
#undef TALLFIT_CPU_ROW_PANEL_INL
#else
#define TALLFIT_CPU_ROW_PANEL_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "kernels/common/arithmetic.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/cpu/tile_product-inl.hpp"
#include "kernels/cpu/vectors-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// Deep enough to hide the update of a tile of C, and shallow enough that two strips stay in L1.
inline constexpr Index kBlockRows = 128;

/// The rows of positive weight that make up one block, in increasing order.
struct RowBlock {
  Index count = 0;
  std::array<Index, kBlockRows> row;
  std::array<Index, kBlockRows> class_index;
  std::array<double, kBlockRows> weight;
};

/// Strips of kStrip columns, each holding its kBlockRows rows one after another.
class RowPanel {
 public:
  /// The odd cache line keeps the strips from competing for the same cache sets.
  static constexpr Index kStripSize = kBlockRows * kStrip + 8;

  explicit RowPanel(const Rows& rows)
      : strips_(ceil_div(rows.width(), kStrip)),
        values_(strips_ * kStripSize),
        line_pitch_(round_up(rows.x.cols, 32) + 8),
        lines_(rows.x.layout == Layout::column_major ? kBlockRows * line_pitch_ : 0) {}

  Index strips() const { return strips_; }
  double* strip(Index index) const { return values_.data() + index * kStripSize; }
  double* column(Index col) const { return strip(col / kStrip) + col % kStrip; }

  /// Call once before pack(), which never writes the padding past the last column.
  void clear() const { values_.clear(); }

  /// `pilots` has a row of rows.width() values for each class.
  void pack(const Rows& rows, const RowBlock& block, const double* pilots) const {
    const Index vector_cols = rows.x.cols - rows.x.cols % kLanes;
    visit_float_type(rows.x.type, [&]<class T>(T) HWY_ATTR {
      pack_vectors<T>(rows.x.col_range(0, vector_cols), block, pilots, rows.width());
    });
    for (Index col = vector_cols; col < rows.width(); ++col) {
      const MatrixView source = col < rows.x.cols ? rows.x.col_range(col, 1)
                                                  : rows.y.col_range(col - rows.x.cols, 1);
      visit_type(source.type, [&]<class T>(T) HWY_ATTR {
        pack_column<T>(source, block, pilots + col, rows.width(), column(col));
      });
    }
  }

 private:
  template <class T>
  void pack_vectors(const MatrixView& x, const RowBlock& block, const double* pilots,
                    Index pilot_pitch) const {
    const bool in_place = x.layout == Layout::row_major;
    if (!in_place) gather_lines<T>(x, block);
    const T* const lines = in_place ? static_cast<const T*>(x.data) : lines_.as<T>();
    const Index pitch = in_place ? x.leading : line_pitch_;
    const Index cols = x.cols;
    double* const values = values_.data();
    for (Index r = 0, count = block.count; r < count; ++r) {
      const T* const line = lines + (in_place ? block.row[r] : r) * pitch;
      const double* const pilot = pilots + block.class_index[r] * pilot_pitch;
      const auto shift = [&](Index col, double* to) HWY_ATTR {
        hn::Store(hn::Sub(load_doubles(line + col), load_doubles(pilot + col)), kDoubles, to);
      };
      double* to = values + r * kStrip;
      Index col = 0;
      for (; col + kStrip <= cols; col += kStrip, to += kStripSize) {
        for (Index lane = 0; lane < kStrip; lane += kLanes) shift(col + lane, to + lane);
      }
      if (col < cols) shift(col, to);
      if (col + kLanes < cols) shift(col + kLanes, to + kLanes);
    }
  }

  /// Makes the block's rows of a column-major matrix contiguous, still in their own type.
  template <class T>
  void gather_lines(const MatrixView& x, const RowBlock& block) const {
    const T* const columns = static_cast<const T*>(x.data);
    T* const lines = lines_.as<T>();
    if (block.row[block.count - 1] - block.row[0] + 1 == block.count) {
      transpose(columns + block.row[0], x.leading, x.cols, block.count, lines, line_pitch_);
      return;
    }
    for (Index col = 0; col < x.cols; ++col) {
      for (Index r = 0; r < block.count; ++r) {
        lines[r * line_pitch_ + col] = columns[col * x.leading + block.row[r]];
      }
    }
  }

  template <class T>
  static void pack_column(const MatrixView& source, const RowBlock& block, const double* pilots,
                          Index pilot_pitch, double* to) {
    const T* const from = static_cast<const T*>(source.data);
    const Index stride = source.row_stride();
    for (Index r = 0; r < block.count; ++r) {
      to[r * kStrip] =
          to_double(from[block.row[r] * stride]) - pilots[block.class_index[r] * pilot_pitch];
    }
  }

  Index strips_;
  Workspace values_;
  Index line_pitch_;
  Workspace lines_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
