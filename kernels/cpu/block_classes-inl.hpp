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
#include <numeric>

#include "kernels/common/shifted_sums.hpp"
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

/// So few can afford padding, copies, and a level of sums for the recent blocks.
inline constexpr Index kFewClasses = 64;

class BlockClasses {
 public:
  /// Where a thread's sums go.
  enum class Keeping {
    nothing,    ///< Another member of its team keeps them.
    in_totals,  ///< The first slice needs no copy of many classes.
    own,
  };

  /// Rows that follow each other take turns among `copies` of a few classes, a power of 2, since a
  /// sum that has just been stored is slow to load again.
  BlockClasses(const ShiftedSums& totals, Index width, Keeping keeping, int copies)
      : totals_(totals),
        width_(width),
        classes_(totals.classes.count),
        few_(classes_ <= kFewClasses),
        keeping_(few_ && keeping == Keeping::in_totals ? Keeping::own : keeping),
        copies_(few_ && classes_ > 1 ? copies : 1),
        pitch_(few_ ? round_up(width + (classes_ == 1 ? kLanes - 1 : 0), kLanes) : width),
        pilots_(few_ ? classes_ * copies_ * pitch_ : 0),
        recent_sums_(few_ ? classes_ * copies_ * pitch_ : pitch_),
        recent_weights_(kFewClasses),
        run_sums_(keeping_ == Keeping::own ? classes_ * width : 0),
        run_weights_(keeping_ == Keeping::own ? classes_ : 0) {
    pilots_.clear();
    for (Index line = 0; few_ && line < classes_ * copies_; ++line) {
      std::copy_n(totals.pilots + line / copies_ * width, width, pilots_.data() + line * pitch_);
    }
    for (Index r = 0; r < kBlockRows; ++r) turns_[r] = static_cast<int>(r % copies_ * pitch_);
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
    if (recent_rows_ >= kRecentRows * copies_) fold_recent();
    recent_rows_ += block.count;

    block.uniform = classes_ == 1 || find_places(labels, block);
    const Index known = block.uniform ? 1 : block.count;
    if (const auto pitch = static_cast<int>(pitch_ * copies_); few_) {  // 32 bits vectorise better.
#pragma GCC unroll 2
      for (Index r = 0; r < known; ++r) block.class_start[r] = places_[r] * pitch + turns_[r];
    } else {
      for (Index r = 0; r < known; ++r) block.class_start[r] = Index{places_[r]} * pitch;
    }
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
  /// The bytes that count a class's recent rows. They have room for up to 4 copies' worth.
  static constexpr Index kTallies = 32;

  static void add_values(double* totals, const double* values, Index count) {
    for (Index i = 0; i < count; ++i) totals[i] += values[i];
  }

  void fold_recent() {
    recent_rows_ = 0;
    if (!few_ || keeping_ == Keeping::nothing) return;
    const double* line = recent_sums_.data();
    for (Index k = 0; k < classes_; ++k) {
      for (Index copy = 0; copy < copies_; ++copy, line += pitch_) {
        add_values(run_sums_.data() + k * width_, line, width_);
      }
      run_weights_.data()[k] += std::accumulate(tallies_[k].begin(), tallies_[k].end(), 0);
      tallies_[k] = {};
    }
    add_values(run_weights_.data(), recent_weights_.data(), classes_);
    recent_sums_.clear();
    recent_weights_.clear();
  }

  /// Returns whether all are the same.
  bool find_places(const MatrixView& labels, const RowBlock& block) {
    const ClassLookup lookup = totals_.classes;
    const Index count = block.count;
    const Index stride = labels.row_stride();
    const auto find = [&]<class T>(const T* values) HWY_ATTR {
      if (block.listed || stride != 1 || lookup.labels != nullptr) {
        for (Index r = 0; r < count; ++r) {
          places_[r] = lookup(values[(block.listed ? block.offset[r] : r) * stride]);
        }
      } else {  // The same, in a form that vectorises.
        for (Index r = 0; r < count; ++r) {
          places_[r] = static_cast<int>(values[r] - static_cast<T>(lookup.first));
        }
      }
    };
    if (labels.type == DType::int32) {
      find(static_cast<const std::int32_t*>(labels.data) + block.first * stride);
    } else {
      find(static_cast<const std::int64_t*>(labels.data) + block.first * stride);
    }
    // Among few classes, two rows agree often enough to upset the branch predictor.
    int differences = 0;
    for (const Index r : {count / 4, count / 2, count - 1}) differences |= places_[r] ^ places_[0];
    return differences == 0 &&
           std::equal(places_.begin() + 1, places_.begin() + count, places_.begin());
  }

  void add_weights(const RowBlock& block) {
    const Index count = block.count;
    if (block.uniform) {
      weights_[places_[0]] += block.listed ? block.total_weight() : static_cast<double>(count);
    } else if (few_ && !block.listed) {
      tally_members(count);
    } else {
      for (Index r = 0; r < count; ++r) weights_[places_[r]] += block.listed ? block.weight[r] : 1;
    }
  }

  /// By comparing bytes, which is several times as quick as a chain of increments in memory.
  void tally_members(Index count) {
    std::array<std::uint8_t, kBlockRows> places;
    for (Index r = 0; r < kBlockRows; ++r) places[r] = static_cast<std::uint8_t>(places_[r]);
    std::fill(places.begin() + count, places.end(), kFewClasses);
    const auto classes = static_cast<std::uint8_t>(classes_);
    for (std::uint8_t k = 0; k < classes; ++k) {
#pragma GCC unroll 1  // It must still be a loop when GCC comes to vectorise it.
      for (Index lane = 0; lane < kTallies; ++lane) {
        std::uint8_t members = tallies_[k][lane];
#pragma GCC unroll 4
        for (Index top = 0; top < kBlockRows; top += kTallies) {
          members += places[top + lane] == k ? 1 : 0;
        }
        tallies_[k][lane] = members;
      }
    }
  }

  ShiftedSums totals_;
  Index width_;
  Index classes_;
  bool few_;
  Keeping keeping_;
  Index copies_;
  Index pitch_;  // Of the block's pilots and sums. A few classes' have room for a last vector.
  Workspace pilots_;
  Workspace recent_sums_;  // If nothing is kept, a row that is never read.
  Workspace recent_weights_;
  Workspace run_sums_;
  Workspace run_weights_;
  double* weights_ = nullptr;
  Index recent_rows_ = 0;
  HWY_ALIGN std::array<std::array<std::uint8_t, kTallies>, kFewClasses> tallies_{};
  HWY_ALIGN std::array<int, kBlockRows> places_{};
  HWY_ALIGN std::array<int, kBlockRows> turns_{};  // Where each row's copy starts.
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
