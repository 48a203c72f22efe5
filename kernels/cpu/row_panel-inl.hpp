// A block of rows of [X Y], shifted by their pilots and widened to float64, laid out for the
// register tile. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_ROW_PANEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_ROW_PANEL_INL
#undef TALLFIT_CPU_ROW_PANEL_INL
#else
#define TALLFIT_CPU_ROW_PANEL_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/common/arithmetic.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/cpu/block_classes-inl.hpp"
#include "kernels/cpu/row_lines-inl.hpp"
#include "kernels/cpu/squares-inl.hpp"
#include "kernels/cpu/strips-inl.hpp"
#include "kernels/cpu/vectors-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// A listed block also gets a second panel, with each row multiplied by its weight.
class RowPanel {
 public:
  /// With room for `cols` columns.
  RowPanel(const Rows& rows, bool listed, Index cols)
      : weighted_offset_(listed ? StripPanel<double>::size_for(cols) : 0),
        values_(StripPanel<double>::size_for(cols) + weighted_offset_),
        lines_(rows.x.col_range(0, std::min(cols, rows.x.cols))) {}

  StripPanel<double> plain() const { return {values_.data()}; }
  StripPanel<double> weighted() const { return {values_.data() + weighted_offset_}; }

  /// Call once before pack(), which never writes the padding past the last column.
  void clear() const { values_.clear(); }

  /// Takes `cols` columns of [X Y], from `first` on.
  void pack(const Rows& rows, Index first, Index cols, const RowBlock& block) const {
    const Index vector_cols = std::clamp<Index>(rows.x.cols - first, 0, cols) / kLanes * kLanes;
    visit_block(block, [&]<bool kListed, bool kUniform>() HWY_ATTR {
      if (vector_cols > 0) {
        pack_as<kListed, kUniform>(rows.x.col_range(first, vector_cols), first, block);
      }
      for (Index col = vector_cols; col < cols; ++col) {
        const Index own = first + col;
        const MatrixView view =
            own < rows.x.cols ? rows.x.col_range(own, 1) : rows.y.col_range(own - rows.x.cols, 1);
        visit_type(view.type, [&]<class T>(T) HWY_ATTR {
          pack_column<kListed, kUniform>(RowLines::in_place<T>(view, block), first, col, block);
        });
      }
    });
  }

 private:
  template <class Body>
  static void visit_block(const RowBlock& block, Body body) {
    if (block.listed && block.uniform) return body.template operator()<true, true>();
    if (block.listed) return body.template operator()<true, false>();
    if (block.uniform) return body.template operator()<false, true>();
    body.template operator()<false, false>();
  }

  template <bool kListed, bool kUniform>
  void pack_as(const MatrixView& x, Index first, const RowBlock& block) const {
    visit_float_type(x.type, [&]<class T>(T) HWY_ATTR {
      Index col = 0;
      if (!kListed && runs_down(x) && block.count % kLanes == 0) {
        for (; col < x.cols; col += kLanes) pack_squares<kUniform, T>(x, first, col, block);
        return;
      }
      const RowSource<T> lines = lines_.row_major<T>(x, block);
      for (; col + kStrip <= x.cols; col += kStrip) {
        pack_vectors<kTileVectors, kListed, kUniform>(lines, first, col, block);
      }
      for (; col < x.cols; col += kLanes) {
        pack_vectors<1, kListed, kUniform>(lines, first, col, block);
      }
    });
  }

  /// With one class, the pilot and the sums stay in registers all the way down the block.
  template <Index kVectors, bool kListed, bool kUniform, class T>
  HWY_NOINLINE void pack_vectors(const RowSource<T> source, Index first, Index col,
                                 const RowBlock& block) const {
    const double* const pilots = block.pilots + first + col;
    double* const sums = block.sums + first + col;
    const Index* const sums_start = block.sums_start;
    Vector pilot[kVectors];
    Vector sum[kVectors];
    for (Index v = 0; v < kVectors; ++v) {
      pilot[v] = load_doubles(pilots + block.class_start[0] + v * kLanes);
    }
    zero(sum);

    double* to[kVectors];
    for (Index v = 0; v < kVectors; ++v) to[v] = plain().column(col + v * kLanes);
    const Index weighted_offset = weighted_offset_;
    const Index count = block.count;
#pragma GCC unroll 2
    for (Index r = 0; r < count; ++r) {
      const T* const from = source.first + (kListed ? source.offsets[r] : r) * source.pitch + col;
      const double* const own_pilot = pilots + block.class_start[kUniform ? 0 : r];
      double* own_sums = sums + sums_start[kUniform ? 0 : r];
      // Otherwise GCC adds up the parts of this address again for every vector.
      if constexpr (!kUniform) asm("" : "+r"(own_sums));
      const Vector weight = hn::Set(kDoubles, kListed ? block.weight[r] : 1.0);
      for (Index v = 0; v < kVectors; ++v) {
        const Index lane = v * kLanes;
        if constexpr (!kUniform) pilot[v] = load_doubles(own_pilot + lane);
        Vector z = hn::Sub(load_doubles(from + lane), pilot[v]);
        hn::Store(z, kDoubles, to[v] + r * kStrip);
        if constexpr (kListed) {
          z = hn::Mul(z, weight);
          hn::Store(z, kDoubles, to[v] + r * kStrip + weighted_offset);
        }
        if constexpr (kUniform) {
          sum[v] = hn::Add(sum[v], z);
        } else {
          add_to(own_sums + lane, z);
        }
      }
    }
    for (Index v = 0; kUniform && v < kVectors; ++v) {
      add_to(sums + sums_start[0] + v * kLanes, sum[v]);
    }
  }

  /// Turns columns that run down in registers, which saves a copy.
  template <bool kUniform, class T>
  HWY_NOINLINE void pack_squares(const MatrixView& x, Index first, Index col,
                                 const RowBlock& block) const {
    const T* const from = reinterpret_cast<const T*>(x.at(block.first, col));
    const Index pitch = x.col_stride();
    const double* const pilots = block.pilots + first + col;
    double* const sums = block.sums + first + col;
    double* const to = plain().column(col);
    const Index* const sums_start = block.sums_start;
    const Vector first_pilot = load_doubles(pilots + block.class_start[0]);
    Square totals;
    zero(totals);
    for (Index top = 0, count = block.count; top < count; top += kLanes) {
      Square z;
      double* own_sums[kLanes];
      load_square(from + top, pitch, z);
      transpose(z);
      for (Index r = 0; r < kLanes; ++r) {
        z[r] = hn::Sub(z[r],
                       kUniform ? first_pilot : load_doubles(pilots + block.class_start[top + r]));
        own_sums[r] = sums + sums_start[kUniform ? 0 : top + r];
      }
      for (Index r = 0; r < kLanes; ++r) {
        hn::Store(z[r], kDoubles, to + (top + r) * kStrip);
        if constexpr (kUniform) {
          totals[r] = hn::Add(totals[r], z[r]);
        } else {
          add_to(own_sums[r], z[r]);
        }
      }
    }
    if constexpr (kUniform) add_to(sums + sums_start[0], total_of(totals));
  }

  template <bool kListed, bool kUniform, class T>
  HWY_NOINLINE void pack_column(const RowSource<T> source, Index first, Index col,
                                const RowBlock& block) const {
    double* const to = plain().column(col);
    const double* const pilots = block.pilots + first + col;
    double* const sums = block.sums + first + col;
    const double first_pilot = pilots[block.class_start[0]];
    double sum = 0;
#pragma GCC unroll 4
    for (Index r = 0; r < block.count; ++r) {
      const T value = source.first[(kListed ? source.offsets[r] : r) * source.pitch];
      double z = to_double(value) - (kUniform ? first_pilot : pilots[block.class_start[r]]);
      to[r * kStrip] = z;
      if constexpr (kListed) to[r * kStrip + weighted_offset_] = z *= block.weight[r];
      (kUniform ? sum : sums[block.sums_start[r]]) += z;
    }
    sums[block.sums_start[0]] += sum;
  }

  Index weighted_offset_;
  Workspace values_;
  RowLines lines_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
