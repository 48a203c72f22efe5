// The pilots, sums and counts of a few classes of thin rows, in bands of kLanes columns. Compiled
// once for each Highway target.
#if defined(TALLFIT_CPU_CLASS_LINES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_CLASS_LINES_INL
#undef TALLFIT_CPU_CLASS_LINES_INL
#else
#define TALLFIT_CPU_CLASS_LINES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/common/rows.hpp"
#include "kernels/common/shifted_sums.hpp"
#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/vectors-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// One class's part of a band. If the band has a lane to spare, that lane's pilot is −1 and its
/// values are 0, so its sums count the rows of mixed blocks.
struct alignas(kCacheLine) ClassLine {
  /// Rows take turns among the sums, since one that has just been stored is slow to load again.
  static constexpr Index kTurns = 4;

  double pilot[kLanes];
  double sums[kTurns][kLanes];
  int members[kTurns];  ///< The rows that no lane counts. Only one band counts them.
};

/// A class's place among a band's lines is in bytes, which saves each row a shift.
HWY_INLINE ClassLine* line_at(ClassLine* lines, Index place) {
  return reinterpret_cast<ClassLine*>(reinterpret_cast<std::byte*>(lines) + place);
}

/// The classes of a block's rows.
struct RowClasses {
  const int* places;  ///< Of each row, or if they are `uniform`, of the first.
  bool uniform;
  /// A later block's labels. To ask for them all at once would stall the thinnest rows.
  const std::byte* later_labels;
  Index label_bytes;

  /// Once for every 8 rows, or more often.
  HWY_INLINE void fetch_labels(Index row) const {
    __builtin_prefetch(later_labels + row * label_bytes);
  }

  HWY_INLINE void fetch_all_labels(Index rows) const {
    if (label_bytes <= Index{sizeof(std::int64_t)}) prefetch(later_labels, rows * label_bytes);
  }
};

class ClassLines {
 public:
  ClassLines(const Rows& rows, const ShiftedSums& totals)
      : pilots_(totals.pilots),
        width_(rows.width()),
        classes_(totals.classes.count),
        bands_(bands_of(rows)),
        lines_(classes_ * bands_.size()),
        run_sums_(std::ssize(lines_) * kLanes),
        members_(classes_) {
    for_each_line([&](Index index, Index k, Columns band) {
      std::fill_n(lines_[index].pilot, kLanes, -1);
      std::copy_n(totals.pilots + k * width_ + band.first, band.count, lines_[index].pilot);
    });
  }

  Index classes() const { return classes_; }

  bool have_one_pilot() const {
    return std::equal(pilots_ + width_, pilots_ + classes_ * width_, pilots_);
  }

  /// A line for each class, of the band that starts at this column of [X Y].
  ClassLine* band_at(Index col) {
    return &lines_[(std::ranges::find(bands_, col, &Columns::first) - bands_.begin()) * classes_];
  }

  void start_run() {
    run_sums_.clear();
    std::ranges::fill(members_, 0);
  }

  void fold_recent() {
    for_each_line([&](Index index, Index k, Columns) HWY_ATTR {
      ClassLine& line = lines_[index];
      Vector sums[ClassLine::kTurns];
      for (Index turn = 0; turn < ClassLine::kTurns; ++turn) {
        sums[turn] = hn::Load(kDoubles, line.sums[turn]);
        hn::Store(hn::Zero(kDoubles), kDoubles, line.sums[turn]);
        members_[k] += std::exchange(line.members[turn], 0);
      }
      add_to(run_sums_.data() + index * kLanes, total_of(sums));
    });
  }

  /// Adds the run's sums and weights.
  void fold_into(double* class_sums, double* weights) const {
    for_each_line([&](Index index, Index k, Columns band) {
      const double* const sums = run_sums_.data() + index * kLanes;
      for (Index j = 0; j < band.count; ++j) class_sums[k * width_ + band.first + j] += sums[j];
      if (band.count < kLanes) weights[k] += sums[band.count];
    });
    for (Index k = 0; k < classes_; ++k) weights[k] += static_cast<double>(members_[k]);
  }

 private:
  struct Columns {
    Index first;
    Index count;
  };

  static std::vector<Columns> bands_of(const Rows& rows) {
    std::vector<Columns> bands;
    for (Index col = 0; col < rows.width(); col += bands.back().count) {
      bands.push_back(
          {col, std::min(kLanes, (col < rows.x.cols ? rows.x.cols : rows.width()) - col)});
    }
    return bands;
  }

  template <class Body>
  HWY_INLINE void for_each_line(Body body) const {
    Index index = 0;
    for (const Columns band : bands_) {
      for (Index k = 0; k < classes_; ++k) body(index++, k, band);
    }
  }

  const double* pilots_;
  Index width_;
  Index classes_;
  std::vector<Columns> bands_;
  std::vector<ClassLine> lines_;
  Workspace run_sums_;  // A vector for each line.
  std::vector<Index> members_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
