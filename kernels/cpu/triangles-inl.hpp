// One thread's sums of z zᵀ over blocks of rows: the interface, and the float64 form.
// Compiled once for each Highway target.
#if defined(TALLFIT_CPU_TRIANGLES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_TRIANGLES_INL
#undef TALLFIT_CPU_TRIANGLES_INL
#else
#define TALLFIT_CPU_TRIANGLES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/cpu/row_panel-inl.hpp"
#include "kernels/cpu/strips-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// One thread's products, and the panel that they are taken from.
class Triangle {
 public:
  Triangle() = default;
  Triangle(const Triangle&) = delete;
  Triangle& operator=(const Triangle&) = delete;
  virtual ~Triangle() = default;

  /// About how often add() ticks its lookahead for a whole block.
  virtual Index ticks() const = 0;
  virtual void clear() = 0;
  /// Adds to the block's sums too.
  virtual void add(const Rows& rows, const RowBlock& block, Lookahead& ahead) = 0;
  /// Call after the last block.
  virtual void finish() {}
  /// Adds to the upper triangle of a d × d matrix, but only the strips that `folder` would own.
  virtual void fold_into(double* products, Share folder) const = 0;
};

/// For a pass that wants only the classes' sums. It has no product to prefetch behind, so it reads
/// rows in order.
class NoTriangle final : public Triangle {
 public:
  NoTriangle(const Rows& rows, bool listed) : panel_(rows, listed, kStrip) {}

  Index ticks() const override { return 0; }
  void clear() override {}
  void fold_into(double* /*products*/, Share /*folder*/) const override {}

  void add(const Rows& rows, const RowBlock& block, Lookahead& /*ahead*/) override {
    Index col = runs_down(rows.x) ? 0 : rows.x.cols - rows.x.cols % kLanes;
    visit_float_type(rows.x.type, [&]<class T>(T) HWY_ATTR {
      if (col > 0) sum_rows(RowLines::in_place<T>(rows.x, block), col, block);
    });
    for (; col < rows.width(); col += kStrip) {
      panel_.pack(rows, col, std::min(kStrip, rows.width() - col), block);
    }
  }

 private:
  static constexpr Index kAheadBytes = 2048;

  template <class T>
  static HWY_NOINLINE void sum_rows(const RowSource<T> x, Index cols, const RowBlock& block) {
    for (Index r = 0; r < block.count; ++r) {
      const T* const row = x.row(r);
      const double* const pilot = block.pilots + block.class_start[block.uniform ? 0 : r];
      double* const sums = block.sums + block.sums_start[block.uniform ? 0 : r];
      const Vector weight = hn::Set(kDoubles, block.listed ? block.weight[r] : 1.0);
#pragma GCC unroll 4
      for (Index j = 0; j < cols; j += kLanes) {
        __builtin_prefetch(row + j + kAheadBytes / sizeof(T));
        const Vector z = hn::Sub(load_doubles(row + j), load_doubles(pilot + j));
        hn::StoreU(hn::MulAdd(z, weight, load_doubles(sums + j)), kDoubles, sums + j);
      }
    }
  }

  RowPanel panel_;
};

class WideTriangle final : public Triangle {
 public:
  WideTriangle(const Rows& rows, bool listed, Share share)
      : strips_(rows.width(), share), panel_(rows, listed, rows.width()), sums_(strips_.size()) {}

  Index ticks() const override { return strips_.ticks(); }

  void clear() override {
    panel_.clear();
    sums_.clear();
  }

  void add(const Rows& rows, const RowBlock& block, Lookahead& ahead) override {
    panel_.pack(rows, 0, rows.width(), block);
    strips_.add_products(panel_.weighted(), panel_.plain(), block.count, sums_.data(), ahead);
  }

  void fold_into(double* products, Share folder) const override {
    strips_.fold_into(products, strips_.cols(), sums_.data(), folder);
  }

 private:
  Strips<double> strips_;
  RowPanel panel_;
  Workspace sums_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
