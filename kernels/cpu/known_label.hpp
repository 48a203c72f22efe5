// The CPU's moments passes check each label as they go, so they may run on a guess at the classes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "kernels/common/census.hpp"
#include "kernels/common/rows.hpp"

namespace tallfit::cpu {

inline int known_place(const ClassLookup& lookup, std::int64_t label) {
  const int place = lookup(label);
  if (lookup.label_at(place) != label) throw UnknownLabel();
  return place;
}

/// Whether labels lie in a range, in a form that vectorises. The range spans less than half of T.
template <class T>
class RangeCheck {
 public:
  RangeCheck(std::int64_t lowest, std::int64_t highest)
      : lowest_(static_cast<Bits>(lowest)), span_(static_cast<Bits>(highest) - lowest_) {}

  /// Returns the label's distance from the lowest.
  unsigned take(T label) {
    const Bits place = static_cast<Bits>(label) - lowest_;
    // AVX2 has no 64-bit maximum.
    seen_ = sizeof(T) == 4 ? std::max(seen_, place) : seen_ | place | (span_ - place);
    return static_cast<unsigned>(place);
  }

  bool passed() const { return sizeof(T) == 4 ? seen_ <= span_ : static_cast<T>(seen_) >= 0; }

 private:
  using Bits = std::make_unsigned_t<T>;

  Bits lowest_;
  Bits span_;
  Bits seen_ = 0;
};

}  // namespace tallfit::cpu
