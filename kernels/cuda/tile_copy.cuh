// Copying tiles from global to shared memory: asynchronously from Ampere on, and plainly before.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/staged_tile.hpp"
#include "tallfit/view.hpp"

namespace tallfit::gpu {

/// Copies `bytes` ≤ kUnit between addresses aligned to kUnit, and reads nothing beyond them.
template <int kUnit>
__device__ void copy_unit(std::byte* to, const std::byte* from, int bytes) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kUnit >= 4) {
    const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(to));
    if constexpr (kUnit == 16) {  // Only this size may bypass L1.
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared), "l"(from),
                   "r"(bytes));
    } else {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared), "l"(from),
                   "n"(kUnit), "r"(bytes));
    }
    return;
  }
#endif
  struct alignas(kUnit) Unit {
    std::uint16_t halves[kUnit / 2];
  };
  if (bytes == kUnit) {
    *reinterpret_cast<Unit*>(to) = *reinterpret_cast<const Unit*>(from);
    return;
  }
#pragma unroll 1
  for (int half = 0; half < bytes / 2; ++half) {
    reinterpret_cast<std::uint16_t*>(to)[half] = reinterpret_cast<const std::uint16_t*>(from)[half];
  }
}

/// kCopyThreads threads begin to copy consecutive bytes.
template <int kUnit>
__device__ __forceinline__ void copy_run(std::byte* to, const std::byte* from, int bytes,
                                         int thread) {
  int byte = thread * kUnit;
#pragma unroll 2
  for (; byte + kUnit <= bytes; byte += kCopyThreads * kUnit) {
    copy_unit<kUnit>(to + byte, from + byte, kUnit);
  }
  if (byte < bytes) copy_unit<kUnit>(to + byte, from + byte, bytes - byte);
}

/// Closes the group of copies that this thread has begun since the last call.
__device__ inline void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits for this thread's groups, but for the newest kPending.
template <int kPending>
__device__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
}

/// Two to four stages that are filled in turn. The one after the newest is the oldest.
class StageRing {
 public:
  __device__ StageRing(std::byte* first, int stages, int stage_bytes)
      : first_(first), stages_(stages), stage_bytes_(stage_bytes) {}

  __device__ std::byte* current() const { return first_ + index_ * stage_bytes_; }

  /// Waits for this thread's copies into the stage after the current one.
  __device__ void wait_for_oldest() const {
    if (stages_ == 2) wait_for_copies<0>();
    if (stages_ == 3) wait_for_copies<1>();
    if (stages_ == 4) wait_for_copies<2>();
  }

  __device__ void commit_and_advance() {
    commit_copies();
    index_ = index_ + 1 == stages_ ? 0 : index_ + 1;
  }

 private:
  std::byte* first_;
  int stages_;
  int stage_bytes_;
  int index_ = 0;
};

/// kCopyThreads consecutive threads begin to copy `rows` × `cols` elements from (`row`, `col`) on.
__device__ __forceinline__ void copy_tile(std::byte* stage, const StagedTile& tile, Index row,
                                          int rows, int col, int cols) {
  const MatrixView& view = tile.view;
  const bool by_rows = view.layout == Layout::row_major;
  const int size = by_rows ? tile.col_stride : tile.row_stride;
  const int pitch = by_rows ? tile.row_stride : tile.col_stride;
  const int lines = by_rows ? rows : cols;
  const int line_bytes = (by_rows ? cols : rows) * size;
  const int thread = static_cast<int>(threadIdx.x % kCopyThreads);
  const int first_line = thread >> tile.lanes_log2;
  const int line_step = kCopyThreads >> tile.lanes_log2;

  const Index first = ((by_rows ? row : col) + first_line) * view.leading + (by_rows ? col : row);
  const Index from_step = line_step * size * view.leading;
  const auto copy_lines = [&]<int kUnit>() {
    if (tile.packed) {
      copy_run<kUnit>(stage + tile.offset, static_cast<const std::byte*>(view.data) + row * pitch,
                      rows * pitch, thread);
      return;
    }
#pragma unroll 1
    for (int byte = (thread - (first_line << tile.lanes_log2)) * kUnit; byte < line_bytes;
         byte += kUnit << tile.lanes_log2) {
      const std::byte* from = static_cast<const std::byte*>(view.data) + first * size + byte;
      std::byte* to = stage + tile.offset + first_line * pitch + byte;
      const int bytes = kUnit <= 2 ? kUnit : min(kUnit, line_bytes - byte);
#pragma unroll 1
      for (int line = first_line; line < lines; line += line_step) {
        copy_unit<kUnit>(to, from, bytes);
        from += from_step;
        to += line_step * pitch;
      }
    }
  };
  if (tile.unit == 16) {
    copy_lines.template operator()<16>();
  } else if (tile.unit == 8) {
    copy_lines.template operator()<8>();
  } else if (tile.unit == 4) {
    copy_lines.template operator()<4>();
  } else {
    copy_lines.template operator()<2>();
  }
}

__device__ inline const std::byte* staged(const std::byte* stage, const StagedTile& tile, int row,
                                          int col) {
  return stage + tile.offset + row * tile.row_stride + col * tile.col_stride;
}

template <class T>
__device__ T value_at(const std::byte* address) {
  return *reinterpret_cast<const T*>(address);
}

/// Sixteen bytes of one row. Those past the row's end are arbitrary.
template <class T>
struct alignas(16) Piece {
  static constexpr int kSize = 16 / sizeof(T);

  /// `from` is in a column that is a multiple of kSize.
  static __device__ Piece load(const std::byte* from, const StagedTile& tile) {
    if (tile.view.layout == Layout::row_major) return *reinterpret_cast<const Piece*>(from);
    Piece piece;
#pragma unroll
    for (int i = 0; i < kSize; ++i) {
      piece.values[i] = *reinterpret_cast<const T*>(from + i * tile.col_stride);
    }
    return piece;
  }

  T values[kSize];
};

}  // namespace tallfit::gpu
