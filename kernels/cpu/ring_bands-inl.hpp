// The products within each band of 16 columns, and with a single target: the loops that make them,
// and where their sums belong. Compiled once for each Highway target, and empty for all but
// AVX-512.
#if defined(TALLFIT_CPU_RING_BANDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_RING_BANDS_INL
#undef TALLFIT_CPU_RING_BANDS_INL
#else
#define TALLFIT_CPU_RING_BANDS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/cpu/band_turner-inl.hpp"
#include "kernels/cpu/rings-inl.hpp"
#include "kernels/cpu/strips-inl.hpp"
#include "kernels/cpu/thin_bands-inl.hpp"
#include "kernels/cpu/thin_form-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

#if TALLFIT_AVX512

class RingBands {
 public:
  static constexpr Index kCols = BandTurner::kCols;

  /// How the bands' values will be given, and where they go.
  struct Route {
    const BandTurner* turner;
    Index block_rows;
    double* panel = nullptr;  ///< A StripPanel's values. It needs a lookahead too.
    Lookahead* ahead = nullptr;
    const RowFetches* fetches = nullptr;  ///< If there is no panel.
  };

  RingBands(const Rows& rows, ClassLines& lines, const Route& route)
      : cols_(rows.x.cols),
        y_(rows.y),
        turner_(route.turner),
        targets_(route.block_rows),
        sums_(kLanes + ceil_div(cols_, kCols) * kBandSums) {
    for (Index col = 0; col < cols_; col += kCols) {
      (this->*planner_for(cols_ - col, route))(col, lines, route);
    }
    if (y_.cols == 0) return;
    const Index row_bytes = y_.row_stride() * size_of(y_.type);
    target_band_ = {.pitch = pitch_of(y_),
                    .lines = lines.band_at(cols_),
                    .panel = targets_.data(),
                    .panel_pitch = kLanes,
                    .sums = sums_.data(),
                    .fetch = {2 * route.block_rows * row_bytes, kLanes * row_bytes}};
    add_targets_ = band_kernel<OneClassReader, true, false>(y_);
  }

  Index count() const { return std::ssize(steps_); }
  void clear() const { sums_.clear(); }

  void add(const ThinBlock& block) const {
    if (y_.cols > 0) {
      add_targets_(target_band_, y_.at(block.first, 0), block.classes,
                   block.count / kThinRoundRows);
    }
    for (Index index = 0; index < count(); ++index) {
      const Step& step = steps_[index];
      (block.classes.uniform ? step.for_one_class : step.for_classes)(
          step.band, turner_->rows_of(block.first, block.count, index * kCols), block.classes,
          block.count);
    }
  }

  void fold_into(double* products) const {
    const double* const sums = sums_.data();
    if (y_.cols > 0) products[place_of(cols_, cols_)] += std::reduce(sums, sums + kLanes);
    for (const Destination& to : destinations_) products[to.product] += sums[to.sum];
  }

 private:
  using Kernel = void (*)(const RingBand&, const std::byte*, const RowClasses&, Index);

  struct Step {
    RingBand band;
    Kernel for_one_class = nullptr;
    Kernel for_classes = nullptr;
  };

  struct Destination {
    Index sum;
    Index product;
  };

  static constexpr Index kBandSums = (std::ssize(Rings<kLanes, 2>::kProducts) + 2) * kLanes;

  Index place_of(Index i, Index j) const {
    return std::min(i, j) * (cols_ + y_.cols) + std::max(i, j);
  }

  using Planner = void (RingBands::*)(Index, ClassLines&, const Route&);

  /// Beside the tiles of a panel, what an odd ring saves is not worth more kernels.
  static Planner planner_for(Index cols, const Route& route) {
    if (route.panel == nullptr && cols != kLanes / 2) {
      if (cols <= 3) return &RingBands::plan_band<3, 1>;
      if (cols <= 5) return &RingBands::plan_band<5, 1>;
      if (cols <= 7) return &RingBands::plan_band<7, 1>;
    }
    if (cols <= kLanes / 2) return &RingBands::plan_band<kLanes / 2, 1>;
    return cols <= kLanes ? &RingBands::plan_band<kLanes, 1> : &RingBands::plan_band<kLanes, 2>;
  }

  template <Index kSize, Index kCount>
  void plan_band(Index col, ClassLines& lines, const Route& route) {
    const Index first_sum = kLanes + count() * kBandSums;
    Step step{{.cols = std::min(kCols, cols_ - col),
               .pitch = turner_->pitch(),
               .targets = targets_.data(),
               .sums = sums_.data() + first_sum,
               .counts = col + kCols >= cols_,
               .ahead = route.ahead,
               .fetches = route.fetches}};
    for (Index i = 0; i < kCount; ++i) step.band.lines[i] = lines.band_at(col + i * kLanes);
    if (route.panel == nullptr) {
      choose_kernels<kSize, kCount, false>(step, turner_->type());
    } else if constexpr (!Rings<kSize, kCount>::kOdd) {
      choose_kernels<kSize, kCount, true>(step, turner_->type());
      const StripPanel<double> panel{route.panel};
      for (Index i = 0; i < kCount; ++i) step.band.panel[i] = panel.column(col + i * kLanes);
    }
    steps_.push_back(step);
    list_destinations<kSize, kCount>(col, first_sum);
  }

  template <Index kSize, Index kCount, bool kStores>
  void choose_kernels(Step& step, DType type) const {
    visit_float_type(type, [&]<class T>(T) {
      step.for_one_class = y_.cols > 0
                               ? &RingLoop<T, kSize, kCount, RingRows::with_target, kStores>::add
                               : &RingLoop<T, kSize, kCount, RingRows::one_class, kStores>::add;
      step.for_classes = &RingLoop<T, kSize, kCount, RingRows::mixed, kStores>::add;
    });
  }

  template <Index kSize, Index kCount>
  void list_destinations(Index col, Index sum) {
    using Form = Rings<kSize, kCount>;
    for (const auto& product : Form::kProducts) {
      for (Index lane = 0; lane < kSize; ++lane) {
        const Index i = col + product[0].column_in(lane);
        const Index j = col + product[1].column_in(lane);
        if (std::max(i, j) >= cols_ || Form::repeats(product, lane)) continue;
        destinations_.push_back({sum + lane, place_of(i, j)});
      }
      sum += kLanes;
    }
    for (Index i = col; y_.cols > 0 && i < std::min(col + kCols, cols_); ++i) {
      destinations_.push_back({sum++, place_of(i, cols_)});
    }
  }

  Index cols_;
  MatrixView y_;
  const BandTurner* turner_;
  Workspace targets_;
  Workspace sums_;  // The target's squares, and then each band's sums.
  std::vector<Step> steps_;
  std::vector<Destination> destinations_;
  Band target_band_ = {};
  BandKernel add_targets_ = nullptr;
};

#endif

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
