// One thread's sums of z zᵀ from float32 products. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_NARROW_TRIANGLE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_NARROW_TRIANGLE_INL
#undef TALLFIT_CPU_NARROW_TRIANGLE_INL
#else
#define TALLFIT_CPU_NARROW_TRIANGLE_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "kernels/cpu/triangles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// Columns are scaled before they are narrowed, so no unit is too large or small for float32. A
/// scale is a power of 2, and is kept for as long as it serves, so that some blocks' sums can be
/// added up in float32 before they are widened. The diagonal stays float64.
class NarrowTriangle final : public Triangle {
 public:
  NarrowTriangle(const Rows& rows, bool listed, Share share)
      : width_(rows.width()),
        strips_(width_, share),
        panel_(rows, listed, kStrip),
        floats_(StripPanel<float>::size_for(width_) / 2),
        scales_(round_up(width_, kStripOf<float>)),
        units_(round_up(width_, kStripOf<float>)),
        squares_(round_up(width_, kStripOf<float>)),
        recent_sums_(ceil_div(strips_.size(), 2)),
        sums_(strips_.size()) {}

  Index ticks() const override { return strips_.ticks(); }

  void clear() override {
    panel_.clear();
    for (const Workspace* memory : {&floats_, &squares_, &recent_sums_, &sums_}) memory->clear();
    scales_.fill(1);
    units_.fill(1);
  }

  void add(const Rows& rows, const RowBlock& block, Lookahead& ahead) override {
    narrow(rows, block);
    strips_.add_products(floats(), floats(), block.count, recent_sums_.as<float>(), ahead);
    if (++recent_blocks_ == kRecentBlocks) fold_recent();
  }

  void finish() override {
    fold_recent();
    strips_.for_each_line([&](Index i, Index left, Index place) {
      if (i - left < kStripOf<float>) sums_.data()[place + i - left] = squares_.data()[i];
    });
  }

  void fold_into(double* products, Share folder) const override {
    strips_.fold_into(products, strips_.cols(), sums_.data(), folder);
  }

 private:
  static constexpr Index kRecentBlocks = 16;
  /// A scaled column's sum of squares is within this factor of 1. Then the recent sums cannot
  /// overflow, and a product that underflows is far below their rounding.
  static constexpr double kMostSquares = 0x1p60;

  StripPanel<float> floats() const { return {floats_.as<float>()}; }

  /// A strip at a time, so that its doubles never leave L1.
  void narrow(const Rows& rows, const RowBlock& block) {
    std::array<double, kBlockRows> roots;
    for (Index r = 0; block.listed && r < block.count; ++r) roots[r] = std::sqrt(block.weight[r]);
    const auto narrow_one =
        block.listed ? &NarrowTriangle::narrow_strip<true> : &NarrowTriangle::narrow_strip<false>;
    for (Index left = 0; left < width_; left += kStrip) {
      const Index cols = std::min(kStrip, width_ - left);
      panel_.pack(rows, left, cols, block);
      HWY_ALIGN double squares[kStrip];
      (this->*narrow_one)(left, roots.data(), block.count, squares);
      bool rescaled = false;
      for (Index j = 0; j < cols; ++j) {
        squares_.data()[left + j] += squares[j];
        rescaled |= rescale(left + j, squares[j]);
      }
      if (rescaled) (this->*narrow_one)(left, roots.data(), block.count, squares);
    }
  }

  /// Also gives the columns' sums of squares, before scaling.
  template <bool kWeighted>
  HWY_NOINLINE void narrow_strip(Index left, const double* roots, Index count,
                                 double* squares) const {
    constexpr hn::Rebind<float, Doubles> kHalves;
    const double* const from = panel_.plain().column(0);
    float* const to = floats().column(left);
    Vector scales[kTileVectors];
    Vector sums[kTileVectors];
    zero(sums);
    for (Index v = 0; v < kTileVectors; ++v) {
      scales[v] = load_doubles(scales_.data() + left + v * kLanes);
    }
    for (Index r = 0; r < count; ++r) {
      for (Index v = 0; v < kTileVectors; ++v) {
        Vector value = hn::Load(kDoubles, from + r * kStrip + v * kLanes);
        if constexpr (kWeighted) value = hn::Mul(value, hn::Set(kDoubles, roots[r]));
        sums[v] = hn::MulAdd(value, value, sums[v]);
        hn::StoreU(hn::DemoteTo(kHalves, hn::Mul(value, scales[v])), kHalves,
                   to + r * kStripOf<float> + v * kLanes);
      }
    }
    for (Index v = 0; v < kTileVectors; ++v) hn::Store(sums[v], kDoubles, squares + v * kLanes);
  }

  /// Returns whether the column needed a new scale. One that is not finite spoils the diagonal,
  /// where the caller finds it.
  bool rescale(Index col, double squares) {
    double& scale = scales_.data()[col];
    const double scaled = squares * scale * scale;
    if (scaled > 1 / kMostSquares && scaled < kMostSquares) return false;
    if (squares == 0 || !std::isfinite(squares)) return false;
    fold_recent();
    const int exponent = std::ilogb(squares) / 2;
    scale = std::ldexp(1.0, -exponent);
    units_.data()[col] = std::ldexp(1.0, exponent);
    return true;
  }

  HWY_NOINLINE void fold_recent() {
    if (std::exchange(recent_blocks_, 0) == 0) return;
    const double* const units = units_.data();
    const float* const recent = recent_sums_.as<float>();
    double* const sums = sums_.data();
    strips_.for_each_line([&](Index i, Index left, Index place) HWY_ATTR {
      const Vector own = hn::Set(kDoubles, units[i]);
      for (Index j = 0; j < kStripOf<float>; j += kLanes) {
        const Vector scaled = hn::Mul(load_doubles(recent + place + j), own);
        add_to(sums + place + j, hn::Mul(scaled, load_doubles(units + left + j)));
      }
    });
    recent_sums_.clear();
  }

  Index width_;
  Strips<float> strips_;
  RowPanel panel_;
  Workspace floats_;
  Workspace scales_;
  Workspace units_;  // The scales' reciprocals.
  Workspace squares_;
  Workspace recent_sums_;  // Scaled floats.
  Workspace sums_;
  Index recent_blocks_ = 0;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
