// How a tile of one of the caller's matrices lies in shared memory, and how it is copied there.
//
// A tile keeps its element type and layout. Its *lines* are the runs that are contiguous in global
// memory: rows if the matrix is row-major, and columns otherwise. Each is padded to an odd multiple
// of 16 bytes, so that a warp whose lanes read one row each meets no bank conflict. A *packed* tile
// is a single line instead, so that dense rows of any length are copied 16 bytes at a time.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/common/arithmetic.hpp"
#include "tallfit/view.hpp"

namespace tallfit::gpu {

/// The threads that copy one tile together.
inline constexpr int kCopyThreads = 128;

struct StagedTile {
  MatrixView view;     ///< The whole matrix, in global memory.
  int offset = 0;      ///< Bytes from the start of the stage.
  int row_stride = 0;  ///< In bytes, as are the next three.
  int col_stride = 0;
  int bytes = 0;
  int unit = 0;        ///< Of one copy: 16, or what the matrix's alignment allows.
  int lanes_log2 = 0;  ///< 2^this threads share a line.
  bool packed = false;
};

struct TileShape {
  int rows;
  int cols;
  int row_granule;        ///< Every tile starts at a multiple of this row,
  int col_granule;        ///< and of this column.
  bool may_pack = false;  ///< The kernel does not need rows that start on 16 bytes.
};

inline StagedTile plan_tile(const MatrixView& view, const TileShape& shape) {
  if (view.cols == 0) return {};
  const bool by_rows = view.layout == Layout::row_major;
  const int size = size_of(view.type);
  const int cols = static_cast<int>(std::min<Index>(view.cols, shape.cols));
  const int lines = by_rows ? shape.rows : cols;
  const int line_bytes = (by_rows ? cols : shape.rows) * size;
  const int pitch = (ceil_div(line_bytes, 16) | 1) * 16;

  std::uint64_t misalignment = reinterpret_cast<std::uintptr_t>(view.data) | 16U;
  if (shape.may_pack && by_rows && view.leading == cols && line_bytes % 32 != 0) {
    misalignment |= static_cast<std::uint64_t>(shape.row_granule) * line_bytes;
    return {.view = view,
            .row_stride = line_bytes,
            .col_stride = size,
            .bytes = round_up(lines * line_bytes, 16),
            .unit = 1 << std::countr_zero(misalignment),
            .packed = true};
  }
  misalignment |=
      static_cast<std::uint64_t>(by_rows ? shape.col_granule : shape.row_granule) * size;
  if (by_rows || view.cols > 1) misalignment |= static_cast<std::uint64_t>(view.leading) * size;
  const int unit = 1 << std::countr_zero(misalignment);

  const auto units = static_cast<unsigned>(std::min(ceil_div(line_bytes, unit), kCopyThreads));
  return {.view = view,
          .row_stride = by_rows ? pitch : size,
          .col_stride = by_rows ? size : pitch,
          .bytes = lines * pitch,
          .unit = unit,
          .lanes_log2 = std::countr_zero(std::bit_ceil(units))};
}

}  // namespace tallfit::gpu
