// What a pass would cost, by a device's peak rates. It chooses the device and the product type.
#pragma once

#include <functional>
#include <optional>

#include "kernels/common/rows.hpp"
#include "tallfit/precision.hpp"

namespace tallfit {

/// On so few values a pass costs nothing, so a fit is refined to all its digits.
inline constexpr Index kAlwaysRefinedValues = 100'000;

/// For each second. Only their ratios matter, but for the choice between devices.
struct Rates {
  /// Flops of a scatter's triangle, by the type of its products. 0 if the device has none.
  double float64_products = 0;
  double float32_products = 0;
  double float16_products = 0;
  double float64_flops = 0;  ///< Outside matrix products.
  double memory_bytes = 0;
  double host_bytes = 0;          ///< From the host's memory.
  bool narrows_in_cache = false;  ///< If not, narrow rows are written to memory and read again.
};

/// `lanes` is the doubles in a vector.
Rates cpu_rates(int threads, Index lanes);

/// From ordinary host memory to a GPU. An estimate: staging through pinned chunks, not the link,
/// is taken to be the limit.
inline constexpr double kBusBytesPerSecond = 10e9;

/// The moments pass of a fit.
struct Workload {
  Index rows = 0;
  Index width = 0;
  DType type = DType::float32;
  bool in_host_memory = false;
  bool from_a_source = false;
  Index classes = 1;
  Index solutions = 1;  ///< The vectors that confirming would refine.
};

/// What `precision` comes to for a result that refinement cannot confirm.
constexpr Precision unconfirmed(Precision precision) {
  return precision == Precision::fast ? precision : Precision::float64;
}

/// float64, or the narrow type that `precision` calls for.
DType choose_product(const Rates& rates, const Workload& work, Precision precision);

/// Whether a context has yet started the GPU, and loaded its libraries.
enum class GpuState { cold, warm };

/// Whether a float64 pass over host rows would end sooner on a GPU. `ask_gpu` gives its rates, if
/// there is one. That starts the driver, so it is not called for a job too small to gain.
bool gpu_gains(const Rows& rows, double flops_per_row, const Rates& cpu, GpuState state,
               const std::function<std::optional<Rates>()>& ask_gpu);

}  // namespace tallfit
