// Fetches rows at an even pace while earlier ones are multiplied. Hardware prefetchers fall idle
// during a product, which would add the memory time to the arithmetic time.
#pragma once

#include <algorithm>
#include <cstddef>

#include "kernels/common/arithmetic.hpp"
#include "kernels/common/rows.hpp"

namespace tallfit::cpu {

inline constexpr Index kCacheLine = 64;

/// Unless it is inlined, GCC takes this for a function with no effect, and drops the call.
[[gnu::always_inline]] inline void prefetch(const void* first, Index bytes) {
  for (Index byte = 0; byte < bytes; byte += kCacheLine) {
    __builtin_prefetch(static_cast<const std::byte*>(first) + byte);
  }
}

/// Asks at once for those of the targets, weights and labels that are single columns, and so short.
[[gnu::always_inline]] inline void prefetch_columns(const Rows& rows, Index first, Index count) {
  for (const MatrixView* column : {&rows.y, &rows.weights, &rows.labels}) {
    if (column->cols != 1) continue;
    const Index step = std::max(column->row_stride() * size_of(column->type), kCacheLine);
    const std::byte* const last = column->at(std::min(first + count, rows.count()) - 1, 0);
    for (const std::byte* at = column->at(first, 0); at <= last; at += step) __builtin_prefetch(at);
  }
}

/// Asks for part of a matrix in small bursts, since a large one would stall on its own misses. The
/// part may reach past the matrix.
class Lookahead {
 public:
  Lookahead() = default;

  /// The bursts are spread over so many ticks.
  Lookahead(const MatrixView& part, Index ticks)
      : next_(part.at(0, 0)), ticks_(std::max<Index>(ticks, 1)) {
    const bool by_rows = part.layout == Layout::row_major;
    const Index runs = by_rows ? part.rows : part.cols;
    const Index run_bytes = (by_rows ? part.cols : part.rows) * size_of(part.type);
    const Index pitch = part.leading * size_of(part.type);
    if (pitch - run_bytes < kCacheLine) {
      burst_ = {std::max(kLeastGaplessLines, ceil_div(runs * pitch, ticks_ * kCacheLine)),
                kCacheLine};
      along_ = {ceil_div(runs * pitch, burst_.span()), burst_.span()};
      bursts_ = along_.count;
    } else if (runs > 0) {
      const Index groups = ceil_div(runs, kMostStreams);
      burst_ = {ceil_div(runs, groups), pitch};
      along_ = {ceil_div(run_bytes, kCacheLine), kCacheLine};
      bursts_ = groups * along_.count;
    }
    left_ = bursts_;
    left_in_group_ = along_.count;
  }

  /// An inner loop's hold on a lookahead, which keeps the count in a register.
  class Pacer {
   public:
    explicit Pacer(Lookahead& ahead) : ahead_(&ahead), due_(ahead.due_) {}
    Pacer(const Pacer&) = delete;
    Pacer& operator=(const Pacer&) = delete;
    ~Pacer() { ahead_->due_ = due_; }

    [[gnu::always_inline]] void tick() {
      for (due_ += ahead_->bursts_; due_ > 0; due_ -= ahead_->ticks_) ahead_->fetch_burst();
    }

   private:
    Lookahead* ahead_;
    Index due_;
  };

 private:
  static constexpr Index kLeastGaplessLines = 4;
  /// A burst takes a line from each of a group of rows or columns. On Zen 3, 4 to 8 streams read a
  /// third faster than 1, and 16 are slower again.
  static constexpr Index kMostStreams = 8;

  struct Axis {
    Index count = 0;
    Index stride = 0;

    Index span() const { return count * stride; }
  };

  [[gnu::always_inline]] void fetch_burst() {
    if (left_ == 0) return;
    --left_;
    const Axis burst = burst_;
    const std::byte* line = next_;
#pragma GCC unroll 1
    for (Index i = burst.count; i > 0; --i, line += burst.stride) __builtin_prefetch(line);
    next_ += along_.stride;
    if (--left_in_group_ > 0) return;
    left_in_group_ = along_.count;
    next_ += burst.span() - along_.span();
  }

  const std::byte* next_ = nullptr;
  Axis burst_;
  Axis along_;  // From one burst of a group to the next.
  Index left_ = 0;
  Index left_in_group_ = 0;
  // Bresenham's rule spreads the bursts over the ticks.
  Index bursts_ = 0;
  Index ticks_ = 1;
  Index due_ = 0;
};

}  // namespace tallfit::cpu
