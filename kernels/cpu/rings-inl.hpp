// The loop for a band of up to 16 columns of row-major rows, whose whole triangle fits in AVX-512's
// registers. A row's lanes form one ring or two, and the row times its own rotations gives every
// product. So nothing is turned, and the arithmetic hides the loads and stores. Compiled once for
// each Highway target, and empty for the others.
#if defined(TALLFIT_CPU_RINGS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_RINGS_INL
#undef TALLFIT_CPU_RINGS_INL
#else
#define TALLFIT_CPU_RINGS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "kernels/cpu/class_lines-inl.hpp"
#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/squares-inl.hpp"
#include "kernels/cpu/tile_product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

#if TALLFIT_AVX512

/// Which rotations of kCount rings are multiplied. Each has kSize lanes: 8, or fewer if it is
/// alone.
template <Index kSize, Index kCount>
struct Rings {
  static constexpr Index kWidth = kSize <= kLanes / 2 ? kLanes / 2 : kLanes;  ///< Of its vector.
  static constexpr Index kHalfTurn = kSize / 2;
  /// An odd ring makes no product twice, and so needs fewer.
  static constexpr bool kOdd = kSize % 2 == 1;

  /// An even ring runs through the even lanes and then the odd, so that half a turn only swaps
  /// pairs.
  static constexpr Index lane_after(Index lane, Index steps) {
    if (kOdd) return (lane + steps) % kSize;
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
    // Two or three rotations give every distance. In this order, few are held at once.
    using Steps = std::initializer_list<std::array<Index, 2>>;
    const Steps odd = {{0, 0}, {0, 1}, {1, 3}, {0, 3}};
    const Steps even = {{0, 0}, {0, 1}, {1, 4}, {0, 4}, {0, 2}};
    std::array<Product, kCount*(kHalfTurn + 1) + (kCount - 1) * kSize> products;
    Product* next = products.data();
    for (const auto [near, far] : kOdd ? odd : even) {
      const Index distance = far - near;
      if (distance > kHalfTurn) continue;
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
    return !kOdd && a.ring == b.ring && b.steps - a.steps == kHalfTurn && lane % 2 == 1;
  }
};

/// What a loop without a panel prefetches: at each row, about a row's worth of bytes. Columns that
/// run down are fetched one after another, a block's length of each.
struct RowFetches {
  RowFetches(const MatrixView& x, Index block_rows) : offsets(block_rows) {
    constexpr Index kRowsAheadBytes = 8192;
    constexpr Index kColumnAheadBytes = 1024;
    const bool down = runs_down(x);
    for (Index row = 0; row < block_rows; ++row) {
      const Index done = row * x.cols;
      const Index place =
          down ? done / block_rows * x.col_stride() + done % block_rows : row * x.row_stride();
      offsets[row] = place * size_of(x.type) + (down ? kColumnAheadBytes : kRowsAheadBytes);
    }
  }

  const std::byte* origin = nullptr;  ///< The block's first value.
  std::vector<Index> offsets;
};

struct RingBand {
  Index cols;
  Index pitch;
  const double* targets;  ///< Already shifted.
  double* sums;           ///< kLanes for each product, and then for each ring with the target.
  bool counts;            ///< Whether it counts the classes' members, as only the last band does.
  Lookahead* ahead;       ///< If there is a panel.
  const RowFetches* fetches;             ///< If not.
  std::array<ClassLine*, 2> lines = {};  ///< For each ring.
  std::array<double*, 2> panel = {};     ///< Where each ring's first row goes, if anywhere.
};

enum class RingRows { one_class, with_target, mixed };

/// Lanes past the last column hold other values, which reach only sums that no one reads.
template <class T, Index kSize, Index kCount, RingRows kRows, bool kStores>
class RingLoop {
 public:
  static HWY_NOINLINE void add(const RingBand& band, const std::byte* values,
                               const RowClasses& classes, Index rows) {
    RingLoop loop(band, reinterpret_cast<const T*>(values), classes);
    if constexpr (kStores) {
      Lookahead::Pacer ahead(*band.ahead);
      for (Index top = 0; top < rows; top += kRoundDepth) {
        ahead.tick();
        loop.add_rows(top, top + kRoundDepth);
      }
    } else {
      loop.add_rows(0, rows);
    }
    loop.flush(rows);
  }

 private:
  using Form = Rings<kSize, kCount>;
  static constexpr Index kWidth = Form::kWidth;
  using Tag = hn::CappedTag<double, kWidth>;
  using Ring = hn::Vec<Tag>;

  static constexpr Tag kTag{};
  static constexpr bool kMixed = kRows == RingRows::mixed;
  static constexpr bool kTargeted = kRows == RingRows::with_target;
  static constexpr Index kProducts = std::size(Form::kProducts);
  static constexpr Index kSums = kProducts + (kTargeted ? kCount : 0);
  /// Few sums keep several sets, to hide an FMA's latency.
  static constexpr Index kSets = 2 * kLanes / (kCount * kWidth);
  /// So many rows are loaded before any of them is added to its class, as the registers allow.
  static constexpr Index kBatch =
      kMixed && Form::kOdd && kWidth == kLanes ? 2 * ClassLine::kTurns : 1;
  /// GCC mingles the rows of an unrolled loop, for which two rings of one class leave no registers.
  static constexpr Index kRowsAtOnce =
      kCount == 2 && !kMixed ? 1 : std::max(kBatch, ClassLine::kTurns);

  struct Row {
    Ring z[kCount];
    ClassLine* lines[kCount];  ///< If the rows are mixed.
  };

  HWY_INLINE RingLoop(const RingBand& band, const T* values, const RowClasses& classes)
      : band_(band),
        from_(values),
        classes_(classes),
        live_(hn::FirstN(kTag, band.cols - (kCount - 1) * kWidth)) {
#pragma GCC unroll 4
    for (Index set = 0; set < kSets; ++set) {
      zero(sums_[set]);
      zero(totals_[set]);
    }
    for (Index i = 0; i < kCount; ++i) {
      pilots_[i] = hn::Load(kTag, line_of(i, 0)->pilot);
    }
  }

  HWY_INLINE ClassLine* line_of(Index ring, Index row) const {
    return line_at(band_.lines[ring], classes_.places[row]);
  }

  static HWY_INLINE Ring rotated(Ring values, Index steps) {
    static constexpr auto kLanesBySteps = [] {
      std::array<std::array<std::int64_t, kWidth>, kWidth> lanes;
      for (Index i = 0; i < kWidth * kWidth; ++i) {
        lanes[i / kWidth][i % kWidth] = Form::lane_after(i % kWidth, i / kWidth);
      }
      return lanes;
    }();
    if (steps == 0) return values;
    if (!Form::kOdd && steps == Form::kHalfTurn) return hn::Shuffle01(values);
    return hn::TableLookupLanes(values, hn::SetTableIndices(kTag, kLanesBySteps[steps].data()));
  }

  HWY_INLINE void add_rows(Index first, Index last) {
    const std::byte* const origin = kStores ? nullptr : band_.fetches->origin;
    const Index* const offsets = kStores ? nullptr : band_.fetches->offsets.data();
#pragma GCC unroll 1
    for (Index top = first; top < last; top += kRowsAtOnce) {
      if constexpr (!kStores) {
        if constexpr (kMixed) classes_.fetch_labels(top);
        prefetch(origin + offsets[top], kRowsAtOnce * kCount * kWidth * sizeof(T));
      }
#pragma GCC unroll 4
      for (Index start = 0; start < kRowsAtOnce; start += kBatch) {
        Row batch[kBatch];
#pragma GCC unroll 8
        for (Index i = 0; i < kBatch; ++i, from_ += band_.pitch) load(top + start + i, batch[i]);
#pragma GCC unroll 8
        for (Index i = 0; i < kBatch; ++i)
          add_row(batch[i], top + start + i, (start + i) % ClassLine::kTurns);
      }
      if (kMixed && !Form::kOdd && band_.counts &&
          band_.cols == kCount * kWidth) {  // No lane is left for it.
#pragma GCC unroll 4
        for (Index turn = 0; turn < kRowsAtOnce; ++turn) ++line_of(0, top + turn)->members[turn];
      }
    }
  }

  HWY_INLINE void load(Index row, Row& to) const {
#pragma GCC unroll 2
    for (Index i = 0; i < kCount; ++i) {
      const Ring values = load_doubles(kTag, from_ + i * kWidth);
      if constexpr (kMixed) {
        to.lines[i] = line_of(i, row);
        to.z[i] = hn::Sub(only_live(values, i), hn::Load(kTag, to.lines[i]->pilot));
      } else {
        to.z[i] = hn::Sub(values, pilots_[i]);
      }
    }
  }

  HWY_INLINE void add_row(const Row& loaded, Index row, Index turn) {
    auto& sums = sums_[turn % kSets];
    const auto& z = loaded.z;
#pragma GCC unroll 2
    for (Index i = 0; i < kCount; ++i) {
      if constexpr (kMixed) {
        add_to(loaded.lines[i]->sums[turn], z[i]);
      } else {
        totals_[turn % kSets][i] = hn::Add(totals_[turn % kSets][i], z[i]);
      }
      if constexpr (kStores) hn::Store(z[i], kTag, band_.panel[i] + row * kStrip);
      if constexpr (kTargeted) {
        add_product(sums[kProducts + i], z[i], hn::Set(kTag, band_.targets[row]));
      }
    }
#pragma GCC unroll 18
    for (Index k = 0; k < kProducts; ++k) {
      const auto [a, b] = Form::kProducts[k];
      add_product(sums[k], rotated(z[a.ring], a.steps), rotated(z[b.ring], b.steps));
    }
  }

  HWY_INLINE Ring only_live(Ring values, Index ring) const {
    return ring == kCount - 1 ? hn::IfThenElseZero(live_, values) : values;
  }

  template <class Sets>
  static HWY_INLINE Ring over_sets(const Sets& sets, Index k) {
    Ring total = sets[0][k];
    for (Index set = 1; set < kSets; ++set) total = hn::Add(total, sets[set][k]);
    return total;
  }

  HWY_INLINE void flush(Index rows) const {
#pragma GCC unroll 20
    for (Index k = 0; k < kSums; ++k) add_to(band_.sums + k * kLanes, over_sets(sums_, k));
    if constexpr (kMixed) return;
    for (Index i = 0; i < kCount; ++i) {
      add_to(line_of(i, 0)->sums[0], only_live(over_sets(totals_, i), i));
    }
    if (band_.counts) line_of(0, 0)->members[0] += static_cast<int>(rows);
  }

  RingBand band_;
  const T* from_;
  RowClasses classes_;
  hn::Mask<Tag> live_;  // Of the last ring.
  Ring pilots_[kCount];
  Ring totals_[kSets][kCount];
  Ring sums_[kSets][kSums];
};

#endif

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
