// Fetches the next block of rows while the present one is multiplied. Hardware prefetchers fall
// idle during the product, which would add the memory time to the arithmetic time.
#pragma once

#include <cstdint>

#include "tallfit/view.hpp"

namespace tallfit::cpu {

class Prefetcher {
 public:
  Prefetcher() = default;

  explicit Prefetcher(const MatrixView& block) {
    const bool by_rows = block.layout == Layout::row_major;
    const Index length = by_rows ? block.cols : block.rows;
    const Index lines = by_rows ? block.rows : block.cols;
    const bool dense = length == block.leading;
    line_bytes_ = (dense ? lines * length : length) * size_of(block.type);
    stride_ = block.leading * size_of(block.type);
    lines_left_ = length == 0 ? 0 : dense && lines > 0 ? 1 : lines;
    line_ = static_cast<const char*>(block.data);
  }

  /// Asks for two more cache lines: few enough not to stall on outstanding misses.
  void advance() {
    if (lines_left_ == 0) return;
    prefetch(offset_);
    prefetch(offset_ + kCacheLine);
    offset_ += 2 * kCacheLine;
    if (offset_ >= line_bytes_) {
      offset_ = 0;
      if (--lines_left_ != 0) line_ += stride_;
    }
  }

 private:
  static constexpr Index kCacheLine = 64;

  void prefetch(Index offset) const { __builtin_prefetch(line_ + offset, 0, 2); }

  const char* line_ = nullptr;
  Index offset_ = 0;
  Index line_bytes_ = 0;
  Index stride_ = 0;
  Index lines_left_ = 0;
};

}  // namespace tallfit::cpu
