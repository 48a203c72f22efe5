// How a tile of one of the caller's matrices lies in shared memory, and how it is copied there.
//
// A tile keeps its element type and layout. Its *lines* are the runs that are contiguous in global
// memory: rows if the matrix is row-major, and columns otherwise.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/common/arithmetic.hpp"
#include "tallfit/view.hpp"

namespace tallfit::gpu {

struct StagedTile {
  int offset = 0;      ///< Bytes from the start of the stage.
  int row_stride = 0;  ///< In bytes, as is the next.
  int col_stride = 0;
  int bytes = 0;
  int unit = 0;        ///< Bytes per copy: 16, or what the matrix's alignment allows.
  int lanes_log2 = 0;  ///< 2^this threads share a line.
};

struct TileShape {
  int rows;
  int cols;
  int row_granule;  ///< Every tile starts at a multiple of this row,
  int col_granule;  ///< and of this column.
  int threads;
  /// Lines are padded to an odd multiple of this many bytes (16 or 32), which spreads them over
  /// the banks.
  int skew;
};

inline StagedTile plan_tile(const MatrixView& view, const TileShape& shape) {
  if (view.cols == 0) return {};
  const bool by_rows = view.layout == Layout::row_major;
  const int size = size_of(view.type);
  const int lines = by_rows ? shape.rows : shape.cols;
  const int line_bytes = (by_rows ? shape.cols : shape.rows) * size;
  const int pitch = (ceil_div(line_bytes, shape.skew) | 1) * shape.skew;

  std::uint64_t misalignment = reinterpret_cast<std::uintptr_t>(view.data) | 16U;
  misalignment |= static_cast<std::uint64_t>(by_rows ? shape.col_granule : shape.row_granule) * size;
  if (by_rows || view.cols > 1) misalignment |= static_cast<std::uint64_t>(view.leading) * size;
  const int unit = 1 << std::countr_zero(misalignment);

  // A warp to a line at most, unless there are too few lines to keep the block busy.
  const auto most_lanes = std::bit_floor(static_cast<unsigned>(std::max(32, shape.threads / lines)));
  const auto lanes =
      std::min(std::bit_ceil(static_cast<unsigned>(ceil_div(line_bytes, unit))), most_lanes);
  return {.row_stride = by_rows ? pitch : size,
          .col_stride = by_rows ? size : pitch,
          .bytes = lines * pitch,
          .unit = unit,
          .lanes_log2 = std::countr_zero(lanes)};
}

}  // namespace tallfit::gpu
