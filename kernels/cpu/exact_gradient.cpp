// The gradient pass in double-double, for refinement: r = θ₀ + θ₁..ₙ · x − y, Σ w r, Σ w r x, Σ w
// r².
//
// Each thread takes a slice of the rows, 48 at a time, with vectors running down the rows. A value
// costs about 25 flops a target, which is the limit. The lane loops are left to the compiler's
// vectoriser, around std::fma: unlike Highway's MulAdd, that is fused on every target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/exact_gradient.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include <algorithm>
#include <vector>

#include "kernels/common/double_double.hpp"
#include "kernels/cpu/column_panel-inl.hpp"
#include "kernels/cpu/passes.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kMinSliceValues = Index{1} << 14;
constexpr Index kPanelsPerFold = 32;  // The sums' low parts grow between folds.

/// A double-double for each row of a strip.
struct Strip {
  double high[kStrip] = {};
  double low[kStrip] = {};

  HWY_INLINE DoubleDouble at(Index r) const { return {high[r], low[r]}; }
  HWY_INLINE void set(Index r, DoubleDouble value) {
    high[r] = value.high;
    low[r] = value.low;
  }
};

/// One thread's part of the pass.
class ExactDiffer {
 public:
  ExactDiffer(const Rows& rows, const DoubleDouble* theta)
      : rows_(rows),
        theta_(theta),
        panel_(rows.x.cols),
        origin_(rows.x.cols),
        recent_(rows.y.cols * (rows.x.cols + 2)),
        sums_(recent_.size()) {}

  void sum(Index first, Index last) {
    for (Index panels = 1; first < last; first += ColumnPanel::kRows, ++panels) {
      const Index count = std::min(ColumnPanel::kRows, last - first);
      visit_float_type(rows_.x.type, [&]<class T>(T) HWY_ATTR {
        panel_.pack<T>(rows_.x.row_range(first, count), origin_.data());
      });
      for (Index top = 0; top < count; top += kStrip) {
        add_strip(panel_.strip(top / kStrip), first + top, std::min(kStrip, count - top));
      }
      if (panels % kPanelsPerFold == 0 || first + count == last) fold();
    }
  }

  void add_to(DoubleDouble* totals) const {
    for (std::size_t i = 0; i < sums_.size(); ++i) totals[i] = normalized(totals[i] + sums_[i]);
  }

 private:
  void add_strip(double* HWY_RESTRICT values, Index first, Index count) {
    const Index n = rows_.x.cols;
    double weights[kStrip] = {};
    for (Index r = 0; r < count; ++r) {
      weights[r] = rows_.weight(first + r);
    }
    for (Index r = 0; r < kStrip; ++r) {
      for (Index col = 0; weights[r] == 0 && col < n; ++col) values[col * kStrip + r] = 0;
    }

    for (Index t = 0; t < rows_.y.cols; ++t) {
      const DoubleDouble* const theta = theta_ + t * (n + 1);
      Strip residuals;
      for (Index r = 0; r < count; ++r) {
        if (weights[r] != 0) {
          residuals.set(r, theta[0] + DoubleDouble{-load_double(rows_.y, first + r, t)});
        }
      }
      for (Index col = 0; col < n; ++col) {
        const DoubleDouble factor = theta[col + 1];
#pragma GCC unroll 1
        for (Index r = 0; r < kStrip; ++r) {
          residuals.set(r, residuals.at(r) + factor * values[col * kStrip + r]);
        }
      }

      Strip* const sums = &recent_[t * (n + 2)];
      Strip weighted;
#pragma GCC unroll 1
      for (Index r = 0; r < kStrip; ++r) {
        const DoubleDouble residual = normalized(residuals.at(r));
        weighted.set(r, residual * weights[r]);
        sums[0].set(r, sums[0].at(r) + weighted.at(r));
        sums[n + 1].set(r, sums[n + 1].at(r) + weighted.at(r) * residual.high);
      }
      for (Index col = 0; col < n; ++col) {
        Strip& sum = sums[col + 1];
#pragma GCC unroll 1
        for (Index r = 0; r < kStrip; ++r) {
          sum.set(r, sum.at(r) + weighted.at(r) * values[col * kStrip + r]);
        }
      }
    }
  }

  void fold() {
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      for (Index r = 0; r < kStrip; ++r) sums_[i] = normalized(sums_[i] + recent_[i].at(r));
      recent_[i] = {};
    }
  }

  Rows rows_;
  const DoubleDouble* theta_;
  ColumnPanel panel_;
  std::vector<double> origin_;
  std::vector<Strip> recent_;
  std::vector<DoubleDouble> sums_;
};

}  // namespace

void add_exact_gradient_for_target(const Rows& rows, const ExactGradient& pass, int threads) {
  const Index count = rows.count();
  const Index slices = std::clamp<Index>(count * rows.x.cols / kMinSliceValues, 1, threads);
  std::vector<ExactDiffer> differs;
  differs.reserve(slices);
  for (Index slice = 0; slice < slices; ++slice) differs.emplace_back(rows, pass.theta);
#pragma omp parallel for schedule(static) num_threads(static_cast<int>(slices))
  for (Index slice = 0; slice < slices; ++slice) {
    differs[slice].sum(count * slice / slices, count * (slice + 1) / slices);
  }
  for (const ExactDiffer& differ : differs) differ.add_to(pass.sums);
}

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallfit::cpu {

HWY_EXPORT(add_exact_gradient_for_target);

void add_exact_gradient(const Rows& rows, const ExactGradient& pass, int threads) {
  HWY_DYNAMIC_DISPATCH(add_exact_gradient_for_target)(rows, pass, threads);
}

}  // namespace tallfit::cpu
#endif
