// The moments pass: Σ w, Σ w z and Σ w z zᵀ, with z = [x y] − (the pilot of the row's class).
//
// Each thread takes a slice of the rows, 128 at a time: it shifts and widens them into a float64
// panel, then runs the register tile over the panel's lower triangle while the next block is
// prefetched. A row costs d(d + 1) flops and is read once, so arithmetic is the limit from about
// 16 columns. All sums are float64, in three levels (block, run, total) to keep rounding small.
//
// When a slice's own sums would be large (very many columns or classes), a team of threads
// shares the slice: each packs every row, but sums only its own strips and classes.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/moments.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cpu/passes.hpp"
#include "kernels/cpu/row_panel-inl.hpp"
#include "kernels/cpu/tile_product-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kMinSliceRows = 8 * kBlockRows;  // Fewer would not pay for waking a thread.
constexpr Index kRunRows = Index{1} << 20;       // A slice's rows between folds into the totals.
constexpr Index kDoublesPerThread = Index{2} << 20;
constexpr Index kFewClasses = 16;  // Their sums can afford a level of their own for each block.

/// Member `rank` of a team of `size` owns the strips and classes ≡ rank (mod size).
struct Share {
  Index rank;
  Index size;
};

/// Weights and sums of K classes, in someone else's memory.
struct ClassSums {
  double* weights;
  double* sums;
};

/// One thread's part of the pass.
class Worker {
 public:
  /// With many classes, the first slice adds straight to the totals and so needs no copy of them.
  Worker(const Rows& rows, const ShiftedSums& totals, Share share, bool first_slice)
      : rows_(rows),
        totals_(totals),
        share_(share),
        width_(rows.width()),
        classes_(totals.classes.count),
        borrows_sums_(first_slice && classes_ > kFewClasses),
        own_classes_(borrows_sums_ ? 0 : ceil_div(classes_, share.size)),
        panel_(rows),
        weighted_panel_(rows.weighted() ? panel_.strips() * RowPanel::kStripSize : 0),
        products_(product_count()),
        run_sums_(own_classes_ * (width_ + 1)),
        block_sums_(classes_ <= kFewClasses ? own_classes_ * (width_ + 1) : 0),
        column_sums_(panel_.strips() * kStrip) {}

  /// Sums rows [first, last), or those positions of `subset` if it is not null.
  void sum_run(const Index* subset, Index first, Index last) {
    panel_.clear();
    products_.clear();
    run_sums_.clear();
    while (first < last) {
      first = select_block(subset, first, last);
      if (block_.count == 0) continue;
      const Index next_rows = subset == nullptr ? std::min(kBlockRows, last - first) : 0;
      prefetcher_ = next_rows > 0 ? Prefetcher(rows_.x.row_range(first, next_rows)) : Prefetcher();
      panel_.pack(rows_, block_, totals_.pilots);
      add_products();
      add_class_sums();
    }
  }

  void fold_into_totals() const {
    const double* tile = products_.data();
    for (Index strip = share_.rank; strip < panel_.strips(); strip += share_.size) {
      const Index left = strip * kStrip;
      for (Index i = left; i < width_; ++i, tile += kStrip) {
        for (Index j = left; j <= std::min(i, left + kStrip - 1); ++j) {
          totals_.products[j * width_ + i] += tile[j - left];
        }
      }
    }
    if (borrows_sums_) return;
    const ClassSums run = class_sums_in(run_sums_);
    for (Index own = 0, k = share_.rank; k < classes_; ++own, k += share_.size) {
      totals_.weights[k] += run.weights[own];
      for (Index j = 0; j < width_; ++j) totals_.sums[k * width_ + j] += run.sums[own * width_ + j];
    }
  }

 private:
  Index product_count() const {
    Index count = 0;
    for (Index strip = share_.rank; strip < panel_.strips(); strip += share_.size) {
      count += (width_ - strip * kStrip) * kStrip;
    }
    return count;
  }

  ClassSums class_sums_in(const Workspace& memory) const {
    return {memory.data() + own_classes_ * width_, memory.data()};
  }

  /// Fills the block from position `first` on, and returns the position after it.
  Index select_block(const Index* subset, Index first, Index last) {
    Index count = 0;
    if (rows_.weighted() || subset != nullptr) {
      for (; first < last && count < kBlockRows; ++first) {
        block_.row[count] = subset != nullptr ? subset[first] : first;
        block_.weight[count] = rows_.weight(block_.row[count]);
        count += block_.weight[count] > 0 ? 1 : 0;
      }
    } else {
      count = std::min(kBlockRows, last - first);
      for (Index r = 0; r < count; ++r) block_.row[r] = first + r;
      block_.weight.fill(1);
      first += count;
    }
    block_.count = count;
    if (classes_ == 1) {
      block_.class_index.fill(0);
    } else {
      const ClassLookup lookup = totals_.classes;
      const Rows rows = rows_;
      for (Index r = 0; r < count; ++r) block_.class_index[r] = lookup(rows.label(block_.row[r]));
    }
    return first;
  }

  /// The panel with each row multiplied by its weight.
  const double* weighted_panel() const {
    if (!rows_.weighted()) return panel_.strip(0);
    for (Index strip = 0; strip < panel_.strips(); ++strip) {
      const double* from = panel_.strip(strip);
      double* to = weighted_panel_.data() + strip * RowPanel::kStripSize;
      for (Index r = 0; r < block_.count; ++r, from += kStrip, to += kStrip) {
        const Vector weight = hn::Set(kDoubles, block_.weight[r]);
        for (Index lane = 0; lane < kStrip; lane += kLanes) {
          hn::Store(hn::Mul(weight, hn::Load(kDoubles, from + lane)), kDoubles, to + lane);
        }
      }
    }
    return weighted_panel_.data();
  }

  /// One strip stays in L1 while the columns from it onwards are broadcast against it.
  void add_products() {
    const double* const weighted = weighted_panel();
    double* c = products_.data();
    for (Index strip = share_.rank; strip < panel_.strips(); strip += share_.size) {
      const Index left = strip * kStrip;
      for (Index i = left; i < width_; i += kTileRows) {
        const Index tile_rows = std::min(kTileRows, width_ - i);
        const Index vectors = std::min(kTileVectors, (i - left) / kLanes + 1);
        const double* const a = weighted + i / kStrip * RowPanel::kStripSize + i % kStrip;
        multiply({a, kStrip, 1, panel_.strip(strip), c, block_.count}, tile_rows, vectors,
                 prefetcher_);
        c += tile_rows * kStrip;
      }
    }
  }

  void add_class_sums() {
    if (classes_ == 1) {
      if (share_.rank == 0) add_column_sums();
    } else if (borrows_sums_) {
      add_rows_by_class({totals_.weights, totals_.sums}, 1);
    } else if (classes_ > kFewClasses) {
      add_rows_by_class(class_sums_in(run_sums_), share_.size);
    } else {
      block_sums_.clear();
      add_rows_by_class(class_sums_in(block_sums_), share_.size);
      for (Index i = 0; i < own_classes_ * (width_ + 1); ++i) {
        run_sums_.data()[i] += block_sums_.data()[i];
      }
    }
  }

  /// With one class the sums are wᵀZ, which the register tile takes without a trip to memory.
  void add_column_sums() {
    column_sums_.clear();
    for (Index strip = 0; strip < panel_.strips(); ++strip) {
      const Index vectors = std::min(kTileVectors, ceil_div(width_ - strip * kStrip, kLanes));
      double* const c = column_sums_.data() + strip * kStrip;
      multiply({block_.weight.data(), 1, 0, panel_.strip(strip), c, block_.count}, 1, vectors,
               prefetcher_);
    }
    const ClassSums run = class_sums_in(run_sums_);
    for (Index j = 0; j < width_; ++j) run.sums[j] += column_sums_.data()[j];
    *run.weights += rows_.weighted()
                        ? std::reduce(block_.weight.data(), block_.weight.data() + block_.count)
                        : static_cast<double>(block_.count);
  }

  /// Adds each row of an owned class k to slot k / `spacing` of `to`.
  void add_rows_by_class(ClassSums to, Index spacing) const {
    const Index width = width_;
    const Share share = share_;
    const double* const panel = panel_.strip(0);
    for (Index r = 0, count = block_.count; r < count; ++r) {
      Index slot = block_.class_index[r];
      if (share.size > 1) {
        if (slot % share.size != share.rank) continue;
        slot /= spacing;
      }
      const double weight = block_.weight[r];
      to.weights[slot] += weight;
      double* const sums = to.sums + slot * width;
      const double* from = panel + r * kStrip;
      const auto add_vector = [&](Index col, Index lane) HWY_ATTR {
        const Vector sum = hn::MulAdd(hn::Set(kDoubles, weight), hn::Load(kDoubles, from + lane),
                                      hn::LoadU(kDoubles, sums + col + lane));
        hn::StoreU(sum, kDoubles, sums + col + lane);
      };
      Index col = 0;
      for (; col + kStrip <= width; col += kStrip, from += RowPanel::kStripSize) {
        for (Index lane = 0; lane < kStrip; lane += kLanes) add_vector(col, lane);
      }
      Index lane = 0;
      for (; col + lane + kLanes <= width; lane += kLanes) add_vector(col, lane);
      for (; col + lane < width; ++lane) sums[col + lane] += weight * from[lane];
    }
  }

  Rows rows_;
  ShiftedSums totals_;
  Share share_;
  Index width_;
  Index classes_;
  bool borrows_sums_;
  Index own_classes_;
  RowBlock block_{};
  Prefetcher prefetcher_;
  RowPanel panel_;
  Workspace weighted_panel_;
  Workspace products_;  // For each owned strip, its kStrip columns from the diagonal down.
  Workspace run_sums_;
  Workspace block_sums_;
  Workspace column_sums_;
};

}  // namespace

void add_moments_for_target(const Rows& rows, const Index* subset, Index count,
                            const ShiftedSums& totals, int threads) {
  const Index width = rows.width();
  const Index slice_doubles = width * (width / 2 + totals.classes.count);
  const Index team = std::min<Index>(threads, ceil_div(slice_doubles, kDoublesPerThread));
  const Index slices = std::clamp<Index>(count / kMinSliceRows, 1, threads / team);

  std::vector<Worker> workers;
  workers.reserve(slices * team);
  for (Index index = 0; index < slices * team; ++index) {
    workers.emplace_back(rows, totals, Share{index % team, team}, index < team);
  }

  for (Index first = 0; first < count; first += slices * kRunRows) {
    const Index run = std::min(slices * kRunRows, count - first);
#pragma omp parallel num_threads(static_cast<int>(workers.size()))
    {
#pragma omp for schedule(static)
      for (Index index = 0; index < slices * team; ++index) {
        const Index slice = index / team;
        workers[index].sum_run(subset, first + run * slice / slices,
                               first + run * (slice + 1) / slices);
      }
#pragma omp for schedule(static) nowait
      for (Index rank = 0; rank < team; ++rank) {
        for (Index slice = 0; slice < slices; ++slice) {
          workers[slice * team + rank].fold_into_totals();
        }
      }
    }
  }
}

std::int64_t this_target() { return HWY_TARGET; }

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallfit::cpu {

HWY_EXPORT(add_moments_for_target);
HWY_EXPORT(this_target);

void add_moments(const Rows& rows, std::optional<std::span<const Index>> subset,
                 const ShiftedSums& totals, int threads) {
  const Index count = subset ? std::ssize(*subset) : rows.count();
  HWY_DYNAMIC_DISPATCH(add_moments_for_target)
  (rows, subset ? subset->data() : nullptr, count, totals, threads);
}

std::string instruction_set() { return hwy::TargetName(HWY_DYNAMIC_DISPATCH(this_target)()); }

}  // namespace tallfit::cpu
#endif
