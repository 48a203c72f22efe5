// The gradient pass: r = Zv − y, then Σ w r, Σ w r z and Σ w r², for many vectors v from one read.
//
// Each thread takes a slice of a batch, in blocks that fit in L1. It sweeps a block once for the
// residuals and again for the sums, while the next is prefetched. One vector centres and widens the
// rows in both sweeps; several share a widened copy. A row costs 4n flops a vector in float64, so
// memory is the limit for a few vectors.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/gradient.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include <algorithm>
#include <vector>

#include "kernels/common/arithmetic.hpp"
#include "kernels/common/descent_rules.hpp"
#include "kernels/cpu/line_products-inl.hpp"
#include "kernels/cpu/lookahead.hpp"
#include "kernels/cpu/passes.hpp"
#include "kernels/cpu/row_lines-inl.hpp"
#include "kernels/cpu/vectors-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kMinSliceValues = Index{1} << 15;  // Fewer would not pay for waking a thread.
constexpr Index kRecentBlocks = 32;  // Between folds into the slice's sums, to keep rounding small.
/// A block that is prefetched must still be in the cache when its turn comes.
constexpr Index kMostBlockBytes = Index{16} << 10;

/// One thread's part of the pass.
class Differ {
 public:
  Differ(const Rows& rows, const GradientSums& pass)
      : rows_(rows),
        pass_(pass),
        block_rows_(choose_block_rows(rows.x, pass.count)),
        lines_(rows.x),
        centre_(pass.features),
        widened_(pass.count > 1 ? block_rows_ * Lines<double>::widened_pitch(pass.features) : 0),
        targets_(rows.y.cols * kBlockRows),
        residuals_(kBundle * kBlockRows),
        recent_(pass.count * pass.sums_pitch()),
        sums_(pass.count * pass.sums_pitch()) {
    for (const Workspace* memory : {&centre_, &targets_, &residuals_, &recent_}) memory->clear();
    if (pass.centre != nullptr) std::copy_n(pass.centre, pass.features, centre_.data());
  }

  /// Sums positions [first, last) of `order`.
  void sum(const RowOrder& order, Index first, Index last) {
    sums_.clear();
    for (Index blocks = 1; first < last; ++blocks) {
      first = select_rows(order, first, last);
      const Index next_rows = order.shuffled() ? 0 : std::min(block_rows_, last - first);
      Lookahead ahead;
      if (next_rows > 0) {
        prefetch_columns(rows_, first, next_rows);
        const Index products = pass_.count / kBundle + pass_.count % kBundle;
        ahead = Lookahead(rows_.x.row_range(first, next_rows),
                          products * ticks_of_products(block_rows_, pass_.features));
      }
      if (block_.count > 0) {
        visit_float_type(rows_.x.type, [&]<class T>(T) HWY_ATTR { add_block<T>(ahead); });
      }
      if (blocks % kRecentBlocks == 0 || first == last) {
        for (Index i = 0; i < pass_.count * pass_.sums_pitch(); ++i) {
          sums_.data()[i] += recent_.data()[i];
        }
        recent_.clear();
      }
    }
  }

  void add_to_totals() const {
    for (Index i = 0; i < pass_.count * pass_.sums_pitch(); ++i) pass_.sums[i] += sums_.data()[i];
  }

 private:
  static Index choose_block_rows(const MatrixView& x, Index vectors) {
    if (x.layout == Layout::column_major) {
      return kBlockRows;  // Shorter runs of a column read slowly.
    }
    const Index row_bytes = x.cols * (vectors > 1 ? 8 : size_of(x.type));
    return std::clamp<Index>(kMostBlockBytes / row_bytes / 8 * 8, vectors < kBundle ? 8 : 16,
                             kBlockRows);
  }

  /// Fills the block and its targets from position `first` on, and returns the position after it.
  Index select_rows(const RowOrder& order, Index first, Index last) {
    const Index taken = std::min(block_rows_, last - first);
    block_.listed = order.shuffled() || rows_.weighted();
    block_.first = order.shuffled() ? 0 : first;
    block_.count = block_.listed ? 0 : taken;
    for (Index i = 0; block_.listed && i < taken; ++i) {
      const Index row = order(first + i);
      if (order.shuffled()) __builtin_prefetch(rows_.x.at(row, 0));
      block_.offset[block_.count] = row - block_.first;
      block_.weight[block_.count] = rows_.weight(row);
      block_.count += block_.weight[block_.count] > 0 ? 1 : 0;
    }
    block_.gapless = !order.shuffled() && block_.count == taken;
    if (!block_.listed) std::fill_n(block_.weight.begin(), taken, 1.0);

    visit_type(rows_.y.type, [&]<class T>(T) HWY_ATTR {
      for (Index t = 0; t < rows_.y.cols; ++t) {
        const RowSource<T> source = RowLines::in_place<T>(rows_.y.col_range(t, 1), block_);
        double* const to = targets_.data() + t * kBlockRows;
        if (block_.gapless && source.pitch == 1) {  // A form that vectorises.
          for (Index r = 0; r < taken; ++r) to[r] = to_double(source.first[r]);
        } else {
          for (Index r = 0, count = block_.count; r < count; ++r) to[r] = to_double(*source.row(r));
        }
      }
    });
    return first + taken;
  }

  template <class T>
  void add_block(Lookahead& ahead) const {
    const Lines<T> lines(lines_.row_major<T>(rows_.x, block_), block_.count, pass_.features,
                         centre_.data());
    if (pass_.count == 1) {
      add_vectors<1>(lines, 0, ahead);
      return;
    }
    const auto widened = lines.widen_into(widened_.data());
    Index i = 0;
    for (; i + kBundle <= pass_.count; i += kBundle) add_vectors<kBundle>(widened, i, ahead);
    for (; i < pass_.count; ++i) add_vectors<1>(widened, i, ahead);
  }

  template <Index kCount, class Block>
  void add_vectors(const Block& lines, Index first, Lookahead& ahead) const {
    double* const residuals = residuals_.data();
    lines.template dot_each_with<kCount>(pass_.vectors + first * pass_.pitch + 1, pass_.pitch,
                                         residuals, ahead);
    for (Index k = 0; k < kCount; ++k) weigh_residuals(first + k, residuals + k * kBlockRows);
    lines.template add_scaled_to<kCount>(recent_.data() + first * pass_.sums_pitch() + 1,
                                         pass_.sums_pitch(), residuals, ahead);
  }

  /// Turns vector i's dot products into w r, and adds to the sums that need no more of the rows.
  void weigh_residuals(Index i, double* residuals) const {
    const double* const targets = targets_.data() + i % rows_.y.cols * kBlockRows;
    double* const sums = recent_.data() + i * pass_.sums_pitch();
    const Vector bias = hn::Set(kDoubles, pass_.vectors[i * pass_.pitch]);
    const Vector targeted = hn::Set(kDoubles, pass_.targeted != nullptr ? pass_.targeted[i] : 1);
    Vector total = hn::Zero(kDoubles);
    Vector squares = total;
    Vector weights = total;
    const auto add = [&](Index r, auto keep) HWY_ATTR {
      const Vector offset = hn::NegMulAdd(targeted, load_doubles(targets + r), bias);
      const Vector residual = keep(hn::Add(load_doubles(residuals + r), offset));
      const Vector weight = keep(load_doubles(&block_.weight[r]));
      const Vector weighted = hn::Mul(weight, residual);
      hn::Store(weighted, kDoubles, residuals + r);
      total = hn::Add(total, weighted);
      squares = hn::MulAdd(weighted, residual, squares);
      weights = hn::Add(weights, weight);
    };
    const Index count = block_.count;
    Index r = 0;
    for (; r + kLanes <= count; r += kLanes) add(r, [](Vector value) HWY_ATTR { return value; });
    if (r < count) {
      add(r, [&](Vector value)
                 HWY_ATTR { return hn::IfThenElseZero(hn::FirstN(kDoubles, count - r), value); });
    }
    sums[0] += sum_of_lanes(total);
    sums[pass_.squares_at()] += sum_of_lanes(squares);
    sums[pass_.weight_at()] += sum_of_lanes(weights);
  }

  Rows rows_;
  GradientSums pass_;
  Index block_rows_;
  RowSelection block_{};
  RowLines lines_;
  Workspace centre_;
  Workspace widened_;
  Workspace targets_;
  Workspace residuals_;
  Workspace recent_;
  Workspace sums_;
};

void sum_batch(std::vector<Differ>& differs, const RowOrder& order, Index first, Index last) {
  const Index slices = std::ssize(differs);
  if (slices == 1) {
    differs[0].sum(order, first, last);
  } else {
#pragma omp parallel for schedule(static) num_threads(static_cast<int>(slices))
    for (Index slice = 0; slice < slices; ++slice) {
      differs[slice].sum(order, first + (last - first) * slice / slices,
                         first + (last - first) * (slice + 1) / slices);
    }
  }
  for (const Differ& differ : differs) differ.add_to_totals();
}

}  // namespace

void walk_gradients_for_target(const Rows& rows, const Walk& walk, const GradientSums& pass,
                               const DescentState& descent, int threads) {
  const Index batch_values =
      std::min(walk.batch_rows, walk.last - walk.first) * pass.features * pass.count;
  const Index slices = std::clamp<Index>(batch_values / kMinSliceValues, 1, threads);
  std::vector<Differ> differs;
  differs.reserve(slices);
  for (Index slice = 0; slice < slices; ++slice) differs.emplace_back(rows, pass);

  for (Index epoch = 0; epoch < walk.epochs && descent.needs_a_pass(); ++epoch) {
    const RowOrder order = walk.order(epoch);
    for (Index first = walk.first, stop = 0; first < walk.last; first = stop) {
      stop = walk.stop_after(first);
      sum_batch(differs, order, first - walk.origin(), stop - walk.origin());
      for (Index i = 0; i < descent.tracks; ++i) {
        advance_track(SoloTeam{}, descent, i, walk, epoch, stop);
      }
    }
  }
}

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallfit::cpu {

HWY_EXPORT(walk_gradients_for_target);

void walk_gradients(const Rows& rows, const Walk& walk, const GradientSums& pass,
                    const DescentState& descent, int threads) {
  HWY_DYNAMIC_DISPATCH(walk_gradients_for_target)(rows, walk, pass, descent, threads);
}

}  // namespace tallfit::cpu
#endif
