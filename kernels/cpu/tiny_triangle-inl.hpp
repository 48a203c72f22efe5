// One thread's sums of z zᵀ for rows of mixed classes, when the whole triangle fits in registers.
// Each row must be a vector to meet its class's pilot and sums, and is then multiplied by its own
// rotations, so there is no panel to turn and store. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_TINY_TRIANGLE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_TINY_TRIANGLE_INL
#undef TALLFIT_CPU_TINY_TRIANGLE_INL
#else
#define TALLFIT_CPU_TINY_TRIANGLE_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/cpu/thin_triangle-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

class TinyTriangle final : public Triangle {
 public:
  /// For rows that suit ThinTriangle too. Beside two vectors' sums there are no registers to turn
  /// columns in.
  static bool suits(const Rows& rows, Index classes) {
    return classes > 1 && rows.width() <= std::min<Index>((runs_down(rows.x) ? 1 : 2) * kLanes, 8);
  }

  explicit TinyTriangle(Index width)
      : width_(width), sums_(sum_count(2) * kLanes), others_(width) {}

  Index ticks() const override { return kBlockRows / (kRoundSteps * kLanes); }

  void clear() override {
    sums_.clear();
    others_.clear();
  }

  void add(const Rows& rows, const RowBlock& block, Lookahead& ahead) override {
    const MatrixView& x = rows.x;
    if (block.uniform || rows_in_squares(x, block.first, block.count) < block.count) {
      return others_.add(rows, block, ahead);
    }
    visit_float_type(x.type, [&]<class T>(T) HWY_ATTR {
      const T* const from = reinterpret_cast<const T*>(x.at(block.first, 0));
      if (runs_down(x)) return add_rows<1, true>(from, x.col_stride(), block, ahead);
      if (width_ <= kLanes) return add_rows<1, false>(from, x.row_stride(), block, ahead);
      add_rows<2, false>(from, x.row_stride(), block, ahead);
    });
  }

  void fold_into(double* products) override {
    others_.fold_into(products);
    const auto add = [&](Index i, Index j, double sum) {
      if (std::max(i, j) < width_) products[std::min(i, j) * width_ + std::max(i, j)] += sum;
    };
    const double* sums = sums_.data();
    for (const Index left : {Index{0}, kLanes}) {
      for (Index turn = 0; turn < kOwnTurns; ++turn, sums += kLanes) {
        // A half turn meets each pair twice.
        for (Index i = 0; i < (2 * turn == kLanes ? turn : kLanes); ++i) {
          add(left + i, left + (i + turn) % kLanes, sums[i]);
        }
      }
    }
    for (Index turn = 0; turn < kLanes; ++turn, sums += kLanes) {
      for (Index i = 0; i < kLanes; ++i) add(kLanes + i, (i + turn) % kLanes, sums[i]);
    }
  }

 private:
  /// Rotations that pair every lane of a vector with every other.
  static constexpr Index kOwnTurns = kLanes / 2 + 1;

  /// Each vector's products with itself, and then the second's with the first.
  static constexpr Index sum_count(Index vectors) {
    return vectors * kOwnTurns + (vectors - 1) * kLanes;
  }

  template <std::size_t kVectors>
  static HWY_INLINE void add_products(const Vector (&z)[kVectors], Vector* sums) {
#pragma GCC unroll 2
    for (std::size_t v = 0; v < kVectors; ++v) {
      Square turned;
      rotate(z[v], turned);
#pragma GCC unroll 8
      for (Index turn = 0; turn < kLanes; ++turn) {
        if (turn < kOwnTurns) {
          Vector& own = sums[v * kOwnTurns + turn];
          add_product(own, z[v], turned[turn]);
        }
        if (v + 1 < kVectors) {
          Vector& across = sums[2 * kOwnTurns + turn];
          add_product(across, z[kVectors - 1], turned[turn]);
        }
      }
    }
  }

  /// The lanes past the last column hold other values, whose sums are never read.
  template <Index kVectors, bool kRunsDown, class T>
  HWY_NOINLINE void add_rows(const T* from, Index pitch, const RowBlock& block,
                             Lookahead& ahead) const {
    constexpr Index kSums = sum_count(kVectors);
    constexpr Index kSets = kVectors == 1 ? 2 : 1;  // To hide an FMA's latency.
    const double* const pilots = block.pilots;
    double* const class_sums = block.sums;
    const Index* next_starts = block.class_start.data();
    Index columns[kLanes];
    for (Index j = 0; j < kLanes; ++j) columns[j] = std::min(j, width_ - 1) * pitch;
    Vector sums[kSets][kSums];
#pragma GCC unroll 2
    for (auto& set : sums) zero(set);

    take_steps(block.count / kLanes, ahead, [&](Index) HWY_ATTR __attribute__((always_inline)) {
      Index starts[kLanes];  // Loaded before any store, as in ThinPanel.
      for (Index& start : starts) start = *next_starts++;
      Square turned;
      if constexpr (kRunsDown) {
        for (Index j = 0; j < kLanes; ++j) turned[j] = load_doubles(from + columns[j]);
        transpose(turned);
      }
#pragma GCC unroll 8
      for (Index r = 0; r < kLanes; ++r, from += kRunsDown ? 1 : pitch) {
        Vector z[kVectors];
        for (Index v = 0; v < kVectors; ++v) {
          const Index place = starts[r] + v * kLanes;
          z[v] = hn::Sub(kRunsDown ? turned[r] : load_doubles(from + v * kLanes),
                         load_doubles(pilots + place));
          add_to(class_sums + place, z[v]);
        }
        add_products(z, sums[r % kSets]);
      }
    });
    double* const to = sums_.data();
#pragma GCC unroll 20
    for (Index k = 0; k < kSets * kSums; ++k) {
      add_to(to + k / kSets * kLanes, sums[k % kSets][k / kSets]);
    }
  }

  Index width_;
  Workspace sums_;
  ThinTriangle others_;  // Takes the blocks of one class, and the last rows.
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
