// The ways to read kLanes rows of a band of thin rows: each shifts them by their pilots, adds them
// to their classes' sums, and gives their columns. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_BAND_READERS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_BAND_READERS_INL
#undef TALLFIT_CPU_BAND_READERS_INL
#else
#define TALLFIT_CPU_BAND_READERS_INL
#endif

#include <hwy/highway.h>

#include "kernels/cpu/class_lines-inl.hpp"
#include "kernels/cpu/squares-inl.hpp"
#include "kernels/cpu/thin_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

struct Band {
  Index pitch;  ///< From one row to the next, or if columns run down, between them.
  ClassLine* lines;
  double* panel;
  Index panel_pitch;
  double* sums;
  bool counts = false;  ///< Whether it counts the classes' members, as only the last band does.
  Fetch fetch = {};     ///< Each step fetches as many lines as it reads.
};

/// How a band lies in memory.
enum class BandLayout { down, across, short_rows };

/// What the compiler must know of a band.
struct BandForm {
  Index cols;
  BandLayout layout;
  bool stores;   ///< Whether anything reads it from the panel.
  bool borrows;  ///< Whether it is also multiplied with the panel's next column.

  constexpr bool runs_down() const { return layout == BandLayout::down; }
};

/// Makes each step load the pilots again. GCC would rather keep them in AVX2's few registers, and
/// spill sums.
template <class T>
HWY_INLINE T* unknown(T* pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

/// For rows of one class, whose sums stay in registers.
template <BandForm kForm>
class OneClassReader {
 public:
  /// Whether it shifts and sums columns, and not rows.
  static constexpr bool kByColumns = kForm.layout != BandLayout::across;
  /// A single column has too few sums to hide their latency, unless steps take turns among sets.
  static constexpr Index kSets = kByColumns && kForm.cols == 1 ? kRoundSteps : 1;

  /// `spare` holds the pilots. As a member, it would drag the sums into memory with it.
  HWY_INLINE OneClassReader(const Band& band, const RowClasses& classes, Index rows, Square& spare)
      : line_(line_at(band.lines, classes.places[0])), pitch_(band.pitch), pilots_(spare) {
    for (Index j = 0; kByColumns && j < kForm.cols; ++j) {
      pilots_[j] = hn::Set(kDoubles, line_->pilot[j]);
    }
    zero(sums_);
    if (band.counts) line_->members[0] += static_cast<int>(rows);
  }

  /// Calls `take(j)` as soon as z[j] is ready.
  template <class T, class Take>
  HWY_INLINE void read(const T* from, Index step, Square& z, Take take) {
    if constexpr (kByColumns) {
      const Vector* pilots = pilots_;
      if constexpr (kForm.cols > 2 && kRegisters == 16) pilots = unknown(pilots);
#if TALLFIT_AVX512
      if constexpr (!kForm.runs_down()) ShortRows(pitch_).load_turned(from, z);
#endif
#pragma GCC unroll 8
      for (Index j = 0; j < kForm.cols; ++j) {
        z[j] = hn::Sub(kForm.runs_down() ? load_doubles(from + j * pitch_) : z[j], pilots[j]);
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
    } else if constexpr (kByColumns) {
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
  static constexpr bool kShares = kByColumns && kFills;
  static constexpr Index kSums = !kByColumns ? 1 : kShares ? kPairs : kForm.cols * kSets;

  static HWY_INLINE void add(Vector& sum, Vector values) { sum = hn::Add(sum, values); }

  ClassLine* line_;
  Index pitch_;
  Vector* pilots_;
  Vector sums_[kSums];
};

/// Narrower vectors take so few rows at a step that the prefetch costs more than it saves.
inline constexpr bool kReadersFetchLabels = TALLFIT_AVX512;

/// For rows of mixed classes. Each must be a vector to meet its class's pilot and sums, so columns
/// that run down are turned twice, unless all classes have the same pilot.
template <BandForm kForm, bool kOnePilot>
class MixedReader {
 public:
  static constexpr Index kSets = 1;

  HWY_INLINE MixedReader(const Band& band, const RowClasses& classes, Index /*rows*/, Square& spare)
      : band_(band), classes_(classes), pilots_(spare) {
    for (Index j = 0; kOnePilot && j < kForm.cols; ++j) {
      pilots_[j] = hn::Set(kDoubles, band.lines->pilot[j]);
    }
  }

  template <class T, class Take>
  HWY_INLINE void read(const T* from, Index /*step*/, Square& z, Take take) {
    // All else is loaded first: some CPUs make a load wait for every earlier store's address.
    ClassLine* lines[kLanes];
    for (ClassLine*& line : lines) line = line_at(band_.lines, *classes_.places++);
    if constexpr (kReadersFetchLabels) {
      classes_.fetch_labels(0);
      classes_.later_labels += kLanes * classes_.label_bytes;
    }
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
    const Vector* const pilots =
        kForm.cols >= kSide && kRegisters == 16 ? unknown(pilots_) : pilots_;
#pragma GCC unroll 8
    for (Index j = 0; j < kForm.cols; ++j) {
      z[j] = hn::Sub(load_doubles(from + j * band_.pitch), pilots[j]);
      take(j);
    }
    for (Index j = kForm.cols; j < kLanes; ++j) z[j] = hn::Set(kDoubles, 1);
#if TALLFIT_AVX512
    if constexpr (kForm.cols < ShortRows::kMostPitch) {
      return ShortRows::for_each_row(z, [&](Index r, auto row) HWY_ATTR {
        add_to(lines[r]->sums[r % ClassLine::kTurns], row);
      });
    }
#endif
    transpose(z);
    add_to_classes(z, lines);
  }

  template <class T, class Take>
  HWY_INLINE void shift_rows(const T* from, ClassLine* const* lines, Square& z, Take take) const {
#pragma GCC unroll 8
    for (Index i = 0; i < kLanes; ++i) {
      z[i] = kForm.runs_down() && i >= kForm.cols ? hn::Zero(kDoubles)
                                                  : load_doubles(from + i * band_.pitch);
      if constexpr (!kForm.runs_down() && kForm.cols < kLanes) {
        z[i] = hn::IfThenElseZero(live_, z[i]);
      }
    }
    if constexpr (kForm.runs_down()) transpose(z);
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
  RowClasses classes_;  // From the next row on.
  Vector* pilots_;
  hn::Mask<Doubles> live_ = hn::FirstN(kDoubles, kForm.cols);
};

template <BandForm kForm>
using ClassesReader = MixedReader<kForm, false>;
template <BandForm kForm>
using OnePilotReader = MixedReader<kForm, kForm.runs_down()>;

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
