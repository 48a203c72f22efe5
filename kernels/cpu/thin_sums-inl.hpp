// One slice's moments, for thin rows of few classes with no weights. Compiled once for each Highway
// target.
#if defined(TALLFIT_CPU_THIN_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_THIN_SUMS_INL
#undef TALLFIT_CPU_THIN_SUMS_INL
#else
#define TALLFIT_CPU_THIN_SUMS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "kernels/cpu/block_classes-inl.hpp"
#include "kernels/cpu/thin_plan-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

class ThinSums {
 public:
  /// WideTriangle is as quick on more columns, and is the better at fetching rows that lie far
  /// apart.
  static bool suits(const Rows& rows, const ShiftedSums& totals) {
    const MatrixView& x = rows.x;
    const Index classes = totals.classes.count;
    const bool dense = runs_down(x) || x.leading <= round_up(x.cols, kLanes) + kLanes;
    return totals.products != nullptr && totals.product == DType::float64 && !rows.weighted() &&
           x.cols > 0 && rows.width() <= kMostCols && dense && classes <= kFewClasses &&
           (rows.y.cols == 0 || (classes == 1 && !is_wide_integer(rows.y.type)));
  }

  ThinSums(const Rows& rows, const ShiftedSums& totals)
      : rows_(rows),
        totals_(totals),
        width_(rows.width()),
        classes_(totals.classes.count),
        plan_(rows, classes_),
        class_totals_(classes_ * (width_ + 1)),
        places_(plan_.block_rows()) {
    for (const ThinPlan::BandStep& step : plan_.bands()) {
      for (Index k = 0; k < classes_; ++k) {
        double* const pilot = step.band.lines[k].pilot;
        std::fill_n(pilot, kLanes, -1);
        std::copy_n(totals.pilots + k * width_ + step.col, step.values.cols, pilot);
      }
    }
  }

  /// Sums rows from `first` on, and returns the first of the few that it leaves before `last`.
  Index sum_run(Index first, Index last) {
    plan_.sums().clear();
    std::ranges::fill(class_totals_, 0.0);
    Index count = rows_in_squares(rows_.x, first, last - first);
    if (rows_.y.cols > 0) count = rows_in_squares(rows_.y, first, count);
    const Index end = first + count - count % kThinRoundRows;
    for (Index blocks = 1; first < end; first += count, ++blocks) {
      count = std::min(plan_.block_rows(), end - first);
      if (classes_ > 1 && first + count < end) prefetch_columns(rows_, first + count, count);
      add_block(first, count);
      if (blocks % kRecentBlocks == 0 || first + count == end) fold_lines();
    }
    return end;
  }

  void fold_into_totals() const {
    const double* lanes = plan_.sums().data();
    for (const Index place : plan_.places_of_sums()) {
      totals_.products[place] += std::reduce(lanes, lanes + kLanes);
      lanes += kLanes;
    }
    for (Index k = 0; k < classes_; ++k) {
      const double* const total = &class_totals_[k * (width_ + 1)];
      for (Index j = 0; j < width_; ++j) totals_.sums[k * width_ + j] += total[j];
      totals_.weights[k] += total[width_];
    }
  }

 private:
  static constexpr Index kMostCols = 56;
  static constexpr Index kRecentBlocks = 16;  // Between folds of the lines, to keep rounding small.

  void add_block(Index first, Index count) {
    const bool uniform =
        classes_ == 1 || find_places<sizeof(ClassLine)>(rows_.labels, totals_.classes, first,
                                                        nullptr, std::span(places_).first(count));
    const Index rounds = count / kThinRoundRows;
    for (const ThinPlan::BandStep& step : plan_.bands()) {
      const ThinPlan::BandKernel add = uniform ? step.for_one_class : step.for_classes;
      add(step.band, step.values.at(first, 0), places_.data(), rounds);
    }
    const std::byte* const x = rows_.x.at(first, 0);
    for (const ThinPlan::TileStep& step : plan_.tiles()) step.add(step.tile, x, rounds);
  }

  void fold_lines() {
    for (const ThinPlan::BandStep& step : plan_.bands()) {
      const Index cols = step.values.cols;
      for (Index k = 0; k < classes_; ++k) {
        ClassLine& line = step.band.lines[k];
        double* const total = &class_totals_[k * (width_ + 1)];
        for (Index turn = 0; turn < 2; ++turn) {
          for (Index j = 0; j < cols; ++j) total[step.col + j] += line.sums[turn][j];
          if (cols < kLanes) total[width_] += line.sums[turn][cols];
          total[width_] += std::exchange(line.members[turn], 0);
          hn::Store(hn::Zero(kDoubles), kDoubles, line.sums[turn]);
        }
      }
    }
  }

  Rows rows_;
  ShiftedSums totals_;
  Index width_;
  Index classes_;
  ThinPlan plan_;
  std::vector<double> class_totals_;  // Each class's sums, and then its members.
  std::vector<int> places_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
