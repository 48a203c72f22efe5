// The affine pass's tiles for short row-major rows, which cost less to turn than their sums do to
// add up. Once turned, they are ColumnTiles' work, in one chunk. Compiled once for each Highway
// target.
#if defined(TALLFIT_CPU_SCORE_TURNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_SCORE_TURNS_INL
#undef TALLFIT_CPU_SCORE_TURNS_INL
#else
#define TALLFIT_CPU_SCORE_TURNS_INL
#endif

#include <hwy/highway.h>

#include "kernels/cpu/for_count.hpp"
#include "kernels/cpu/score_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

class TurningTiles {
 public:
  /// Returns null if RowTiles are as quick. Most rows of float64 wait for memory either way, unless
  /// the scores are wanted `by_output`, which would need a turn of them.
  static ScoreKernel kernel_for(const MatrixView& x, Index outputs, bool by_output) {
    if (kLanes == 1 || runs_down(x) || outputs > kMostOutputs) return nullptr;
    return for_count<kMostOutputs>(outputs, [&]<Index kOutputs>() -> ScoreKernel {
#if TALLFIT_AVX512
      if (ShortRows::suit(x)) {
        if (x.type == DType::float32) return &score<kOutputs, TwoRowsALoad<float>>;
        if (x.type == DType::float64) return &score<kOutputs, TwoRowsALoad<double>>;
      }
#endif
      if (x.leading > kMostPitch) return nullptr;
      if (by_output && x.cols <= kMostCols) {
        if (x.type == DType::float64) return &score<kOutputs, SquareBySquare<double>>;
        if (x.type == DType::float32) return &score<kOutputs, SquareBySquare<float>>;
      }
      const Index most_cols =
          kOutputs == 1 ? std::min<Index>(kMostColsForRows, 8) : kMostColsForRows;
      const bool gains = x.type == DType::float32 && x.cols <= most_cols;
      return gains ? &score<kOutputs, SquareBySquare<float>> : nullptr;
    });
  }

 private:
  static constexpr Index kMostOutputs = TALLFIT_AVX512 ? 12 : 8;
  static constexpr Index kMostColsForRows = TALLFIT_AVX512 ? 12 : 6;
  static constexpr Index kMostCols = TALLFIT_AVX512 ? 16 : 6;
  static constexpr Index kMostPitch = TALLFIT_AVX512 ? 16 : 8;

  /// Each reader calls `take(j, z)` with the centred columns of kLanes rows.
  template <class T>
  struct SquareBySquare {
    using Value = T;

    template <class Take>
    static HWY_INLINE void read(const T* x, const T* ahead, const ScoreTile& tile, Take take) {
#pragma GCC unroll 8
      for (Index left = 0; left < kMostCols; left += kLanes) {
        if (left >= tile.cols) break;
        if (left % 8 == 0) prefetch(ahead + left * kLanes, 8 * kLanes * sizeof(T));
        Square z;
        load_square(x + left, tile.pitch, z);
        for (Vector& row : z) row = hn::Sub(row, hn::Load(kDoubles, tile.centre + left));
        transpose(z);
#pragma GCC unroll 8
        for (Index j = 0; j < std::min(kLanes, kMostCols - left); ++j) {
          if (left + j >= tile.cols) break;
          take(left + j, z[j]);
        }
      }
    }
  };

#if TALLFIT_AVX512
  template <class T>
  struct TwoRowsALoad {
    using Value = T;

    template <class Take>
    static HWY_INLINE void read(const T* x, const T* ahead, const ScoreTile& tile, Take take) {
      prefetch(ahead, kLanes * ShortRows::kMostPitch * sizeof(T));
      Square z;
      ShortRows(tile.pitch).load_turned(x, z);
#pragma GCC unroll 4
      for (Index j = 0; j < ShortRows::kMostPitch; ++j) {
        if (j >= tile.cols) break;
        take(j, hn::Sub(z[j], hn::Set(kDoubles, tile.centre[j])));
      }
    }
  };
#endif

  template <Index kOutputs, class Reader>
  static HWY_NOINLINE void score(const ScoreTile& given) {
    using T = typename Reader::Value;
    const ScoreTile tile = given;
    const T* x = static_cast<const T*>(tile.x);
    const Index lead = static_cast<const T*>(tile.ahead.first) - x;
    double* to = tile.scores;
    for (Index top = 0; top < tile.rows; top += kLanes) {
      Vector sums[kOutputs];
#pragma GCC unroll 12
      for (Index k = 0; k < kOutputs; ++k) {
        sums[k] = ColumnTiles::load_pair<kOutputs>(tile.bias, k - k % kPair);
      }
      Reader::read(x, x + lead, tile,
                   [&](Index j, Vector z) HWY_ATTR __attribute__((always_inline)) {
                     ColumnTiles::add_column(z, tile.coef + j * kOutputs, sums);
                   });
      ColumnTiles::store(sums, to, tile);
      x += kLanes * tile.pitch;
      to += kLanes * tile.scores_pitch;
    }
  }
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
