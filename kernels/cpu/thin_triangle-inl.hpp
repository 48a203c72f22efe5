// One thread's sums of z zᵀ for thin rows, as dot products of columns. Vectors across a row would
// waste lanes along the diagonal and past the last column, which for 17 columns is a sixth of the
// work, and for 4 most of it. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_THIN_TRIANGLE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_THIN_TRIANGLE_INL
#undef TALLFIT_CPU_THIN_TRIANGLE_INL
#else
#define TALLFIT_CPU_THIN_TRIANGLE_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/thin_panel-inl.hpp"
#include "kernels/cpu/triangles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

class ThinTriangle final : public Triangle {
 public:
  /// For blocks that are not listed, of few classes. Past 32 columns the panel outgrows L1, and on
  /// Zen 3 WideTriangle is as quick.
  static bool suits(const Rows& rows, Index classes) {
    return rows.width() <= 32 && (classes == 1 || rows.y.cols == 0);
  }

  explicit ThinTriangle(Index width)
      : width_(width), panel_(width), sums_(width * (width + 1) / 2 * kLanes) {
    static constexpr Kernel kCorners[] = {&add_tile<1, 0>, &add_tile<2, 0>, &add_tile<3, 0>,
                                          &add_tile<4, 0>};
    static constexpr Kernel kOblongs[] = {&add_tile<kSide, 1>, &add_tile<kSide, 2>,
                                          &add_tile<kSide, 3>};
    for (Index top = 0; top < width; top += kSide) {
      const Index rows = std::min(kSide, width - top);
      tiles_.push_back({kCorners[rows - 1], top, rows, top, 0});
      for (Index left = top + rows, cols = 0; left < width; left += cols) {
        cols = width - left == 4 ? 2 : std::min<Index>(3, width - left);
        tiles_.push_back({kOblongs[cols - 1], top, rows, left, cols});
      }
    }
  }

  Index ticks() const override {
    return (ceil_div(width_, kLanes) + std::ssize(tiles_)) * kBlockRows / (kRoundSteps * kLanes);
  }

  void clear() override { sums_.clear(); }

  void add(const Rows& rows, const RowBlock& block, Lookahead& ahead) override {
    panel_.pack(rows.x, 0, block, ahead);
    if (rows.y.cols > 0) panel_.pack(rows.y, rows.x.cols, block, ahead);
    double* sums = sums_.data();
    const Index steps = ceil_div(block.count, kLanes);
    for (const DotTile& tile : tiles_) {
      sums = tile.add(panel_.column(tile.top), panel_.column(tile.left), panel_.pitch(), steps,
                      sums, ahead);
    }
  }

  void fold_into(double* products) override {
    const double* lanes = sums_.data();
    for (const DotTile& tile : tiles_) {
      for (Index j = 0; j < (tile.cols == 0 ? tile.rows : tile.cols); ++j) {
        for (Index i = 0; i < (tile.cols == 0 ? j + 1 : tile.rows); ++i, lanes += kLanes) {
          products[(tile.top + i) * width_ + tile.left + j] += std::reduce(lanes, lanes + kLanes);
        }
      }
    }
  }

 private:
  /// A tile of 4 × 3 sums and its operands fill the 16 registers of AVX2.
  static constexpr Index kSide = 4;

  using Kernel = double* (*)(const double*, const double*, Index, Index, double*, Lookahead&);

  struct DotTile {
    Kernel add;
    Index top;
    Index rows;
    Index left;
    Index cols;  ///< 0 for a triangle on the diagonal.
  };

  /// Adds the products of kRows columns with kCols others, or if there are none with each other, to
  /// a vector each. Returns where the next tile's vectors are.
  template <Index kRows, Index kCols>
  static double* add_tile(const double* a, const double* b, Index pitch, Index steps, double* to,
                          Lookahead& ahead) {
    constexpr Index kSums = kCols == 0 ? kRows * (kRows + 1) / 2 : kRows * kCols;
    constexpr Index kSets = kSums >= 6 ? 1 : kSums >= 3 ? 2 : 4;  // To hide an FMA's latency.
    Vector sums[kSums][kSets];
#pragma GCC unroll 12
    for (auto& sets : sums) zero(sets);
    take_steps(steps, ahead, [&](Index u) HWY_ATTR __attribute__((always_inline)) {
      constexpr Index kHeld = kCols == 0 ? kRows : kCols;
      Vector held[kHeld];
      for (Index j = 0; j < kHeld; ++j) held[j] = hn::Load(kDoubles, b + j * kLanes);
#pragma GCC unroll 4
      for (Index i = 0; i < kRows; ++i) {
        const Vector own = kCols == 0 ? held[i % kHeld] : hn::Load(kDoubles, a + i * kLanes);
        for (Index j = kCols == 0 ? i : 0; j < kHeld; ++j) {
          Vector& sum = sums[(kCols == 0 ? j * (j + 1) / 2 : j * kRows) + i][u % kSets];
          add_product(sum, own, held[j]);
        }
      }
      a += pitch;
      b += pitch;
    });
#pragma GCC unroll 12
    for (Index k = 0; k < kSums; ++k) add_to(to + k * kLanes, total_of(sums[k]));
    return to + kSums * kLanes;
  }

  Index width_;
  ThinPanel panel_;
  Workspace sums_;
  std::vector<DotTile> tiles_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
