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

/// The block begins to copy `rows` × `cols` elements, from (`row`, `col`) of `view` on.
__device__ __forceinline__ void copy_tile(std::byte* stage, const StagedTile& tile,
                                          const MatrixView& view, Index row, int rows, int col,
                                          int cols) {
  if (cols <= 0) return;
  const bool by_rows = view.layout == Layout::row_major;
  const int size = by_rows ? tile.col_stride : tile.row_stride;
  const int pitch = by_rows ? tile.row_stride : tile.col_stride;
  const int lines = by_rows ? rows : cols;
  const int line_bytes = (by_rows ? cols : rows) * size;
  const int first_line = static_cast<int>(threadIdx.x >> tile.lanes_log2);
  const int first_byte = static_cast<int>(threadIdx.x & ((1U << tile.lanes_log2) - 1)) * tile.unit;
  if (first_line >= lines || first_byte >= line_bytes) return;

  const int line_step = static_cast<int>(blockDim.x >> tile.lanes_log2);
  const Index line = (by_rows ? row : col) + first_line;
  const std::byte* from =
      static_cast<const std::byte*>(view.data) + (line * view.leading + (by_rows ? col : row)) * size;
  std::byte* to = stage + tile.offset + first_line * pitch;
  const auto copy_lines = [&]<int kUnit>() {
#pragma unroll 1
    for (int i = first_line; i < lines; i += line_step) {
#pragma unroll 1
      for (int byte = first_byte; byte < line_bytes; byte += kUnit << tile.lanes_log2) {
        copy_unit<kUnit>(to + byte, from + byte, min(kUnit, line_bytes - byte));
      }
      from += line_step * view.leading * size;
      to += line_step * pitch;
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

}  // namespace tallfit::gpu
