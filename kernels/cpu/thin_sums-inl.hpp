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
        plan_(rows, classes_,
              std::equal(totals.pilots + width_, totals.pilots + classes_ * width_, totals.pilots)),
        class_totals_(classes_ * std::ssize(plan_.bands()) * kLanes),
        members_(classes_),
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
    class_totals_.clear();
    std::ranges::fill(members_, 0);
    Index count = rows_in_squares(rows_.x, first, last - first);
    if (rows_.y.cols > 0) count = rows_in_squares(rows_.y, first, count);
    const Index end = first + count - count % kThinRoundRows;
    for (Index blocks = 1; first < end; first += count, ++blocks) {
      count = std::min(plan_.block_rows(), end - first);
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
    const double* total = class_totals_.data();
    for (const ThinPlan::BandStep& step : plan_.bands()) {
      const Index cols = step.values.cols;
      for (Index k = 0; k < classes_; ++k, total += kLanes) {
        for (Index j = 0; j < cols; ++j) totals_.sums[k * width_ + step.col + j] += total[j];
        if (cols < kLanes) totals_.weights[k] += total[cols];
      }
    }
    for (Index k = 0; k < classes_; ++k) totals_.weights[k] += static_cast<double>(members_[k]);
  }

 private:
  static constexpr Index kMostCols = 56;
  static constexpr Index kRecentBlocks = 16;  // Between folds of the lines, to keep rounding small.

  HWY_NOINLINE void add_block(Index first, Index count) {
    const bool uniform =
        classes_ == 1 || find_places<sizeof(ClassLine)>(rows_.labels, totals_.classes, first,
                                                        nullptr, std::span(places_).first(count));
    const Index rounds = count / kThinRoundRows;
    for (const ThinPlan::BandStep& step : plan_.bands()) {
      const ThinPlan::BandKernel add = uniform ? step.for_one_class : step.for_classes;
      add(step.band, static_cast<const std::byte*>(step.values.data) + first * step.row_bytes,
          places_.data(), rounds);
    }
    const std::byte* const x = rows_.x.at(first, 0);
    for (const ThinPlan::TileStep& step : plan_.tiles()) step.add(step.tile, x, rounds);
  }

  void fold_lines() {
    double* total = class_totals_.data();
    for (const ThinPlan::BandStep& step : plan_.bands()) {
      for (Index k = 0; k < classes_; ++k, total += kLanes) {
        ClassLine& line = step.band.lines[k];
        Vector sums[ClassLine::kTurns];
        for (Index turn = 0; turn < ClassLine::kTurns; ++turn) {
          sums[turn] = hn::Load(kDoubles, line.sums[turn]);
          hn::Store(hn::Zero(kDoubles), kDoubles, line.sums[turn]);
          if (step.band.counts) members_[k] += std::exchange(line.members[turn], 0);
        }
        add_to(total, total_of(sums));
      }
    }
  }

  Rows rows_;
  ShiftedSums totals_;
  Index width_;
  Index classes_;
  ThinPlan plan_;
  Workspace class_totals_;  // A vector for each line.
  std::vector<Index> members_;
  std::vector<int> places_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
