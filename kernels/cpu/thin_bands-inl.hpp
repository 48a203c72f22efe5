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

#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/squares-inl.hpp"
#include "kernels/cpu/thin_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// One class's part of a band. If the band has a lane to spare, that lane's pilot is −1 and its
/// values are 0, so its sums count the rows of mixed blocks.
struct alignas(kCacheLine) ClassLine {
  /// Rows take turns among the sums, since one that has just been stored is slow to load again.
  static constexpr Index kTurns = 4;

  double pilot[kLanes];
  double sums[kTurns][kLanes];
  int members[kTurns];  ///< The rows that no lane counts.
};

struct Band {
  Index pitch;  ///< From one row to the next, or if columns run down, between them.
  ClassLine* lines;
  double* panel;
  Index panel_pitch;
  double* sums;
  bool counts = false;  ///< Whether it counts the classes' members, as only the last band does.
  Fetch fetch = {};     ///< Each step fetches as many lines as it reads.

  /// A place is in bytes, which saves each row a shift.
  ClassLine& line(Index place) const {
    return *reinterpret_cast<ClassLine*>(reinterpret_cast<std::byte*>(lines) + place);
  }
};

/// What the compiler must know of a band.
struct BandForm {
  Index cols;
  bool runs_down;
  bool stores;   ///< Whether anything reads it from the panel.
  bool borrows;  ///< Whether it is also multiplied with the panel's next column.
};

/// So many of a band's first columns are multiplied with each other.
constexpr Index corner_of(Index cols) { return kLanes < kSide ? 0 : std::min(cols, kSide); }

/// Makes each step load the pilots again. GCC would rather keep them in registers, and spill sums.
template <class T>
HWY_INLINE T* unknown(T* pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

/// For rows of one class, whose sums stay in registers.
template <BandForm kForm>
class OneClassReader {
 public:
  /// A single column has too few sums to hide their latency, unless steps take turns among sets.
  static constexpr Index kSets = kForm.runs_down && kForm.cols == 1 ? kRoundSteps : 1;

  /// `spare` holds the pilots. As a member, it would drag the sums into memory with it.
  HWY_INLINE OneClassReader(const Band& band, const int* places, Index rows, Square& spare)
      : line_(&band.line(places[0])), pitch_(band.pitch), pilots_(spare) {
    for (Index j = 0; kForm.runs_down && j < kForm.cols; ++j) {
      pilots_[j] = hn::Set(kDoubles, line_->pilot[j]);
    }
    zero(sums_);
    if (band.counts) line_->members[0] += static_cast<int>(rows);
  }

  /// Calls `take(j)` as soon as z[j] is ready.
  template <class T, class Take>
  HWY_INLINE void read(const T* from, Index step, Square& z, Take take) {
    if constexpr (kForm.runs_down) {
      const Vector* pilots = pilots_;
      if constexpr (kForm.cols > 2) pilots = unknown(pilots);
#pragma GCC unroll 8
      for (Index j = 0; j < kForm.cols; ++j) {
        z[j] = hn::Sub(load_doubles(from + j * pitch_), pilots[j]);
        take(j);
        if constexpr (!kShares) {
          add(sums_[j * kSets + step], z[j]);
        } else if (j % 2 == 1) {
          add(sums_[j / 2],
              hn::Add(hn::OddEven(z[j], z[j - 1]), swap_pairs(hn::OddEven(z[j - 1], z[j]))));
        }
      }
    } else {
      const Vector pilot = load_doubles(unknown(line_)->pilot);
#pragma GCC unroll 8
      for (Index r = 0; r < kLanes; ++r) z[r] = hn::Sub(load_doubles(from + r * pitch_), pilot);
      add(sums_[0], total_of(z));
      kFills ? transpose_by_pairs(z) : transpose(z);
#pragma GCC unroll 8
      for (Index j = 0; j < kForm.cols; ++j) take(j);
    }
  }

  HWY_INLINE void finish() {
    Vector sums = sums_[0];
    if constexpr (kShares) {
      sums = sums_of_pairs(sums_);
    } else if constexpr (kForm.runs_down) {
      Square columns;
      for (Index j = 0; j < kLanes; ++j) {
        columns[j] = kSets > 1 ? total_of(sums_) : sums_[j % kSums];
      }
      sums = sums_of_lanes(columns);
    }
    add_to(line_->sums[0], hn::IfThenElseZero(hn::FirstN(kDoubles, kForm.cols), sums));
  }

 private:
  /// A whole corner and its columns leave AVX2 two registers. So two columns share a sum.
  static constexpr bool kFills = kForm.cols == kSide && kLanes == kSide;
  static constexpr bool kShares = kForm.runs_down && kFills;
  static constexpr Index kSums = !kForm.runs_down ? 1 : kShares ? kPairs : kForm.cols * kSets;

  static HWY_INLINE void add(Vector& sum, Vector values) { sum = hn::Add(sum, values); }

  ClassLine* line_;
  Index pitch_;
  Vector* pilots_;
  Vector sums_[kSums];
};

/// For rows of mixed classes. Each must be a vector to meet its class's pilot and sums, so columns
/// that run down are turned twice, unless all classes have the same pilot.
template <BandForm kForm, bool kOnePilot>
class MixedReader {
 public:
  static constexpr Index kSets = 1;

  HWY_INLINE MixedReader(const Band& band, const int* places, Index /*rows*/, Square& spare)
      : band_(band), places_(places), pilots_(spare) {
    for (Index j = 0; kOnePilot && j < kForm.cols; ++j) {
      pilots_[j] = hn::Set(kDoubles, band.lines->pilot[j]);
    }
  }

  template <class T, class Take>
  HWY_INLINE void read(const T* from, Index /*step*/, Square& z, Take take) {
    // All else is loaded first: some CPUs make a load wait for every earlier store's address.
    ClassLine* lines[kLanes];
    for (ClassLine*& line : lines) line = &band_.line(*places_++);
    if constexpr (kOnePilot) {
      shift_columns(from, lines, z, take);
    } else {
      shift_rows(from, lines, z, take);
    }
  }

  void finish() {}

 private:
  template <class T, class Take>
  HWY_INLINE void shift_columns(const T* from, ClassLine* const* lines, Square& z,
                                Take take) const {
    const Vector* const pilots = kForm.cols >= kSide ? unknown(pilots_) : pilots_;
#pragma GCC unroll 8
    for (Index j = 0; j < kForm.cols; ++j) {
      z[j] = hn::Sub(load_doubles(from + j * band_.pitch), pilots[j]);
      take(j);
    }
    for (Index j = kForm.cols; j < kLanes; ++j) z[j] = hn::Set(kDoubles, 1);
    transpose(z);
    add_to_classes(z, lines);
  }

  template <class T, class Take>
  HWY_INLINE void shift_rows(const T* from, ClassLine* const* lines, Square& z, Take take) const {
#pragma GCC unroll 8
    for (Index i = 0; i < kLanes; ++i) {
      z[i] = kForm.runs_down && i >= kForm.cols ? hn::Zero(kDoubles)
                                                : load_doubles(from + i * band_.pitch);
      if constexpr (!kForm.runs_down && kForm.cols < kLanes) z[i] = hn::IfThenElseZero(live_, z[i]);
    }
    if constexpr (kForm.runs_down) transpose(z);
#pragma GCC unroll 8
    for (Index r = 0; r < kLanes; ++r) z[r] = hn::Sub(z[r], load_doubles(lines[r]->pilot));
    add_to_classes(z, lines);
    transpose(z);
#pragma GCC unroll 8
    for (Index j = 0; j < kForm.cols; ++j) take(j);
  }

  HWY_INLINE void add_to_classes(const Square& rows, ClassLine* const* lines) const {
#pragma GCC unroll 8
    for (Index r = 0; r < kLanes; ++r) add_to(lines[r]->sums[r % ClassLine::kTurns], rows[r]);
    if (kForm.cols == kLanes && band_.counts) {
#pragma GCC unroll 8
      for (Index r = 0; r < kLanes; ++r) ++lines[r]->members[r % ClassLine::kTurns];
    }
  }

  Band band_;
  const int* places_;
  Vector* pilots_;
  hn::Mask<Doubles> live_ = hn::FirstN(kDoubles, kForm.cols);
};

template <BandForm kForm>
using ClassesReader = MixedReader<kForm, false>;
template <BandForm kForm>
using OnePilotReader = MixedReader<kForm, kForm.runs_down>;

/// `places` has the class of each row, or for one class, of the first.
template <class Reader, class T, BandForm kForm>
void add_band(const Band& given, const std::byte* values, const int* places, Index rounds) {
  constexpr Index kCorner = corner_of(kForm.cols);
  constexpr Index kSets = Reader::kSets;
  const Band band = given;
  Square spare;
  Reader reader(band, places, rounds * kThinRoundRows, spare);
  const T* from = reinterpret_cast<const T*>(values);
  const std::byte* ahead = values + band.fetch.start;
  double* to = band.panel;
  DotSums<triangle_size(kCorner) + (kForm.borrows ? kCorner : 0), kSets> sums;
#pragma GCC unroll 1
  for (Index left = rounds * kRoundSteps / kSets; left > 0; --left) {
#pragma GCC unroll 4
    for (Index step = 0; step < kSets; ++step) {
      if constexpr (kForm.runs_down) {
        for (Index j = 0; j < kForm.cols; ++j) {
          __builtin_prefetch(ahead + j * band.pitch * sizeof(T));
        }
      } else {
        prefetch(ahead, kLanes * kLanes * sizeof(T));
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
      from += kLanes * (kForm.runs_down ? 1 : band.pitch);
      ahead += band.fetch.step;
      to += band.panel_pitch;
    }
  }
  reader.finish();
  sums.flush(band.sums);
}

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
