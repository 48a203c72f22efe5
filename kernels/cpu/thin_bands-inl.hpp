// The loops that bring thin rows into a panel, a band of up to kLanes columns at a time. A band is
// widened, shifted by its pilots and turned in registers, and multiplied with itself while it is
// there. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_THIN_BANDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_THIN_BANDS_INL
#undef TALLFIT_CPU_THIN_BANDS_INL
#else
#define TALLFIT_CPU_THIN_BANDS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "kernels/cpu/band_readers-inl.hpp"
#include "kernels/cpu/for_count.hpp"
#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/thin_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// So many of a band's first columns are multiplied with each other.
constexpr Index corner_of(Index cols) { return kLanes < kSide ? 0 : std::min(cols, kSide); }

template <class Reader, class T, BandForm kForm>
void add_band(const Band& given, const std::byte* values, const RowClasses& classes, Index rounds) {
  constexpr Index kCorner = corner_of(kForm.cols);
  constexpr Index kSets = Reader::kSets;
  const Band band = given;
  Square spare;
  Reader reader(band, classes, rounds * kThinRoundRows, spare);
  const T* from = reinterpret_cast<const T*>(values);
  const std::byte* ahead = values + band.fetch.start;
  double* to = band.panel;
  DotSums<triangle_size(kCorner) + (kForm.borrows ? kCorner : 0), kSets> sums;
#pragma GCC unroll 1
  for (Index left = rounds * kRoundSteps / kSets; left > 0; --left) {
#pragma GCC unroll 4
    for (Index step = 0; step < kSets; ++step) {
      if constexpr (kForm.runs_down()) {
        for (Index j = 0; j < kForm.cols; ++j) {
          __builtin_prefetch(ahead + j * band.pitch * sizeof(T));
        }
      } else {
        constexpr Index kRowLength = kForm.layout == BandLayout::across ? kLanes : kLanes / 2;
        prefetch(ahead, kLanes * kRowLength * sizeof(T));
      }
      Square z;
      reader.read(from, step, z, [&](Index j) HWY_ATTR __attribute__((always_inline)) {
        if constexpr (kForm.stores) hn::Store(z[j], kDoubles, to + j * kLanes);
        if (j >= kCorner) return;
#pragma GCC unroll 4
        for (Index i = 0; i <= j; ++i) sums.add(triangle_size(j) + i, step, z[i], z[j]);
        if constexpr (kForm.borrows) {
          sums.add(triangle_size(kCorner) + j, step, z[j],
                   hn::Load(kDoubles, to + kForm.cols * kLanes));
        }
      });
      from += kLanes * (kForm.runs_down() ? 1 : band.pitch);
      ahead += band.fetch.step;
      to += band.panel_pitch;
    }
  }
  reader.finish();
  sums.flush(band.sums);
}

using BandKernel = void (*)(const Band&, const std::byte*, const RowClasses&, Index);

template <template <BandForm> class Reader, bool kStores, bool kBorrows>
BandKernel band_kernel(const MatrixView& view) {
  constexpr Index kMostCols = kBorrows ? kSide - 1 : kStores ? kLanes : std::max(kSide, kLanes - 1);
  return visit_float_type(view.type, [&]<class T>(T) {
    // Widening 16-bit values outweighs the stores, so they are not worth more kernels.
    constexpr bool kStoring = kStores || sizeof(T) == 2;
    return for_count<kMostCols>(view.cols, [&]<Index kCols>() -> BandKernel {
      constexpr BandForm kDown{kCols, BandLayout::down, kStoring, kBorrows};
      // Only columns that run down are read a second time, in place of the panel.
      constexpr BandForm kAcross{kCols, BandLayout::across, kStoring || kCols > kSide, kBorrows};
#if TALLFIT_AVX512
      constexpr BandForm kShort{kCols, BandLayout::short_rows, kStoring, kBorrows};
      constexpr bool kOneClass = std::is_same_v<Reader<kShort>, OneClassReader<kShort>>;
      if constexpr (kOneClass && kCols <= ShortRows::kMostPitch) {
        if (ShortRows::suit(view)) return &add_band<Reader<kShort>, T, kShort>;
      }
#endif
      return runs_down(view) ? &add_band<Reader<kDown>, T, kDown>
                             : &add_band<Reader<kAcross>, T, kAcross>;
    });
  });
}

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
