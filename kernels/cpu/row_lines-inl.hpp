// A block of rows, each as a contiguous line in its own element type, whatever the matrix's layout.
// Compiled once for each Highway target.
#if defined(TALLFIT_CPU_ROW_LINES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_ROW_LINES_INL
#undef TALLFIT_CPU_ROW_LINES_INL
#else
#define TALLFIT_CPU_ROW_LINES_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <numeric>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cpu/vectors-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// Deep enough to hide the update of a register tile's sums, and shallow enough that two strips of
/// a panel stay in L1.
inline constexpr Index kBlockRows = 128;

/// The rows of positive weight that make up one block.
struct RowSelection {
  Index count = 0;
  Index first = 0;
  bool listed = false;   ///< Whether `offset` and `weight` are set. If not, the rows weigh 1.
  bool gapless = false;  ///< Whether the rows are consecutive, as they are unless listed.
  std::array<Index, kBlockRows> offset;  ///< Of each row, from `first`.
  std::array<double, kBlockRows> weight;

  double total_weight() const { return std::reduce(weight.data(), weight.data() + count); }
};

inline constexpr auto kNoGaps = [] {
  std::array<Index, kBlockRows> offsets{};
  std::iota(offsets.begin(), offsets.end(), 0);
  return offsets;
}();

/// Where a block's rows lie.
template <class T>
struct RowSource {
  const T* first;
  Index pitch;
  const Index* offsets;

  const T* row(Index r) const { return first + offsets[r] * pitch; }
};

class RowLines {
 public:
  explicit RowLines(const MatrixView& x)
      : pitch_(round_up(x.cols, 16) + 8),
        lines_(x.layout == Layout::column_major ? kBlockRows * pitch_ : 0) {}

  /// For a row-major matrix, or a single column.
  template <class T>
  static RowSource<T> in_place(const MatrixView& view, const RowSelection& block) {
    return {reinterpret_cast<const T*>(view.at(block.first, 0)), view.row_stride(),
            block.gapless ? kNoGaps.data() : block.offset.data()};
  }

  template <class T>
  RowSource<T> row_major(const MatrixView& x, const RowSelection& block) const {
    const RowSource<T> source = in_place<T>(x, block);
    if (x.layout == Layout::row_major) return source;
    T* const lines = lines_.as<T>();
    if (block.gapless) {
      transpose(source.first, x.leading, x.cols, block.count, lines, pitch_);
    } else {
      for (Index col = 0; col < x.cols; ++col) {
        for (Index r = 0; r < block.count; ++r) {
          lines[r * pitch_ + col] = source.row(r)[col * x.leading];
        }
      }
    }
    return {lines, pitch_, kNoGaps.data()};
  }

 private:
  Index pitch_;
  Workspace lines_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
