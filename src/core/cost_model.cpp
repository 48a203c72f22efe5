#include "src/core/cost_model.hpp"

#include <algorithm>

namespace tallfit {
namespace {

/// Narrow products may have to be redone, so they must promise this share of the time or less.
constexpr double kWorthwhileShare = 0.8;
/// Each panel of rows pays a float64 product for each class.
constexpr double kPanelRows = 4096;
constexpr Index kMostClasses = 1024;
/// Flops for each value, to centre, measure and narrow it.
constexpr double kSweepFlops = 18;
/// The same in one sweep through the cache, beyond what a float64 pass spends on it.
constexpr double kCachedSweepFlops = 5;
constexpr double kSourceBytes = 2e9;
/// Estimates of what a GPU adds to a call: to start CUDA and load cuBLAS and cuSOLVER the first
/// time, and to launch and wait after that.
constexpr double kColdSeconds = 0.5;
constexpr double kWarmSeconds = 1e-3;

/// In seconds for each row.
class Costs {
 public:
  Costs(const Rates& rates, const Workload& work)
      : rates_(rates),
        work_(work),
        width_(static_cast<double>(work.width)),
        bytes_(width_ * static_cast<double>(size_of(work.type))),
        read_(bytes_ / (work.from_a_source    ? kSourceBytes
                        : work.in_host_memory ? rates.host_bytes
                                              : rates.memory_bytes)) {}

  double in_float64() const { return std::max(read_, triangle() / rates_.float64_products); }

  double in_narrow(DType type) const {
    const double traffic = 2 * (bytes_ + width_ * static_cast<double>(size_of(type)));
    const double sweeps =
        rates_.narrows_in_cache
            ? kCachedSweepFlops * width_ / rates_.float64_flops
            : std::max(traffic / rates_.memory_bytes, kSweepFlops * width_ / rates_.float64_flops);
    const double means =
        static_cast<double>(work_.classes) * triangle() / kPanelRows / rates_.float64_flops;
    const double rate = type == DType::float16 ? rates_.float16_products : rates_.float32_products;
    return std::max(read_, sweeps + means + triangle() / rate);
  }

  /// A pass gains about six digits with float32 and three with float16, which also needs a probe.
  double to_confirm(DType type) const {
    const bool coarse = type == DType::float16;
    const auto vectors = static_cast<double>(work_.solutions + (coarse ? 1 : 0));
    return (coarse ? 4 : 2) * std::max(read_, (4 * vectors + 2) * width_ / rates_.float64_flops);
  }

 private:
  double triangle() const { return width_ * (width_ + 1); }

  Rates rates_;
  Workload work_;
  double width_;
  double bytes_;
  double read_;
};

/// Of a float64 pass over host rows.
double pass_seconds(const Rates& rates, const Rows& rows, double flops_per_row) {
  const auto bytes = static_cast<double>(rows.x.cols * size_of(rows.x.type));
  return static_cast<double>(rows.count()) *
         std::max(bytes / rates.host_bytes, flops_per_row / rates.float64_products);
}

}  // namespace

/// Round figures from AVX2 and AVX-512 cores. They are not measured at run time, or results would
/// vary.
Rates cpu_rates(int threads, Index lanes) {
  const double memory = std::min(15e9 * threads, 200e9);
  const auto all_lanes = static_cast<double>(threads * lanes);
  return {.float64_products = 10e9 * all_lanes,
          .float32_products = 18.75e9 * all_lanes,
          .float64_flops = 5e9 * all_lanes,
          .memory_bytes = memory,
          .host_bytes = memory,
          .narrows_in_cache = true};
}

DType choose_product(const Rates& rates, const Workload& work, Precision precision) {
  if (precision == Precision::float64 || work.classes > kMostClasses) return DType::float64;
  const Costs costs(rates, work);
  const auto cost_in = [&](DType type) {
    return costs.in_narrow(type) + (precision == Precision::fast ? 0 : costs.to_confirm(type));
  };
  // float32 serves far higher conditions, which is worth a little time.
  const bool coarse =
      rates.float16_products > 0 && 1.5 * cost_in(DType::float16) < cost_in(DType::float32);
  const DType narrow = coarse ? DType::float16 : DType::float32;
  if (precision != Precision::automatic) return narrow;
  const bool tall =
      work.rows >= 2 * work.width + work.classes && work.rows > kAlwaysRefinedValues / work.width;
  return tall && cost_in(narrow) < kWorthwhileShare * costs.in_float64() ? narrow : DType::float64;
}

/// Host rows must cross the bus, which is slower than the CPU's memory, so only arithmetic can
/// repay it.
bool gpu_gains(const Rows& rows, double flops_per_row, const Rates& cpu, GpuState state,
               const std::function<std::optional<Rates>()>& ask_gpu) {
  const double spare_seconds = pass_seconds(cpu, rows, flops_per_row) -
                               (state == GpuState::warm ? kWarmSeconds : kColdSeconds);
  if (flops_per_row <= 0 || spare_seconds <= 0) return false;
  const std::optional<Rates> gpu = ask_gpu();
  return gpu && pass_seconds(*gpu, rows, flops_per_row) < spare_seconds;
}

}  // namespace tallfit
