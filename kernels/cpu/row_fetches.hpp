// What a loop over a block of rows prefetches, if it is too short for a Lookahead's branches.
#pragma once

#include <cstddef>
#include <vector>

#include "tallfit/view.hpp"

namespace tallfit::cpu {

/// At each row, about a row's worth of bytes. Columns that run down are fetched one after another,
/// a block's length of each.
struct RowFetches {
  RowFetches(const MatrixView& x, Index block_rows) : offsets(block_rows) {
    constexpr Index kRowsAheadBytes = 8192;
    constexpr Index kColumnAheadBytes = 1024;
    const bool down = x.row_stride() == 1;
    for (Index row = 0; row < block_rows; ++row) {
      const Index done = row * x.cols;
      const Index place =
          down ? done / block_rows * x.col_stride() + done % block_rows : row * x.row_stride();
      offsets[row] = place * size_of(x.type) + (down ? kColumnAheadBytes : kRowsAheadBytes);
    }
  }

  const std::byte* origin = nullptr;  ///< The block's first value.
  std::vector<Index> offsets;
};

}  // namespace tallfit::cpu
