#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/bench/cpu_ceilings.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include <cblas.h>
#include <omp.h>

#include <vector>

#include "src/bench/ceilings.hpp"
#include "src/bench/timing.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Makes the compiler work out `value`, though nothing uses it.
void keep(double value) { asm volatile("" : : "g"(value)); }

/// Reads four streams at once, which keeps more misses in flight than one does.
void read_all(const double* values, Index count) {
  const hn::ScalableTag<double> tag;
  const Index quarter = count / 4;
  const auto lanes = static_cast<Index>(hn::Lanes(tag));
  auto sum = hn::Zero(tag);
  for (const double* at = values; at + lanes <= values + quarter; at += lanes) {
    const auto low = hn::Or(hn::LoadU(tag, at), hn::LoadU(tag, at + quarter));
    const auto high = hn::Or(hn::LoadU(tag, at + 2 * quarter), hn::LoadU(tag, at + 3 * quarter));
    sum = hn::Or(sum, hn::Or(low, high));
  }
  keep(hn::GetLane(hn::SumOfLanes(tag, sum)));
}

/// Returns the flops that it did.
double multiply_in_registers(Index rounds, double factor) {
  constexpr int kChains = 12;
  const hn::ScalableTag<double> tag;
  const auto multiplier = hn::Set(tag, factor);
  hn::Vec<decltype(tag)> chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = hn::Set(tag, factor + i);
  for (Index round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (auto& chain : chains) chain = hn::MulAdd(chain, multiplier, multiplier);
  }
  auto sum = hn::Zero(tag);
  for (const auto& chain : chains) sum = hn::Add(sum, chain);
  keep(hn::GetLane(hn::SumOfLanes(tag, sum)));
  return 2.0 * kChains * static_cast<double>(hn::Lanes(tag)) * static_cast<double>(rounds);
}

}  // namespace tallfit::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallfit::bench {

HWY_EXPORT(read_all);
HWY_EXPORT(multiply_in_registers);

CpuGauge::CpuGauge(Index shrink) : shrink_(shrink) {
  const int n = shrink == 1 ? 2048 : 64;
  Context context({.device = Device::cpu()});
  // On huge pages, like the rows. Each thread first touches the share that it will read.
  const Index count = std::max(kProbeBytes / 8 / shrink, Index{n} * n);
  values_ = DeviceBuffer<double>(context, count);
  double* const values = values_.data();
#pragma omp parallel for schedule(static)
  for (Index i = 0; i < count; ++i) values[i] = 0.7;

  std::vector<double> product(Index{n} * n);
  const double gemm_seconds = best_seconds(3, [&] {
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, n, n, n, 1, values, n, values, n, 0,
                product.data(), n);
  });
  best_.flops_per_second = 2.0 * n * n * n / gemm_seconds;
  sample();
}

Ceilings CpuGauge::sample(int tries) {
  // Many short runs are likelier than a few long ones to meet a quiet moment.
  const Index rounds = std::max(Index{1}, 2'000'000 / shrink_);
  double flops = 0;
  const double loop_seconds = best_seconds(shrink_ == 1 ? 6 * tries : 1, [&] {
    flops = 0;
#pragma omp parallel reduction(+ : flops)
    flops += HWY_DYNAMIC_DISPATCH(multiply_in_registers)(rounds, 0.5);
  });

  const auto count = static_cast<Index>(values_.size());
  const double read_seconds = best_seconds(shrink_ == 1 ? tries : 1, [&] {
#pragma omp parallel
    {
      const Index share = count / omp_get_num_threads();
      HWY_DYNAMIC_DISPATCH(read_all)(values_.data() + share * omp_get_thread_num(), share);
    }
  });

  const Ceilings reading{8.0 * static_cast<double>(count) / read_seconds, flops / loop_seconds};
  best_ = {std::max(best_.bytes_per_second, reading.bytes_per_second),
           std::max(best_.flops_per_second, reading.flops_per_second)};
  return reading;
}

}  // namespace tallfit::bench
#endif
