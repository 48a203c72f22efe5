// Integer rounding for tiles and grids.
#pragma once

#include <type_traits>

namespace tallfit {

template <class T>
constexpr T ceil_div(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// The largest part, if `count` is cut as evenly as can be into the fewest parts of at most `most`.
template <class T>
constexpr T even_share(T count, std::type_identity_t<T> most) {
  return ceil_div(count, ceil_div(count, most));
}

}  // namespace tallfit
