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

/// What the columns hold. docs/benchmarks.md describes each kind.
enum class Data { plain, onehot, correlated, activations, layernorm };

struct Shape {
  Index rows = 0;
  Index cols = 0;
  DType type = DType::float32;
  Layout layout = Layout::row_major;
  Data data = Data::plain;
  Index classes = kClasses;
  Index targets = 1;

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// "rows" or "columns".
std::string_view name_of(Layout layout);
std::string_view name_of(Data data);

/// Of X, the targets and a label.
double bytes_per_row(const Shape& shape);

/// The fewest rows with which the shape counts as tall.
inline Index tall_rows(const Shape& shape) { return 4 * (shape.cols + shape.classes); }

struct Scale {
  Index row_factor = 1;
  double most_bytes;           ///< This bounds the rows and their spare bytes together.
  double spare_row_bytes = 0;  ///< Each row's results take this much.
  Index shrink = 1;
};

/// `shape` at each of the sizes, with its rows scaled, less any that are then no longer tall.
std::vector<Shape> scaled_shapes(std::span<const Size> sizes, Shape shape, const Scale& scale);

}  // namespace tallfit::bench
