// The rings for some thin rows, and where their sums belong. Compiled once for each Highway target,
// and empty for all but AVX-512.
#if defined(TALLFIT_CPU_RING_PLAN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_RING_PLAN_INL
#undef TALLFIT_CPU_RING_PLAN_INL
#else
#define TALLFIT_CPU_RING_PLAN_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/cpu/rings-inl.hpp"
#include "kernels/cpu/thin_bands-inl.hpp"
#include "kernels/cpu/thin_form-inl.hpp"
#include "kernels/cpu/workspace.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

#if TALLFIT_AVX512

class RingPlan final : public ThinForm {
 public:
  /// For one class, bands are quicker if two rows share a load, or a second ring is half empty.
  static bool suits(const Rows& rows, Index classes) {
    const MatrixView& x = rows.x;
    if (runs_down(x) || x.cols > 2 * kLanes || rows.y.cols > 1) return false;
    const bool sparse = x.cols > kLanes && x.cols <= kLanes + kLanes / 2;
    return classes > 1 || (!ShortRows::suit(x) && !sparse);
  }

  RingPlan(const Rows& rows, ClassLines& lines)
      : x_(rows.x),
        y_(rows.y),
        block_{.cols = x_.cols,
               .pitch = x_.row_stride(),
               .lines = {lines.band_at(0), x_.cols > kLanes ? lines.band_at(kLanes) : nullptr},
               .targets = targets_.data(),
               .sums = sums_.data() + kLanes} {
    if (x_.cols <= kLanes / 2) {
      choose_rings<kLanes / 2, 1>();
    } else if (x_.cols <= kLanes) {
      choose_rings<kLanes, 1>();
    } else {
      choose_rings<kLanes, 2>();
    }
    if (y_.cols == 0) return;
    const Index row_bytes = y_.row_stride() * size_of(y_.type);
    target_band_ = {.pitch = band_pitch(y_),
                    .lines = lines.band_at(x_.cols),
                    .panel = targets_.data(),
                    .panel_pitch = kLanes,
                    .sums = sums_.data(),
                    .fetch = {2 * kRows * row_bytes, kLanes * row_bytes}};
    add_targets_ = band_kernel<OneClassReader, true, false>(y_);
  }

  Index block_rows() const override { return kRows; }
  void clear() override { sums_.clear(); }

  void add(Index first, Index count, const int* places, bool uniform) override {
    if (y_.cols > 0) add_targets_(target_band_, y_.at(first, 0), places, count / kThinRoundRows);
    (uniform ? for_one_class_ : for_classes_)(block_, x_.at(first, 0), places, count);
  }

  void fold_into(double* products) const override {
    if (y_.cols > 0) products[place_of(x_.cols, x_.cols)] += std::reduce(sums_.data(), block_.sums);
    for (const Destination& to : destinations_) products[to.product] += block_.sums[to.sum];
  }

 private:
  using Kernel = void (*)(const RingBlock&, const std::byte*, const int*, Index);

  struct Destination {
    Index sum;
    Index product;
  };

  static constexpr Index kRows = 256;

  Index place_of(Index i, Index j) const {
    return std::min(i, j) * (x_.cols + y_.cols) + std::max(i, j);
  }

  template <Index kSize, Index kCount>
  void choose_rings() {
    visit_float_type(x_.type, [&]<class T>(T) {
      for_one_class_ = y_.cols > 0 ? &RingLoop<T, kSize, kCount, RingRows::with_target>::add
                                   : &RingLoop<T, kSize, kCount, RingRows::one_class>::add;
      for_classes_ = &RingLoop<T, kSize, kCount, RingRows::mixed>::add;
    });
    using Form = Rings<kSize, kCount>;
    Index first = 0;
    for (const auto& product : Form::kProducts) {
      for (Index lane = 0; lane < kSize; ++lane) {
        const Index i = product[0].column_in(lane);
        const Index j = product[1].column_in(lane);
        if (std::max(i, j) >= x_.cols || Form::repeats(product, lane)) continue;
        destinations_.push_back({first + lane, place_of(i, j)});
      }
      first += kLanes;
    }
    for (Index i = 0; y_.cols > 0 && i < x_.cols; ++i) {
      destinations_.push_back({first + i, place_of(i, x_.cols)});
    }
  }

  MatrixView x_;
  MatrixView y_;
  Workspace targets_{kRows};
  Workspace sums_{kRegisters * kLanes};  // The target's squares, and then the rings' sums.
  RingBlock block_;
  std::vector<Destination> destinations_;
  Kernel for_one_class_ = nullptr;
  Kernel for_classes_ = nullptr;
  Band target_band_ = {};
  BandKernel add_targets_ = nullptr;
};

#endif

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
