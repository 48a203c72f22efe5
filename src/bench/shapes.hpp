// The shapes that the benchmarks run on.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "tallfit/view.hpp"

namespace tallfit::bench {

inline constexpr Index kClasses = 10;

struct Size {
  Index rows;
  Index cols;
};

inline constexpr std::array<Size, 4> kStandardSizes{
    {{4'000'000, 16}, {1'000'000, 64}, {250'000, 256}, {60'000, 1024}}};
/// Widths that fill no vector and no tile.
inline constexpr std::array<Size, 3> kOddSizes{{{20'000'000, 3}, {9'000'000, 7}, {630'000, 101}}};
/// A GPU would finish those before its launches had ceased to matter.
inline constexpr Index kGpuRowFactor = 32;

struct Shape {
  Index rows;
  Index cols;
  DType type;
  Layout layout;

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// "rows" or "columns".
std::string_view name_of(Layout layout);

/// Of X, a target and a label.
double bytes_per_row(Index cols, DType type);

struct Scale {
  Index row_factor = 1;
  double most_bytes;           ///< This bounds the rows and their spare bytes together.
  double spare_row_bytes = 0;  ///< Each row's results take this much.
  Index shrink = 1;
};

/// The sizes with their rows scaled, less any that are then no longer tall.
std::vector<Shape> scaled_shapes(std::span<const Size> sizes, DType type, Layout layout,
                                 const Scale& scale);

}  // namespace tallfit::bench
