// One thread's pilots, sums and weights of the classes, and the class of each row in its present
// block. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_BLOCK_CLASSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_BLOCK_CLASSES_INL
#undef TALLFIT_CPU_BLOCK_CLASSES_INL
#else
#define TALLFIT_CPU_BLOCK_CLASSES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "kernels/common/shifted_sums.hpp"
#include "kernels/cpu/known_label.hpp"
#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/row_lines-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// A block's rows with their classes.
struct RowBlock : RowSelection {
  /// Whether all rows are of one class. Then only the first `class_start` is set.
  bool uniform = false;
  HWY_ALIGN std::array<Index, kBlockRows> class_start;  ///< Of the row's class, in `pilots`.

  const double* pilots = nullptr;
  double* sums = nullptr;             ///< Σ w z of each class, which a panel's pack() adds to.
  const Index* sums_start = nullptr;  ///< `class_start`, or zeros if the sums are not wanted.
};

/// So few can afford padding, and a level of sums for the recent blocks.
inline constexpr Index kFewClasses = 64;

/// Finds the classes of the rows from `first` on, or of those at `offsets` from it. A class's place
/// is its number times kScale. Returns whether all are the same, or throws UnknownLabel.
template <int kScale = 1>
bool find_places(const MatrixView& labels, const ClassLookup lookup, Index first,
                 const Index* offsets, std::span<int> places) {
  const Index count = std::ssize(places);
  const Index stride = labels.row_stride();
  const auto find = [&]<class T>(const T* values) HWY_ATTR {
    const bool dense = offsets == nullptr && stride == 1;
    if (dense && lookup.labels == nullptr) {  // This form vectorises.
      RangeCheck<T> check(lookup.first, lookup.label_at(lookup.count - 1));
#pragma GCC unroll 4
      for (Index r = 0; r < count; ++r) {
        places[r] = static_cast<int>(kScale * check.take(values[r]));
      }
      if (!check.passed()) throw UnknownLabel();
      return;
    }
    for (Index r = 0; r < count; ++r) {
      places[r] =
          kScale * known_place(lookup, values[(offsets != nullptr ? offsets[r] : r) * stride]);
    }
  };
  if (labels.type == DType::int32) {
    find(static_cast<const std::int32_t*>(labels.data) + first * stride);
  } else {
    find(static_cast<const std::int64_t*>(labels.data) + first * stride);
  }
  // Among few classes, two rows agree often enough to upset the branch predictor.
  int differences = 0;
  for (const Index r : {count / 4, count / 2, count - 1}) differences |= places[r] ^ places[0];
  return differences == 0 && std::equal(places.begin() + 1, places.end(), places.begin());
}

inline void add_values(double* totals, const double* values, Index count) {
  for (Index i = 0; i < count; ++i) totals[i] += values[i];
}

class BlockClasses {
 public:
  /// Where a thread's sums go.
  enum class Keeping {
    nothing,    ///< Another member of its team keeps them.
    in_totals,  ///< The first slice needs no copy of many classes.
    own,
  };

  BlockClasses(const ShiftedSums& totals, Index width, Keeping keeping)
      : totals_(totals),
        width_(width),
        classes_(totals.classes.count),
        few_(classes_ <= kFewClasses),
        keeping_(few_ && keeping == Keeping::in_totals ? Keeping::own : keeping),
        pitch_(few_ ? round_up(width, kLanes) : width),
        pilots_(few_ ? classes_ * pitch_ : 0),
        recent_sums_(few_ ? classes_ * pitch_ : pitch_),
        recent_weights_(kFewClasses),
        run_sums_(keeping_ == Keeping::own ? classes_ * width : 0),
        run_weights_(keeping_ == Keeping::own ? classes_ : 0) {
    for (Index k = 0; few_ && k < classes_; ++k) {
      std::copy_n(totals.pilots + k * width, width, pilots_.data() + k * pitch_);
    }
  }

  void start_run(RowBlock& block) {
    static constexpr std::array<Index, kBlockRows> kZeros{};
    for (const Workspace* memory : {&recent_sums_, &recent_weights_, &run_sums_, &run_weights_}) {
      memory->clear();
    }
    const bool keeps = keeping_ != Keeping::nothing;
    const bool own = keeping_ == Keeping::own;
    block.pilots = few_ ? pilots_.data() : totals_.pilots;
    block.sums = few_ || !keeps ? recent_sums_.data() : own ? run_sums_.data() : totals_.sums;
    block.sums_start = keeps ? block.class_start.data() : kZeros.data();
    weights_ = few_ ? recent_weights_.data() : own ? run_weights_.data() : totals_.weights;
  }

  /// Finds each row's class, and adds the row's weight to that class's.
  void assign(const MatrixView& labels, RowBlock& block) {
    if (recent_rows_ >= kRecentRows) fold_recent();
    recent_rows_ += block.count;
    if (classes_ > 1 && !block.listed && labels.row_stride() == 1) {
      prefetch(labels.at(block.first + 4 * block.count, 0), block.count * size_of(labels.type));
    }

    block.uniform = classes_ == 1 || find_places(labels, totals_.classes, block.first,
                                                 block.listed ? block.offset.data() : nullptr,
                                                 std::span(places_).first(block.count));
    const Index known = block.uniform ? 1 : block.count;
    for (Index r = 0; r < known; ++r) block.class_start[r] = places_[r] * pitch_;
    if (keeping_ != Keeping::nothing) add_weights(block);
  }

  void fold_into_totals() {
    fold_recent();
    if (keeping_ != Keeping::own) return;
    add_values(totals_.sums, run_sums_.data(), classes_ * width_);
    add_values(totals_.weights, run_weights_.data(), classes_);
  }

 private:
  static constexpr Index kRecentRows = 8 * kBlockRows;

  void fold_recent() {
    recent_rows_ = 0;
    if (!few_ || keeping_ == Keeping::nothing) return;
    for (Index k = 0; k < classes_; ++k) {
      add_values(run_sums_.data() + k * width_, recent_sums_.data() + k * pitch_, width_);
      run_weights_.data()[k] += std::exchange(recent_members_[k], 0);
    }
    add_values(run_weights_.data(), recent_weights_.data(), classes_);
    recent_sums_.clear();
    recent_weights_.clear();
  }

  void add_weights(const RowBlock& block) {
    const Index count = block.count;
    if (block.uniform) {
      weights_[places_[0]] += block.listed ? block.total_weight() : static_cast<double>(count);
    } else if (few_ && !block.listed) {
      for (Index r = 0; r < count; ++r) ++recent_members_[places_[r]];
    } else {
      for (Index r = 0; r < count; ++r) weights_[places_[r]] += block.listed ? block.weight[r] : 1;
    }
  }

  ShiftedSums totals_;
  Index width_;
  Index classes_;
  bool few_;
  Keeping keeping_;
  Index pitch_;  // Of the block's pilots and sums. A few classes' are aligned.
  Workspace pilots_;
  Workspace recent_sums_;  // If nothing is kept, a row that is never read.
  Workspace recent_weights_;
  Workspace run_sums_;
  Workspace run_weights_;
  double* weights_ = nullptr;
  Index recent_rows_ = 0;
  std::array<int, kFewClasses> recent_members_{};  // Integers count faster than doubles.
  HWY_ALIGN std::array<int, kBlockRows> places_{};
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
