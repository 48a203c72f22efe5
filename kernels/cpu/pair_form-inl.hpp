// The form of the moments pass for row-major rows of up to 4 values in a few classes, where adding
// each row to its class's sums would be most of the work. A vector holds two rows, and each pair of
// classes has a line of pilots and sums, so one store serves both. Each row is a ring, as in
// RingForm. Compiled once for each Highway target, and empty for all but AVX-512.
#if defined(TALLFIT_CPU_PAIR_FORM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_PAIR_FORM_INL
#undef TALLFIT_CPU_PAIR_FORM_INL
#else
#define TALLFIT_CPU_PAIR_FORM_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/cpu/class_lines-inl.hpp"
#include "kernels/cpu/interleave-inl.hpp"
#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/thin_form-inl.hpp"
#include "kernels/cpu/thin_tiles-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

#if TALLFIT_AVX512

class PairForm final : public ThinForm {
 public:
  /// Rows of float64 wait for memory either way, and to turn columns into rows costs what it saves.
  static bool suits(const Rows& rows, Index classes) {
    return ShortRows::suit(rows.x) && size_of(rows.x.type) <= 4 && classes > 1 &&
           classes <= kMostClasses;
  }

  PairForm(const Rows& rows, ClassLines& lines)
      : x_(rows.x),
        pitch_(x_.row_stride()),
        classes_(lines.classes()),
        singles_(lines.band_at(0)),
        pairs_(classes_ * classes_),
        products_(kDistances * kLanes) {
    for (Index index = 0; index < std::ssize(pairs_); ++index) {
      double* const pilot = pairs_[index].pilot;
      pilot[kCountLane] = -1;
      std::copy_n(singles_[index / classes_].pilot, x_.cols, pilot);
      std::copy_n(singles_[index % classes_].pilot, x_.cols, pilot + pitch_);
    }
    for_each_live_lane([&](Index lane, Index col) {
      live_ |= 1U << lane;
      for (Index steps = 0; steps < kDistances; ++steps) {
        rotations_[steps][lane] = lane - col + (col + steps) % x_.cols;
      }
    });
  }

  Index block_rows() const override { return kMostBlockRows; }
  void clear() override { products_.clear(); }

  void add(const ThinBlock& block) override {
    visit_float_type(x_.type, [&]<class T>(T) HWY_ATTR {
      if constexpr (sizeof(T) <= 4) {
        if (is_full()) {
          block.classes.uniform ? add_pairs<T, true, false>(block)
                                : add_pairs<T, true, true>(block);
        } else {
          block.classes.uniform ? add_pairs<T, false, false>(block)
                                : add_pairs<T, false, true>(block);
        }
      }
    });
  }

  /// Gives each class its halves of its pairs' sums.
  void settle() override {
    Vector seconds[kMostClasses];
    zero(seconds);
    int second_members[kMostClasses] = {};
    ClassLine* pair = pairs_.data();
    for (Index a = 0; a < classes_; ++a) {
      Vector first = hn::Zero(kDoubles);
      int members = 0;
      for (Index b = 0; b < classes_; ++b, ++pair) {
        Vector sums[kTurns];
        for (Index turn = 0; turn < kTurns; ++turn) {
          sums[turn] = hn::Load(kDoubles, pair->sums[turn]);
          hn::Store(hn::Zero(kDoubles), kDoubles, pair->sums[turn]);
          if (!is_full()) continue;
          members += pair->members[turn];
          second_members[b] += std::exchange(pair->members[turn], 0);
        }
        first = hn::Add(first, total_of(sums));
        seconds[b] = hn::Add(seconds[b], total_of(sums));
      }
      add_half(first, 0, members, singles_[a]);
    }
    for (Index b = 0; b < classes_; ++b)
      add_half(seconds[b], pitch_, second_members[b], singles_[b]);
  }

  void fold_into(double* products) const override {
    for (Index steps = 0; 2 * steps <= x_.cols; ++steps) {
      for_each_live_lane([&](Index lane, Index col) {
        const Index other = (col + steps) % x_.cols;
        if (2 * steps == x_.cols && other < col) return;  // Half a turn makes each product twice.
        products[std::min(col, other) * x_.cols + std::max(col, other)] +=
            products_.data()[steps * kLanes + lane];
      });
    }
  }

 private:
  static constexpr Index kMostCols = ShortRows::kMostPitch;
  static constexpr Index kDistances = kMostCols / 2 + 1;
  /// The lines of more pairs would not stay in L1.
  static constexpr Index kMostClasses = 12;
  /// Of a ClassLine's, since each holds two rows.
  static constexpr Index kTurns = ClassLine::kTurns / 2;
  /// Unless the rows fill the vector, its pilot is −1 and its values are 0, so it counts the pairs.
  static constexpr Index kCountLane = kLanes - 1;
  static constexpr Index kPairsAtOnce = 8;
  static constexpr Index kSets = 4;  // Of the products, to hide an FMA's latency.
  static constexpr Index kAheadBytes = 8192;

  bool is_full() const { return x_.cols == kMostCols; }

  template <class Body>
  void for_each_live_lane(Body body) const {
    for (const Index first : {Index{0}, pitch_}) {
      for (Index col = 0; col < x_.cols; ++col) body(first + col, col);
    }
  }

  HWY_INLINE void add_half(Vector sums, Index first_lane, int members, ClassLine& line) const {
    HWY_ALIGN double lanes[kLanes];
    hn::Store(sums, kDoubles, lanes);
    for (Index j = 0; j < x_.cols; ++j) line.sums[0][j] += lanes[first_lane + j];
    line.members[0] += is_full() ? members : static_cast<int>(lanes[kCountLane]);
  }

  /// Two rows' places are the halves of a 64-bit lane.
  HWY_INLINE void find_lines(const ThinBlock& block, ClassLine** lines) {
    constexpr hn::ScalableTag<std::uint32_t> kHalves;
    constexpr hn::ScalableTag<std::uint64_t> kWholes;
    const auto classes = hn::Set(kHalves, classes_);
    const auto first_line = hn::Set(kWholes, reinterpret_cast<std::uintptr_t>(pairs_.data()));
#pragma GCC unroll 2
    for (Index row = 0; row < block.count; row += 2 * kLanes) {
      const auto places =
          hn::LoadU(kHalves, reinterpret_cast<const std::uint32_t*>(block.classes.places + row));
      const auto seconds = hn::ShiftRight<32>(hn::BitCast(kWholes, places));
      hn::Store(hn::Add(first_line, hn::Add(hn::MulEven(places, classes), seconds)), kWholes,
                reinterpret_cast<std::uint64_t*>(lines + row / 2));
    }
  }

  template <class T, bool kFull, bool kMixed>
  HWY_NOINLINE void add_pairs(const ThinBlock block) {
    constexpr Index kProducts = kFull ? kDistances : kDistances - 1;
    HWY_ALIGN ClassLine* lines[kMostBlockRows / 2];
    if constexpr (kMixed) find_lines(block, lines);
    ClassLine* const only_line = line_at(pairs_.data(), block.classes.places[0] * (classes_ + 1));
    const hn::Mask<Doubles> live{static_cast<std::uint8_t>(live_)};
    const Picks<double> rotations[] = {rotations_[0], rotations_[1], rotations_[2]};
    const Index step = 2 * pitch_;
    const T* from = reinterpret_cast<const T*>(x_.at(block.first, 0));
    DotSums<kProducts, kSets> products;
    Vector totals[kSets];
    zero(totals);
    for (Index first = 0; first < block.count / 2; first += kPairsAtOnce) {
      prefetch(from + kAheadBytes / sizeof(T), kPairsAtOnce * kLanes * sizeof(T));
      for (const Index row : {2 * first, 2 * first + kPairsAtOnce}) block.classes.fetch_labels(row);
      // All else is loaded first, so that it need not wait for the addresses of the stores.
      ClassLine* line[kPairsAtOnce];
      Vector z[kPairsAtOnce];
#pragma GCC unroll 8
      for (Index i = 0; i < kPairsAtOnce; ++i, from += step) {
        line[i] = kMixed ? lines[first + i] : only_line;
        z[i] = hn::Sub(hn::IfThenElseZero(live, load_doubles(from)),
                       hn::Load(kDoubles, line[i]->pilot));
      }
#pragma GCC unroll 8
      for (Index i = 0; i < kPairsAtOnce; ++i) {
        if constexpr (kMixed) {
          add_to(line[i]->sums[i % kTurns], z[i]);
          if constexpr (kFull) ++line[i]->members[i % kTurns];
        } else {
          totals[i % kSets] = hn::Add(totals[i % kSets], z[i]);
        }
#pragma GCC unroll 3
        for (Index steps = 0; steps < kProducts; ++steps) {
          products.add(steps, i, z[i],
                       steps == 0 ? z[i] : shuffled<double>(z[i], rotations[steps]));
        }
      }
    }
    products.flush(products_.data());
    if constexpr (!kMixed) {
      add_to(only_line->sums[0], total_of(totals));
      if constexpr (kFull) only_line->members[0] += static_cast<int>(block.count / 2);
    }
  }

  MatrixView x_;
  Index pitch_;  // From the first row of a vector to the second.
  Index classes_;
  ClassLine* singles_;
  std::vector<ClassLine> pairs_;  // By the first row's class, and then the second's.
  Workspace products_;            // A vector for each distance around the rings.
  Picks<double> rotations_[kDistances] = {};
  unsigned live_ = 0;  // A bit for each lane that holds a value.
};

#endif

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
