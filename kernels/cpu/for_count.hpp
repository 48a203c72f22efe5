// From a count that is known only at run time to the kernel that was compiled for it.
#pragma once

#include <array>
#include <utility>

#include "tallfit/view.hpp"

namespace tallfit::cpu {

/// Returns an array of `make<1>()` to `make<kMost>()`.
template <Index kMost, class Make>
constexpr auto for_each_count(Make make) {
  return [&]<Index... kIndices>(std::integer_sequence<Index, kIndices...>) {
    using Made = decltype(make.template operator()<1>());
    return std::array<Made, kMost> { make.template operator()<kIndices + 1>()... };
  }(std::make_integer_sequence<Index, kMost>());
}

/// Returns `make<count>()`, for a count from 1 to kMost.
template <Index kMost, class Make>
auto for_count(Index count, Make make) {
  return for_each_count<kMost>(make)[count - 1];
}

}  // namespace tallfit::cpu
