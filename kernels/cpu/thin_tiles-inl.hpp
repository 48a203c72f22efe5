// The register tiles for thin rows. Vectors run down the rows, so the products are dot products of
// columns. Vectors across a row would waste lanes along the diagonal and past the last column,
// which for 17 columns is a sixth of the work, and for 4 most of it. Compiled once for each Highway
// target.
#if defined(TALLFIT_CPU_THIN_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_THIN_TILES_INL
#undef TALLFIT_CPU_THIN_TILES_INL
#else
#define TALLFIT_CPU_THIN_TILES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// A tile's sums and operands fill the registers: 4 × 3 of them on AVX2, and 4 × 6 on AVX-512.
inline constexpr Index kSide = 4;
inline constexpr Index kMostTileCols = TALLFIT_AVX512 ? 6 : 3;
/// A step takes one vector of rows, and a block is a whole number of rounds.
inline constexpr Index kRoundSteps = 4;
inline constexpr Index kThinRoundRows = kRoundSteps * kLanes;

constexpr Index triangle_size(Index side) { return side * (side + 1) / 2; }

/// A loop's share of the next block, to prefetch. These loops are too short for a Lookahead, whose
/// branches would slow them.
struct Fetch {
  Index start = 0;  ///< In bytes, from the block's first value.
  Index step = 0;
};

/// A vector of sums for each product of a tile. Few keep several sets, to hide an FMA's latency.
template <Index kCount, Index kSets>
class DotSums {
 public:
  HWY_INLINE DotSums() {
#pragma GCC unroll 32
    for (auto& sets : sums_) zero(sets);
  }

  HWY_INLINE void add(Index k, Index step, Vector a, Vector b) {
    add_product(sums_[k][step % kSets], a, b);
  }

  HWY_INLINE void flush(double* to) const {
#pragma GCC unroll 32
    for (Index k = 0; k < kCount; ++k) add_to(to + k * kLanes, total_of(sums_[k]));
  }

 private:
  Vector sums_[std::max<Index>(kCount, 1)][kSets];
};

/// Columns of a panel, which holds for each vector of rows its columns one after another.
struct DotTile {
  const double* rows;
  const double* cols;
  Index pitch;  ///< From one vector of rows to the next.
  double* sums;
  /// For a tile that reads X in place.
  struct {
    const double* pilots;
    Index pitch;  ///< Between the columns.
  } x = {};
  Fetch fetch = {};
  std::array<Index, kLanes> fetch_lines = {};  ///< What each round fetches, in bytes from there.
};

/// For a single band of kSide + kRest columns that run down, with one pilot for all rows: all the
/// products outside its corner. To read and shift it again costs less than to store it. The tile's
/// `cols` are any target's column.
template <class T, Index kRest, bool kTargeted>
void add_dots_in_place(const DotTile& given, const std::byte* x, Index rounds) {
  constexpr Index kHeld = kRest + (kTargeted ? 1 : 0);
  const DotTile tile = given;
  const T* from = reinterpret_cast<const T*>(x);
  const double* target = tile.cols;
  const std::byte* ahead = x + tile.fetch.start;
  const auto shifted = [&](Index j) HWY_ATTR {
    return hn::Sub(load_doubles(from + j * tile.x.pitch), hn::Set(kDoubles, tile.x.pilots[j]));
  };
  DotSums<kSide * kHeld + triangle_size(kHeld) - (kTargeted ? 1 : 0), 1> sums;
  for (; rounds > 0; --rounds, ahead += tile.fetch.step) {
    for (const Index line : given.fetch_lines) __builtin_prefetch(ahead + line);
#pragma GCC unroll 1
    for (Index step = 0; step < kRoundSteps; ++step, from += kLanes, target += tile.pitch) {
      Vector held[kHeld];
#pragma GCC unroll 4
      for (Index j = 0; j < kHeld; ++j) {
        held[j] = j < kRest ? shifted(kSide + j) : hn::Load(kDoubles, target);
        for (Index i = 0; i < std::min(j + 1, kRest); ++i) {
          sums.add(kSide * kHeld + triangle_size(j) + i, 0, held[i], held[j]);
        }
      }
#pragma GCC unroll 4
      for (Index i = 0; i < kSide; ++i) {
        const Vector own = shifted(i);
        for (Index j = 0; j < kHeld; ++j) sums.add(j * kSide + i, 0, own, held[j]);
      }
    }
  }
  sums.flush(tile.sums);
}

/// Adds the products of kRows columns with kCols others, or if there are none with each other.
template <Index kRows, Index kCols>
void add_dots(const DotTile& given, const std::byte* x, Index rounds) {
  const DotTile tile = given;
  const double* a = tile.rows;
  const double* b = tile.cols;
  const std::byte* ahead = x + tile.fetch.start;
  constexpr Index kSums = kCols == 0 ? triangle_size(kRows) : kRows * kCols;
  DotSums<kSums, kSums >= 6 ? 1 : kSums >= 3 ? 2 : 4> sums;
  for (; rounds > 0; --rounds, ahead += tile.fetch.step) {
    for (const Index line : given.fetch_lines) __builtin_prefetch(ahead + line);
#pragma GCC unroll 4
    for (Index step = 0; step < kRoundSteps; ++step, a += tile.pitch, b += tile.pitch) {
      constexpr Index kHeld = kCols == 0 ? kRows : kCols;
      Vector held[kHeld];
      for (Index j = 0; j < kHeld; ++j) held[j] = hn::Load(kDoubles, b + j * kLanes);
#pragma GCC unroll 4
      for (Index i = 0; i < kRows; ++i) {
        const Vector own = kCols == 0 ? held[i % kHeld] : hn::Load(kDoubles, a + i * kLanes);
        for (Index j = kCols == 0 ? i : 0; j < kHeld; ++j) {
          sums.add((kCols == 0 ? triangle_size(j) : j * kRows) + i, step, own, held[j]);
        }
      }
    }
  }
  sums.flush(tile.sums);
}

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
