#include "src/cuda/chunks.hpp"

#include <algorithm>
#include <limits>

#include "kernels/common/arithmetic.hpp"
#include "src/cuda/check.hpp"

namespace tallfit::gpu {
namespace {

constexpr Index kChunkBytes = Index{64} << 20;
/// Keeps the columns of a column-major chunk aligned.
constexpr Index kRowGranule = 32;

Index host_bytes_per_row(const MatrixView& view) {
  return view.device.is_cuda() ? 0 : view.cols * size_of(view.type);
}

/// Copies between views of the same shape, type and layout.
void copy_view(const Queue& queue, const OutputView& to, const MatrixView& from,
               cudaMemcpyKind kind) {
  const bool by_rows = from.layout == Layout::row_major;
  const Index size = size_of(from.type);
  const Index lines = by_rows ? from.rows : from.cols;
  const Index line_bytes = (by_rows ? from.cols : from.rows) * size;
  const Index to_pitch = to.leading * size;
  const Index from_pitch = from.leading * size;
  if (to_pitch == line_bytes && from_pitch == line_bytes) {
    check(cudaMemcpyAsync(to.data, from.data, lines * line_bytes, kind, queue.stream()));
  } else if (std::max(to_pitch, from_pitch) <= std::numeric_limits<int>::max()) {
    check(cudaMemcpy2DAsync(to.data, to_pitch, from.data, from_pitch, line_bytes, lines, kind,
                            queue.stream()));
  } else {  // Past the largest pitch that CUDA takes.
    for (Index line = 0; line < lines; ++line) {
      check(cudaMemcpyAsync(to.at(0, 0) + line * to_pitch, from.at(0, 0) + line * from_pitch,
                            line_bytes, kind, queue.stream()));
    }
  }
}

/// Device memory for a chunk of one operand, if that is in host memory.
class Slot {
 public:
  Slot(const Queue& queue, const MatrixView& operand, Index chunk_rows)
      : queue_(&queue),
        chunk_rows_(chunk_rows),
        memory_(queue, host_bytes_per_row(operand) * chunk_rows) {}

  bool in_use() const { return memory_.data() != nullptr; }

  OutputView shaped_like(const MatrixView& part) const {
    const Index leading = part.layout == Layout::row_major ? part.cols : chunk_rows_;
    return {memory_.data(),       part.type, part.rows, part.cols, part.layout, leading,
            queue_->card().device};
  }

  MatrixView on_device(const MatrixView& part) const {
    if (!in_use()) return part;
    copy_view(*queue_, shaped_like(part), part, cudaMemcpyHostToDevice);
    return shaped_like(part);
  }

 private:
  const Queue* queue_;
  Index chunk_rows_;
  Scratch<std::byte> memory_;
};

}  // namespace

void for_each_chunk(const Queue& queue, const Rows& rows, const OutputView& out,
                    const std::function<void(const Chunk&)>& body) {
  Index row_bytes = 0;
  for (const MatrixView& view : {rows.x, rows.y, rows.weights, rows.labels, MatrixView(out)}) {
    row_bytes += host_bytes_per_row(view);
  }
  if (row_bytes == 0) {
    body({0, rows, out});
    return;
  }

  const Index chunk_rows =
      round_up(std::min(rows.count(), ceil_div(kChunkBytes, row_bytes)), kRowGranule);
  const Slot x(queue, rows.x, chunk_rows);
  const Slot y(queue, rows.y, chunk_rows);
  const Slot weights(queue, rows.weights, chunk_rows);
  const Slot labels(queue, rows.labels, chunk_rows);
  const Slot results(queue, out, chunk_rows);
  try {
    for (Index first = 0; first < rows.count(); first += chunk_rows) {
      const Rows part = rows.range(first, std::min(chunk_rows, rows.count() - first));
      const OutputView part_out = out.row_range(first, part.count());
      const Chunk chunk{first,
                        {x.on_device(part.x), y.on_device(part.y), weights.on_device(part.weights),
                         labels.on_device(part.labels)},
                        results.in_use() ? results.shaped_like(part_out) : part_out};
      body(chunk);
      if (results.in_use()) copy_view(queue, part_out, chunk.out, cudaMemcpyDeviceToHost);
    }
  } catch (...) {
    cudaStreamSynchronize(queue.stream());  // The caller may free what the copies still touch.
    throw;
  }
}

}  // namespace tallfit::gpu
