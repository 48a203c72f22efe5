// The fewest mma instructions that cover a symmetric matrix of 8 × 8 blocks.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/arithmetic.hpp"

namespace tallfit::gpu {

/// One instruction gives two blocks of a column: (top, col) and (bottom, col).
struct BlockPair {
  std::uint8_t top = 0;
  std::uint8_t bottom = 0;  ///< If it repeats `top`, that half of the instruction is spare.
  std::uint8_t col = 0;
};

template <int kMaxBlocks>
struct TriangleSchedule {
  BlockPair pairs[ceil_div(kMaxBlocks * (kMaxBlocks + 1) / 2, 2)];
  int count = 0;

  /// A column of the upper triangle with an odd count of blocks hands one to the column before,
  /// which takes its mirror image. So only the first column can be left with a spare half.
  explicit constexpr TriangleSchedule(int blocks) {
    bool received = false;
    for (int col = blocks - 1; col >= 0; --col) {
      const bool hands_over = col > 0 && (col + 1 + received) % 2 != 0;
      std::uint8_t rows[kMaxBlocks + 1] = {};
      int length = 0;
      for (int row = 0; row <= col + received; ++row) {
        if (!hands_over || row != col - 1) rows[length++] = static_cast<std::uint8_t>(row);
      }
      for (int i = 0; i < length; i += 2) {
        pairs[count++] = {rows[i], rows[std::min(i + 1, length - 1)],
                          static_cast<std::uint8_t>(col)};
      }
      received = hands_over;
    }
    // Instructions with the same first operand then follow each other, and can share its registers.
    std::sort(pairs, pairs + count, [](BlockPair a, BlockPair b) {
      return (a.top << 16 | a.bottom << 8 | a.col) < (b.top << 16 | b.bottom << 8 | b.col);
    });
  }
};

}  // namespace tallfit::gpu
