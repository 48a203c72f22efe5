// Reading one element of any type, on the host and on the device.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "tallfit/view.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#define TALLFIT_HOST_DEVICE __host__ __device__
#else
#define TALLFIT_HOST_DEVICE
#endif

namespace tallfit {

template <class T>
TALLFIT_HOST_DEVICE double to_double(T value) {
  return static_cast<double>(value);
}

TALLFIT_HOST_DEVICE inline double to_double(BFloat16 value) {
#ifdef __CUDA_ARCH__
  return __uint_as_float(std::uint32_t{value.bits} << 16);
#else
  return std::bit_cast<float>(std::uint32_t{value.bits} << 16);
#endif
}

TALLFIT_HOST_DEVICE inline double to_double(Float16 value) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(value.bits));
#else
  const std::uint32_t exponent = value.bits >> 10 & 31U;
  const std::uint32_t fraction = value.bits & 1023U;
  // A normal number moves its exponent's bias from 15 to 127; infinity and NaN keep all ones.
  const std::uint32_t wide_exponent = exponent == 31 ? 255 : exponent + 112;
  const double magnitude = exponent == 0
                               ? fraction * 0x1p-24
                               : std::bit_cast<float>(wide_exponent << 23 | fraction << 13);
  return (value.bits & 0x8000U) != 0 ? -magnitude : magnitude;
#endif
}

/// The types that the passes read in place: these for labels, the floats for X, and both for the
/// rest. Views of any other type are packed first.
constexpr bool is_wide_integer(DType type) { return type == DType::int32 || type == DType::int64; }

/// For a float or a wide integer.
TALLFIT_HOST_DEVICE inline double load_double(const void* address, DType type) {
  switch (type) {
    case DType::float64:
      return *static_cast<const double*>(address);
    case DType::float32:
      return *static_cast<const float*>(address);
    case DType::float16:
      return to_double(*static_cast<const Float16*>(address));
    case DType::bfloat16:
      return to_double(*static_cast<const BFloat16*>(address));
    case DType::int32:
      return *static_cast<const std::int32_t*>(address);
    default:
      return to_double(*static_cast<const std::int64_t*>(address));
  }
}

TALLFIT_HOST_DEVICE inline double load_double(const MatrixView& view, Index row, Index col) {
  return load_double(view.at(row, col), view.type);
}

TALLFIT_HOST_DEVICE inline std::int64_t load_label(const void* address, DType type) {
  return type == DType::int32 ? *static_cast<const std::int32_t*>(address)
                              : *static_cast<const std::int64_t*>(address);
}

/// Calls `function` with a value of the floating-point type that `type` names.
template <class Function>
constexpr decltype(auto) visit_float_type(DType type, Function&& function) {
  switch (type) {
    case DType::float64:
      return function(double{});
    case DType::float32:
      return function(float{});
    case DType::float16:
      return function(Float16{});
    default:
      return function(BFloat16{});
  }
}

/// The same for floats and wide integers.
template <class Function>
constexpr decltype(auto) visit_type(DType type, Function&& function) {
  if (type == DType::int32) return function(std::int32_t{});
  if (type == DType::int64) return function(std::int64_t{});
  return visit_float_type(type, function);
}

}  // namespace tallfit
