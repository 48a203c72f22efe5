// Centres and widens rows. A thread takes one element, and neighbouring threads read and write
// neighbouring ones. Memory is the limit.
#include "kernels/cuda/panel.hpp"

#include "kernels/cuda/grid.cuh"

namespace tallfit::gpu {
namespace {

/// One workspace would leave a product of a thousand columns only a wave or two of tiles.
constexpr Index kPanelWorkspaces = 4;
/// cuBLAS's tiles divide this many rows.
constexpr Index kPanelGranule = 256;

template <class T>
__global__ void __launch_bounds__(kItemThreads)
    widen_kernel(const __grid_constant__ Rows rows, const double* __restrict__ centre, int ones,
                 OutputView panel) {
  const bool by_rows = panel.layout == Layout::row_major;
  const auto length = static_cast<unsigned>(panel.leading);
  for_each_item(panel.rows * panel.cols, [&](Index item) {
    // A panel has fewer than 2³² elements, and a 64-bit division would cost more than the copy.
    const unsigned line = static_cast<unsigned>(item) / length;
    const unsigned along = static_cast<unsigned>(item) % length;
    const Index row = by_rows ? line : along;
    const int col = static_cast<int>(by_rows ? along : line) - ones;
    double value = 0;
    if (row < rows.count() && rows.weight(row) > 0) {
      const T* const x = static_cast<const T*>(rows.x.data);
      value =
          col < 0
              ? 1.0
              : to_double(x[by_rows ? row * rows.x.leading + col : col * rows.x.leading + row]) -
                    (centre != nullptr ? centre[col] : 0.0);
    }
    static_cast<double*>(panel.data)[item] = value;
  });
}

}  // namespace

Index panel_rows(const Queue& queue, const Rows& rows, Index doubles) {
  const Index most = std::max<Index>(1, queue.workspace_doubles() * kPanelWorkspaces / doubles);
  return std::min(rows.count(), most < kPanelGranule ? most : most / kPanelGranule * kPanelGranule);
}

MatrixView widen(const Queue& queue, const Rows& rows, const double* centre, bool ones,
                 Index height, double* memory) {
  const Index cols = rows.x.cols + (ones ? 1 : 0);
  const OutputView panel = rows.x.layout == Layout::row_major ? row_major(memory, height, cols)
                                                              : column_major(memory, height, cols);
  visit_float_type(rows.x.type, [&]<class T>(T) {
    widen_kernel<T><<<item_blocks(queue, height * cols), kItemThreads, 0, queue.stream()>>>(
        rows, centre, ones, panel);
  });
  check_launch();
  return panel;
}

}  // namespace tallfit::gpu
