// Moving rows of any element type into float64 vectors. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_VECTORS_INL
#undef TALLFIT_CPU_VECTORS_INL
#else
#define TALLFIT_CPU_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <type_traits>

#include "kernels/common/element.hpp"

// Whether this target has 32 registers of 8 doubles, and shuffles that Highway does not offer.
#undef TALLFIT_AVX512
#define TALLFIT_AVX512 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
using Vector = hn::Vec<Doubles>;
inline constexpr Doubles kDoubles;
template <class Real>
inline constexpr Index kLanesOf = hn::MaxLanes(hn::ScalableTag<Real>());
inline constexpr Index kLanes = kLanesOf<double>;
inline constexpr Index kRegisters = TALLFIT_AVX512 ? 32 : 16;

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_doubles(Tag doubles, const double* from) {
  return hn::LoadU(doubles, from);
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_doubles(Tag doubles, const float* from) {
  return hn::PromoteTo(doubles, hn::LoadU(hn::Rebind<float, Tag>(), from));
}

template <class Tag, class T>
  requires(sizeof(T) == 2)
HWY_INLINE hn::Vec<Tag> load_doubles(Tag doubles, const T* from) {
  const hn::Rebind<std::uint32_t, Tag> words;
  const hn::Rebind<float, Tag> floats;
  const auto halves = hn::LoadU(hn::Rebind<std::uint16_t, Tag>(), &from->bits);
  const auto bits = hn::PromoteTo(words, halves);
  if constexpr (std::is_same_v<T, BFloat16>) {
    return hn::PromoteTo(doubles, hn::BitCast(floats, hn::ShiftLeft<16>(bits)));
  } else {
    // Without F16C, Highway turns infinity and NaN into numbers. All ones is a NaN.
    const auto exponent = hn::Set(words, 0x7C00);
    const auto special = hn::VecFromMask(words, hn::Eq(hn::And(bits, exponent), exponent));
    const hn::Rebind<hwy::float16_t, Tag> float16s;
    const auto value =
        hn::PromoteTo(floats, hn::LoadU(float16s, reinterpret_cast<const hwy::float16_t*>(from)));
    return hn::PromoteTo(doubles, hn::Or(value, hn::BitCast(floats, special)));
  }
}

template <class T>
HWY_INLINE Vector load_doubles(const T* from) {
  return load_doubles(kDoubles, from);
}

/// sum += a · b, for a tile that fills the registers. Left to itself, GCC lets the sums wander from
/// register to register until some spill, and loads a shared operand again for each product.
template <class Values>
HWY_INLINE void add_product(Values& sum, Values a, Values b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  auto total = sum.raw;
  const auto left = a.raw;
  const auto right = b.raw;
  if constexpr (std::is_same_v<hn::TFromV<Values>, double>) {
    asm("vfmadd231pd %2, %1, %0" : "+v"(total) : "v"(left), "v"(right));
  } else {
    asm("vfmadd231ps %2, %1, %0" : "+v"(total) : "v"(left), "v"(right));
  }
  sum = Values{total};
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

/// Stores at least the first `count` lanes. A narrower store is less likely to cross a cache line.
template <class Values>
HWY_INLINE void store_first(Index count, Values values, double* to) {
  constexpr hn::DFromV<Values> kTag;
  if constexpr (constexpr Index kHalf = hn::MaxLanes(kTag) / 2; kHalf >= 2) {
    if (count <= kHalf) return store_first(count, hn::LowerHalf(values), to);
  }
  hn::StoreU(values, kTag, to);
}

template <class Real, class Values>
HWY_INLINE void add_to(Real* total, Values values) {
  constexpr hn::DFromV<Values> kReals;
  hn::StoreU(hn::Add(values, hn::LoadU(kReals, total)), kReals, total);
}

template <class Values, std::size_t kCount>
HWY_INLINE void zero(Values (&sums)[kCount]) {
#pragma GCC unroll 32  // Or GCC makes it a `rep stos`, which takes longer than a short loop.
  for (std::size_t i = 0; i < kCount; ++i) sums[i] = hn::Zero(hn::DFromV<Values>());
}

template <std::size_t kCount>
HWY_INLINE Vector total_of(const Vector (&sums)[kCount]) {
  Vector total = sums[0];
  for (std::size_t i = 1; i < kCount; ++i) total = hn::Add(total, sums[i]);
  return total;
}

HWY_INLINE double sum_of_lanes(Vector values) {
  return hn::GetLane(hn::SumOfLanes(kDoubles, values));
}

/// Transposes a square with sides of 16 bytes, by log₂(side) perfect shuffles.
template <class T>
HWY_INLINE void transpose_square(const T* from, Index from_stride, T* to, Index to_stride) {
  constexpr Index kSide = 16 / sizeof(T);
#if HWY_TARGET == HWY_SCALAR
  for (Index i = 0; i < kSide; ++i) {
    for (Index j = 0; j < kSide; ++j) to[j * to_stride + i] = from[i * from_stride + j];
  }
#else
  using Bits = hwy::UnsignedFromSize<sizeof(T)>;
  const hn::Full128<Bits> tag;
  const hn::Full128<std::uint8_t> bytes;
  hn::Vec<decltype(tag)> lines[kSide];
  for (Index i = 0; i < kSide; ++i) {
    const auto* line = reinterpret_cast<const std::uint8_t*>(from + i * from_stride);
    lines[i] = hn::BitCast(tag, hn::LoadU(bytes, line));
  }
  for (Index round = 1; round < kSide; round *= 2) {
    hn::Vec<decltype(tag)> next[kSide];
    for (Index i = 0; i < kSide / 2; ++i) {
      next[2 * i] = hn::InterleaveLower(tag, lines[i], lines[i + kSide / 2]);
      next[2 * i + 1] = hn::InterleaveUpper(tag, lines[i], lines[i + kSide / 2]);
    }
    for (Index i = 0; i < kSide; ++i) lines[i] = next[i];
  }
  for (Index i = 0; i < kSide; ++i) {
    auto* line = reinterpret_cast<std::uint8_t*>(to + i * to_stride);
    hn::StoreU(hn::BitCast(bytes, lines[i]), bytes, line);
  }
#endif
}

/// to[j][i] = from[i][j], for `lines` values of i and `length` values of j.
template <class T>
void transpose(const T* from, Index from_stride, Index lines, Index length, T* to,
               Index to_stride) {
  constexpr Index kSide = 16 / sizeof(T);
  if (lines < kSide || length < kSide) {
    for (Index i = 0; i < lines; ++i) {
      for (Index j = 0; j < length; ++j) to[j * to_stride + i] = from[i * from_stride + j];
    }
    return;
  }
  // The last square each way overlaps the one before it.
  for (Index top = 0; top < lines; top += kSide) {
    const Index i = std::min(top, lines - kSide);
    const auto turn = [&](Index j) HWY_ATTR {
      transpose_square(from + i * from_stride + j, from_stride, to + j * to_stride + i, to_stride);
    };
    for (Index j = 0; j + kSide <= length; j += kSide) turn(j);
    if (length % kSide != 0) turn(length - kSide);
  }
}

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
