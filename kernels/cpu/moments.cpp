// The moments pass: Σ w, Σ w z and Σ w z zᵀ, with z = [x y] − (the pilot of the row's class).
//
// A thread takes a slice of the rows, 128 at a time: it shifts and widens them into a float64
// panel, then runs register tiles over the panel's triangle while the next block is fetched. A
// row costs d(d + 1) flops and is read once, so arithmetic is the limit from about 16 columns. All
// sums are float64, in three levels (block, run, total) to keep rounding small.
//
// Unweighted thin rows have forms of their own, behind ThinSums, and leave only the last few to the
// above.
//
// When a slice's own sums would be large (very many columns or classes), a team of threads
// shares the slice: each packs every row, but multiplies only its own strips.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/moments.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cpu/block_classes-inl.hpp"
#include "kernels/cpu/first_failure.hpp"
#include "kernels/cpu/narrow_triangle-inl.hpp"
#include "kernels/cpu/passes.hpp"
#include "kernels/cpu/thin_sums-inl.hpp"
#include "kernels/cpu/triangles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kMinSliceRows = 8 * kBlockRows;  // Fewer would not pay for waking a thread.
constexpr Index kRunRows = Index{1} << 20;       // A mean slice's rows between folds.
constexpr Index kDoublesPerThread = Index{2} << 20;
/// Threads take slices as they come free, so a core that is slow or shared holds up the pass less.
/// Each slice has its own sums, so which thread took it changes no bit.
constexpr Index kMostSlicesPerThread = 8;

std::unique_ptr<Triangle> make_triangle(const Rows& rows, bool listed, const ShiftedSums& totals,
                                        Share share) {
  if (totals.products == nullptr) return std::make_unique<NoTriangle>(rows, listed);
  if (totals.product == DType::float64) return std::make_unique<WideTriangle>(rows, listed, share);
  return std::make_unique<NarrowTriangle>(rows, listed, share);
}

/// One slice's part of the pass, or one share of it.
class Worker {
 public:
  Worker(const Rows& rows, const Index* subset, const ShiftedSums& totals, Share share,
         bool first_slice)
      : rows_(rows),
        subset_(subset),
        products_(totals.products),
        block_(empty_block(rows.weighted() || subset != nullptr)),
        classes_(totals, rows.width(),
                 share.rank != 0 ? BlockClasses::Keeping::nothing
                 : first_slice   ? BlockClasses::Keeping::in_totals
                                 : BlockClasses::Keeping::own),
        triangle_(make_triangle(rows, block_.listed, totals, share)),
        ticks_(triangle_->ticks()) {}

  /// Sums rows [first, last), or those positions of the subset.
  void sum_run(Index first, Index last) {
    classes_.start_run(block_);
    triangle_->clear();
    while (first < last) {
      first = select_rows(first, last);
      if (block_.count == 0) continue;
      classes_.assign(rows_.labels, block_);
      Lookahead ahead = look_past_block(first, last);
      triangle_->add(rows_, block_, ahead);
    }
    triangle_->finish();
  }

  void fold_triangle(Share folder) const { triangle_->fold_into(products_, folder); }

  void fold_the_rest() { classes_.fold_into_totals(); }

 private:
  static RowBlock empty_block(bool listed) {
    RowBlock block{};
    block.listed = listed;
    return block;
  }

  /// Fills the block from position `first` on, and returns the position after it.
  Index select_rows(Index first, Index last) {
    block_.first = subset_ != nullptr ? subset_[first] : first;
    if (!block_.listed) {
      block_.count = std::min(kBlockRows, last - first);
      block_.gapless = true;
      return first + block_.count;
    }
    const Rows rows = rows_;
    Index count = 0;
    for (; first < last && count < kBlockRows; ++first) {
      const Index row = subset_ != nullptr ? subset_[first] : first;
      const double weight = rows.weight(row);
      block_.offset[count] = row - block_.first;
      block_.weight[count] = weight;
      count += weight > 0 ? 1 : 0;
    }
    block_.count = count;
    block_.gapless = count > 0 && block_.offset[count - 1] + 1 == count;
    return first;
  }

  /// Asks for the next block's single columns now, and returns the rest for the product to ask for.
  Lookahead look_past_block(Index end, Index last) const {
    if (subset_ != nullptr || end == last || ticks_ == 0) return {};
    prefetch_columns(rows_, end, kBlockRows);
    return {rows_.x.row_range(end, std::min(kBlockRows, last - end)), ticks_};
  }

  Rows rows_;
  const Index* subset_;
  double* products_;
  RowBlock block_;
  BlockClasses classes_;
  std::unique_ptr<Triangle> triangle_;
  Index ticks_;
};

/// How some rows are dealt out to threads.
struct Slicing {
  Slicing(Index count, Index width, const ShiftedSums& totals, int threads) {
    const Index sums =
        width * ((totals.products != nullptr ? width / 2 : 1) + totals.classes.count);
    team = std::min<Index>(threads, ceil_div(sums, kDoublesPerThread));
    teams = std::clamp<Index>(count / kMinSliceRows, 1, threads / team);
    // What a slice has to set up and fold must be little beside its work.
    const Index doubles = sums + kBlockRows * width;
    const Index work = count / teams * width * std::max<Index>(width / 128, 1);
    const Index turns = std::min(work / 256, kDoublesPerThread / 4) / doubles;
    slices = teams == 1 ? 1 : teams * std::clamp<Index>(turns, 1, kMostSlicesPerThread);
  }

  /// Where a slice starts, among so many units. Each turn's slices are shorter than the last's, so
  /// that threads end nearly together.
  Index start_of(Index slice, Index units) const {
    const Index turns = slices / teams;
    const Index turn = slice / teams;
    const Index shares =
        teams * turn * (2 * turns - turn) + slice % teams * (2 * (turns - turn) - 1);
    return units * shares / (teams * turns * turns);
  }

  Index team;  ///< The threads that share a slice.
  Index teams;
  Index slices;
};

/// `workers` has one for each member of each slice's team. Each gets a multiple of `unit` rows.
template <class Workers>
void sum_slices(Workers& workers, const Slicing& slicing, Index count, Index unit) {
  const Index team = slicing.team;
  const Index slices = slicing.slices;
  const Index busy = slicing.teams * team;
  for (Index first = 0; first < count; first += slices * kRunRows) {
    const Index units = std::min(slices * kRunRows, count - first) / unit;
    const auto start_of = [&](Index slice) {
      return first + slicing.start_of(slice, units) * unit;
    };
    FirstFailure failure;
#pragma omp parallel num_threads(static_cast<int>(busy))
    {
#pragma omp for schedule(dynamic)
      for (Index index = 0; index < slices * team; ++index) {
        failure.attempt([&]() HWY_ATTR {
          workers[index].sum_run(start_of(index / team), start_of(index / team + 1));
        });
      }
#pragma omp for schedule(static) nowait
      for (Index rank = 0; rank < busy; ++rank) {
        failure.attempt([&] {
          for (const auto& worker : workers) worker.fold_triangle({rank, busy});
        });
      }
    }
    failure.rethrow();
    for (auto& worker : workers) worker.fold_the_rest();
  }
}

void add_thin_rows(const Rows& rows, Index count, const ShiftedSums& totals, int threads) {
  const Slicing slicing(count, rows.width(), totals, threads);
  std::vector<ThinSums> sums;
  sums.reserve(slicing.teams);  // Their forms point into them.
  for (Index thread = 0; thread < slicing.teams; ++thread) sums.emplace_back(rows, totals);
  if (slicing.slices == slicing.teams) return sum_slices(sums, slicing, count, kThinRoundRows);
  std::vector<ThinSlice> workers;
  workers.reserve(slicing.slices);
  for (Index slice = 0; slice < slicing.slices; ++slice)
    workers.emplace_back(sums, totals, rows.width());
  sum_slices(workers, slicing, count, kThinRoundRows);
}

void add_any_rows(const Rows& rows, const Index* subset, Index count, const ShiftedSums& totals,
                  int threads) {
  const Slicing slicing(count, rows.width(), totals, threads);
  const Index team = slicing.team;
  std::vector<Worker> workers;
  workers.reserve(slicing.slices * team);
  for (Index index = 0; index < slicing.slices * team; ++index) {
    workers.emplace_back(rows, subset, totals, Share{index % team, team}, index < team);
  }
  sum_slices(workers, slicing, count, 1);
}

}  // namespace

void add_moments_for_target(const Rows& rows, const Index* subset, Index count,
                            const ShiftedSums& totals, int threads) {
  const Index thin = subset == nullptr ? ThinSums::rows_taken(rows, totals) : 0;
  if (thin == 0) return add_any_rows(rows, subset, count, totals, threads);
  add_thin_rows(rows, thin, totals, threads);
  if (thin < count) add_any_rows(rows.range(thin, count - thin), nullptr, count - thin, totals, 1);
}

bool one_pilot_saves_a_turn_for_target(const Rows& rows, Index classes) {
  return ThinSums::turns_twice(rows, classes);
}

std::int64_t this_target() { return HWY_TARGET; }
Index target_lanes() { return kLanes; }

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallfit::cpu {

HWY_EXPORT(add_moments_for_target);
HWY_EXPORT(one_pilot_saves_a_turn_for_target);
HWY_EXPORT(this_target);
HWY_EXPORT(target_lanes);

void add_moments(const Rows& rows, std::optional<std::span<const Index>> subset,
                 const ShiftedSums& totals, int threads) {
  const Index count = subset ? std::ssize(*subset) : rows.count();
  Rows own = rows;
  // Targets alone are summed faster as features.
  if (rows.x.cols == 0 && !is_wide_integer(rows.y.type)) std::swap(own.x, own.y);
  HWY_DYNAMIC_DISPATCH(add_moments_for_target)
  (own, subset ? subset->data() : nullptr, count, totals, threads);
}

bool one_pilot_saves_a_turn(const Rows& rows, Index classes) {
  return HWY_DYNAMIC_DISPATCH(one_pilot_saves_a_turn_for_target)(rows, classes);
}

std::string instruction_set() { return hwy::TargetName(HWY_DYNAMIC_DISPATCH(this_target)()); }

Index doubles_in_a_vector() { return HWY_DYNAMIC_DISPATCH(target_lanes)(); }

}  // namespace tallfit::cpu
#endif
