// The device's side of a RowStream.
#pragma once

#include "kernels/cuda/row_stream.hpp"
#include "kernels/cuda/tile_copy.cuh"

namespace tallfit::gpu {

/// Calls `body(stage, rows in it)` for the steps first, first + stride, … below `end`, while the
/// later ones are on their way. When it returns, the block may use `shared` for something else.
template <class Body>
__device__ __forceinline__ void for_each_step(const RowStream& stream, std::byte* shared, int first,
                                              int stride, int end, Body body) {
  const auto rows_in = [&](Index step) {
    return static_cast<int>(min(Index{stream.step_rows}, stream.rows - step * stream.step_rows));
  };
  const int lead = (stream.stages - 1) * stride;

  // The steps before `first` fill the ring. The barrier publishes the stage that has just arrived,
  // and frees the one before it.
  StageRing ring(shared, stream.stages, stream.stage_bytes);
#pragma unroll 1
  for (int step = first - lead; step < end; step += stride) {
    ring.wait_for_oldest();
    __syncthreads();
    if (step + lead < end) {
#pragma unroll 1
      for (const StagedTile& tile : stream.tiles) {
        if (tile.bytes == 0) continue;
        copy_tile(ring.current(), tile, Index{step + lead} * stream.step_rows, rows_in(step + lead),
                  0, static_cast<int>(tile.view.cols));
      }
    }
    ring.commit_and_advance();
    if (step >= first) body(ring.current(), rows_in(step));
  }
  __syncthreads();
}

}  // namespace tallfit::gpu
