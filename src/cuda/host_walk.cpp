#include "src/cuda/host_walk.hpp"

#include <algorithm>
#include <vector>

#include "kernels/common/arithmetic.hpp"
#include "kernels/cuda/passes.hpp"
#include "src/cuda/chunks.hpp"

namespace tallfit::gpu {
namespace {

constexpr Index kGatheredValues = Index{4} << 20;

/// Positions [first, first + count) of `order`, as a row-major matrix in `memory`.
MatrixView gathered(const MatrixView& view, const RowOrder& order, Index first, Index count,
                    std::vector<double>& memory) {
  if (view.cols == 0) return view;
  memory.resize(ceil_div(count * view.cols * size_of(view.type), 8));
  const OutputView to{memory.data(), view.type, count, view.cols, Layout::row_major, view.cols};
  visit_type(view.type, [&]<class T>(T) {
    for (Index i = 0; i < count; ++i) {
      const T* const row = reinterpret_cast<const T*>(view.at(order(first + i), 0));
      for (Index j = 0; j < view.cols; ++j) {
        static_cast<T*>(to.data)[i * view.cols + j] = row[j * view.col_stride()];
      }
    }
  });
  return to;
}

}  // namespace

void walk_host_rows(const Queue& queue, const Rows& rows, const Walk& walk,
                    const GradientSums& pass, const DescentState& descent) {
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> weights;
  const Index part_rows = walk.shuffled ? ceil_div(kGatheredValues, rows.width()) : walk.rows;
  for (Index epoch = 0; epoch < walk.epochs; ++epoch) {
    const RowOrder order = walk.order(epoch);
    DescentState state = descent;
    state.history += epoch * descent.tracks;
    for (Index first = walk.first; first < walk.last; first += part_rows) {
      const Index count = std::min(part_rows, walk.last - first);
      const Rows part = walk.shuffled ? Rows{gathered(rows.x, order, first, count, x),
                                             gathered(rows.y, order, first, count, y),
                                             gathered(rows.weights, order, first, count, weights)}
                                      : rows.range(first, count);
      for_each_chunk(queue, part, {}, [&](const Chunk& chunk) {
        Walk piece = walk;
        piece.epochs = 1;
        piece.first = first + chunk.first_row;
        piece.last = piece.first + chunk.rows.count();
        piece.gathered = true;
        walk_gradients(queue, chunk.rows, piece, pass, state);
      });
    }
  }
}

}  // namespace tallfit::gpu
