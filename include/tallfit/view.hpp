// Borrowed views of the caller's arrays, in host or device memory.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "tallfit/device.hpp"

namespace tallfit {

using Index = std::int64_t;

/// The bits of an IEEE binary16 or a bfloat16: layout-compatible with __half and __nv_bfloat16.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

enum class DType { float64, float32, float16, bfloat16, int32, int64 };

constexpr int size_of(DType type) {
  if (type == DType::float64 || type == DType::int64) return 8;
  return type == DType::float32 || type == DType::int32 ? 4 : 2;
}

constexpr bool is_integer(DType type) { return type == DType::int32 || type == DType::int64; }

template <class T>
constexpr DType dtype_of() {
  using Element = std::remove_const_t<T>;
  if constexpr (std::same_as<Element, double>) {
    return DType::float64;
  } else if constexpr (std::same_as<Element, float>) {
    return DType::float32;
  } else if constexpr (std::same_as<Element, Float16>) {
    return DType::float16;
  } else if constexpr (std::same_as<Element, BFloat16>) {
    return DType::bfloat16;
  } else {
    static_assert(std::signed_integral<Element> && sizeof(Element) >= 4,
                  "elements are double, float, Float16, BFloat16, int32_t or int64_t");
    return sizeof(Element) == 4 ? DType::int32 : DType::int64;
  }
}

enum class Layout { row_major, column_major };

/// A matrix that someone else owns. `data` needs only the alignment of one element.
template <class Void>
struct BasicView {
  Void* data = nullptr;
  DType type = DType::float64;
  Index rows = 0;
  Index cols = 0;
  Layout layout = Layout::row_major;
  Index leading = 0;  ///< Elements from one row to the next, or one column if column-major.
  Device device = Device::cpu();  ///< Where `data` lives.

  constexpr Index row_stride() const { return layout == Layout::row_major ? leading : 1; }
  constexpr Index col_stride() const { return layout == Layout::row_major ? 1 : leading; }

  /// The address of an element.
  constexpr auto* at(Index row, Index col) const {
    using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
    return static_cast<Byte*>(data) + (row * row_stride() + col * col_stride()) * size_of(type);
  }

  /// The same view, declared to be in the memory of `where`.
  constexpr BasicView on(Device where) const {
    return {data, type, rows, cols, layout, leading, where};
  }

  /// Parts of the view. The ranges are not checked.
  constexpr BasicView row_range(Index first, Index count) const {
    return {data ? at(first, 0) : nullptr, type, count, cols, layout, leading, device};
  }
  constexpr BasicView col_range(Index first, Index count) const {
    return {data ? at(0, first) : nullptr, type, rows, count, layout, leading, device};
  }

  /// An output can be read as an input.
  template <std::same_as<const void> Const>
  constexpr operator BasicView<Const>() const {
    return {data, type, rows, cols, layout, leading, device};
  }
};

/// An input, which tallfit never writes to. A default-constructed one means "not given".
using MatrixView = BasicView<const void>;
/// Memory of the caller's that receives a result.
using OutputView = BasicView<void>;

template <class T>
using ViewOf = std::conditional_t<std::is_const_v<T>, MatrixView, OutputView>;

/// Views of host memory; add `.on(Device::cuda())` for device memory. `leading` = 0 means dense.
template <class T>
constexpr ViewOf<T> row_major(T* data, Index rows, Index cols, Index leading = 0) {
  return {data, dtype_of<T>(), rows, cols, Layout::row_major, leading != 0 ? leading : cols};
}

template <class T>
constexpr ViewOf<T> column_major(T* data, Index rows, Index cols, Index leading = 0) {
  return {data, dtype_of<T>(), rows, cols, Layout::column_major, leading != 0 ? leading : rows};
}

/// One value for each row: a target, weights or labels.
template <class T>
constexpr ViewOf<T> column(T* data, Index rows) {
  return column_major(data, rows, 1);
}

/// The same for a contiguous host container, such as a std::vector.
template <class Container>
constexpr auto column(Container& values) {
  return column(std::data(values), static_cast<Index>(std::size(values)));
}

}  // namespace tallfit
