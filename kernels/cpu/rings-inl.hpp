// The loop for row-major rows of up to 16 columns, whose whole triangle fits in AVX-512's
// registers. A row's lanes form one ring or two, and the row times its own rotations gives every
// product. So it is neither turned nor stored, and arithmetic overlaps memory throughout. Compiled
// once for each Highway target, and empty for the others.
#if defined(TALLFIT_CPU_RINGS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_RINGS_INL
#undef TALLFIT_CPU_RINGS_INL
#else
#define TALLFIT_CPU_RINGS_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/class_lines-inl.hpp"
#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

#if TALLFIT_AVX512

/// Which rotations of kCount rings, of 4 or 8 lanes each, are multiplied.
template <Index kSize, Index kCount>
struct Rings {
  static constexpr Index kHalfTurn = kSize / 2;

  /// A ring runs through the even lanes and then the odd, so that half a turn only swaps pairs.
  static constexpr Index lane_after(Index lane, Index steps) {
    const Index position = (lane / 2 + lane % 2 * kHalfTurn + steps) % kSize;
    return position % kHalfTurn * 2 + position / kHalfTurn;
  }

  struct Factor {
    Index ring;
    Index steps;

    constexpr Index column_in(Index lane) const { return ring * kSize + lane_after(lane, steps); }
  };
  using Product = std::array<Factor, 2>;

  /// At each distance, each ring with itself, and two rings with each other both ways round.
  static constexpr auto kProducts = [] {
    // Rotations by 1, 2 and 4 steps are enough for every distance.
    constexpr std::array<Index, 2> kStepsAtDistance[] = {{0, 0}, {0, 1}, {0, 2}, {1, 4}, {0, 4}};
    std::array<Product, kCount*(kHalfTurn + 1) + (kCount - 1) * kSize> products;
    Product* next = products.data();
    for (Index distance = 0; distance <= kHalfTurn; ++distance) {
      const auto [near, far] = kStepsAtDistance[distance];
      for (Index ring = 0; ring < kCount; ++ring) *next++ = {{{ring, near}, {ring, far}}};
      if (kCount == 1) continue;
      *next++ = {{{0, near}, {1, far}}};
      if (distance % kHalfTurn != 0) *next++ = {{{1, near}, {0, far}}};
    }
    return products;
  }();

  /// Half a turn brings each two columns of a ring together in two lanes.
  static constexpr bool repeats(const Product& product, Index lane) {
    const auto [a, b] = product;
    return a.ring == b.ring && b.steps - a.steps == kHalfTurn && lane % 2 == 1;
  }
};

struct RingBlock {
  Index cols;
  Index pitch;
  std::array<ClassLine*, 2> lines;  ///< For each ring.
  const double* targets;            ///< Already shifted.
  double* sums;  ///< kLanes for each product, and then for each ring with the target.
};

enum class RingRows { one_class, with_target, mixed };

/// Lanes past the last column hold other values, which reach only sums that no one reads.
template <class T, Index kSize, Index kCount, RingRows kRows>
class RingLoop {
 public:
  /// `places` has the class of each row, or unless they are mixed, of the first.
  static HWY_NOINLINE void add(const RingBlock& given, const std::byte* values, const int* places,
                               Index rows) {
    const RingBlock block = given;
    RingLoop loop(block, places[0]);
    const T* from = reinterpret_cast<const T*>(values);
#pragma GCC unroll 1
    for (Index top = 0; top < rows; top += kRowsAtOnce) {
      prefetch(from + kAheadBytes / sizeof(T), kRowsAtOnce * kCount * kSize * sizeof(T));
#pragma GCC unroll 4
      for (Index turn = 0; turn < kRowsAtOnce; ++turn, from += block.pitch) {
        loop.add_row(from, top + turn, turn, places);
      }
      if (kMixed && block.cols == kCount * kSize) {  // No lane is left to count them.
#pragma GCC unroll 4
        for (Index turn = 0; turn < kRowsAtOnce; ++turn) {
          ++line_at(block.lines[0], places[top + turn])->members[turn];
        }
      }
    }
    loop.flush(places[0], rows);
  }

 private:
  using Form = Rings<kSize, kCount>;
  using Tag = hn::CappedTag<double, kSize>;
  using Ring = hn::Vec<Tag>;

  static constexpr Tag kTag{};
  static constexpr bool kMixed = kRows == RingRows::mixed;
  static constexpr bool kTargeted = kRows == RingRows::with_target;
  static constexpr Index kProducts = std::size(Form::kProducts);
  static constexpr Index kSums = kProducts + (kTargeted ? kCount : 0);
  /// Few sums keep several sets, to hide an FMA's latency.
  static constexpr Index kSets = 2 * kLanes / (kCount * kSize);
  /// GCC mingles the rows of an unrolled loop, for which two rings of one class leave no registers.
  static constexpr Index kRowsAtOnce = kCount == 2 && !kMixed ? 1 : ClassLine::kTurns;
  static constexpr Index kAheadBytes = 4096;

  HWY_INLINE RingLoop(const RingBlock& block, int first_place)
      : block_(block), live_(hn::FirstN(kTag, block.cols - (kCount - 1) * kSize)) {
#pragma GCC unroll 4
    for (Index set = 0; set < kSets; ++set) {
      zero(sums_[set]);
      zero(totals_[set]);
    }
    for (Index i = 0; i < kCount; ++i) {
      pilots_[i] = hn::Load(kTag, line_at(block.lines[i], first_place)->pilot);
    }
  }

  template <Index kSteps>
  static HWY_INLINE Ring rotated(Ring values) {
    if constexpr (kSteps == Form::kHalfTurn) return hn::Shuffle01(values);
    static constexpr auto kFrom = [] {
      std::array<std::int64_t, kSize> lanes;
      for (Index lane = 0; lane < kSize; ++lane) lanes[lane] = Form::lane_after(lane, kSteps);
      return lanes;
    }();
    return hn::TableLookupLanes(values, hn::SetTableIndices(kTag, kFrom.data()));
  }

  HWY_INLINE void add_row(const T* from, Index row, Index turn, const int* places) {
    auto& sums = sums_[turn % kSets];
    Ring by_steps[kCount][5];
#pragma GCC unroll 2
    for (Index i = 0; i < kCount; ++i) {
      Ring z = load_doubles(kTag, from + i * kSize);
      if constexpr (kMixed) {
        ClassLine* const line = line_at(block_.lines[i], places[row]);
        z = hn::Sub(i == kCount - 1 ? hn::IfThenElseZero(live_, z) : z,
                    hn::Load(kTag, line->pilot));
        add_to(line->sums[turn], z);
      } else {
        z = hn::Sub(z, pilots_[i]);
        totals_[turn % kSets][i] = hn::Add(totals_[turn % kSets][i], z);
      }
      by_steps[i][0] = z;
      by_steps[i][1] = rotated<1>(z);
      by_steps[i][2] = rotated<2>(z);
      by_steps[i][4] = rotated<4>(z);
      if constexpr (kTargeted)
        add_product(sums[kProducts + i], z, hn::Set(kTag, block_.targets[row]));
    }
#pragma GCC unroll 18
    for (Index k = 0; k < kProducts; ++k) {
      const auto [a, b] = Form::kProducts[k];
      add_product(sums[k], by_steps[a.ring][a.steps], by_steps[b.ring][b.steps]);
    }
  }

  template <class Sets>
  static HWY_INLINE Ring over_sets(const Sets& sets, Index k) {
    Ring total = sets[0][k];
    for (Index set = 1; set < kSets; ++set) total = hn::Add(total, sets[set][k]);
    return total;
  }

  HWY_INLINE void flush(int first_place, Index rows) const {
#pragma GCC unroll 20
    for (Index k = 0; k < kSums; ++k) add_to(block_.sums + k * kLanes, over_sets(sums_, k));
    if constexpr (kMixed) return;
    for (Index i = 0; i < kCount; ++i) {
      const Ring total = over_sets(totals_, i);
      add_to(line_at(block_.lines[i], first_place)->sums[0],
             i == kCount - 1 ? hn::IfThenElseZero(live_, total) : total);
    }
    line_at(block_.lines[0], first_place)->members[0] += static_cast<int>(rows);
  }

  RingBlock block_;
  hn::Mask<Tag> live_;  // Of the last ring.
  Ring pilots_[kCount];
  Ring totals_[kSets][kCount];
  Ring sums_[kSets][kSums];
};

#endif

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
