#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/cpu_ceilings.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include <benchmark/benchmark.h>
#include <cblas.h>
#include <omp.h>

#include <vector>

#include "bench/ceilings.hpp"
#include "tallfit/buffer.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Reads four streams at once, which keeps more misses in flight than one does.
double read_all(const double* values, Index count) {
  const hn::ScalableTag<double> tag;
  const Index quarter = count / 4;
  const auto lanes = static_cast<Index>(hn::Lanes(tag));
  auto sum = hn::Zero(tag);
  for (const double* at = values; at + lanes <= values + quarter; at += lanes) {
    const auto low = hn::Or(hn::LoadU(tag, at), hn::LoadU(tag, at + quarter));
    const auto high = hn::Or(hn::LoadU(tag, at + 2 * quarter), hn::LoadU(tag, at + 3 * quarter));
    sum = hn::Or(sum, hn::Or(low, high));
  }
  return hn::GetLane(hn::SumOfLanes(tag, sum));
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
  benchmark::DoNotOptimize(hn::GetLane(hn::SumOfLanes(tag, sum)));
  return 2.0 * kChains * static_cast<double>(hn::Lanes(tag)) * static_cast<double>(rounds);
}

}  // namespace tallfit::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallfit::bench {

HWY_EXPORT(read_all);
HWY_EXPORT(multiply_in_registers);

Ceilings measure_cpu_ceilings(Index shrink) {
  Context context({.device = Device::cpu()});
  DeviceBuffer<double> buffer(context,
                              (Index{128} << 20) / shrink);  // On huge pages, like the rows.
  const std::span values(buffer.data(), buffer.size());
  std::ranges::fill(values, 0.7);
  const double read_seconds = best_seconds(8, [&] {
#pragma omp parallel
    {
      const Index share = std::ssize(values) / omp_get_num_threads();
      benchmark::DoNotOptimize(
          HWY_DYNAMIC_DISPATCH(read_all)(values.data() + share * omp_get_thread_num(), share));
    }
  });

  double loop_flops = 0;
  const double loop_seconds = best_seconds(8, [&] {
    loop_flops = 0;
#pragma omp parallel reduction(+ : loop_flops)
    loop_flops += HWY_DYNAMIC_DISPATCH(multiply_in_registers)(20'000'000 / shrink, 0.5);
  });

  const int n = shrink == 1 ? 2048 : 64;
  std::vector<double> product(Index{n} * n);
  const double gemm_seconds = best_seconds(3, [&] {
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, n, n, n, 1, values.data(), n,
                values.data(), n, 0, product.data(), n);
  });
  return {8.0 * static_cast<double>(values.size()) / read_seconds,
          std::max(loop_flops / loop_seconds, 2.0 * n * n * n / gemm_seconds)};
}

}  // namespace tallfit::bench
#endif
