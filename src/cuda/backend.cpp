// The CUDA backend. Each step makes its card current, and hands device memory to a launcher.
#include "src/core/backend.hpp"

#include <fmt/core.h>

#include "kernels/cpu/passes.hpp"
#include "kernels/cuda/passes.hpp"
#include "src/cuda/check.hpp"
#include "src/cuda/chunks.hpp"
#include "src/cuda/deferred_steps.hpp"
#include "src/cuda/dense_algebra.hpp"
#include "src/cuda/queue.hpp"

namespace tallfit {
namespace gpu {
namespace {

class CudaBackend final : public Backend {
 public:
  CudaBackend(int index, const ContextOptions& options)
      : queue_(query_card(index), options.stream, options.allocator),
        conveyor_(queue_, options.threads),
        dense_(queue_),
        deferred_(queue_, dense_),
        host_(make_cpu_backend(options.threads)),
        rates_(gpu_rates(index)) {}

  Device device() const override { return queue_.card().device; }
  Rates rates() const override { return rates_; }

  void* allocate(std::size_t bytes) override {
    const DeviceScope scope(device());
    return queue_.allocate(bytes);
  }

  void deallocate(void* memory, std::size_t bytes) noexcept override {
    const DeviceScope scope(device());
    queue_.deallocate(memory, bytes);
  }

  void zero(void* memory, std::size_t bytes) override {
    const DeviceScope scope(device());
    queue_.fill(memory, 0, bytes);
  }

  void upload(void* to, const void* host, std::size_t bytes) override {
    const DeviceScope scope(device());
    queue_.upload(to, host, bytes);
  }

  void download(void* host, const void* from, std::size_t bytes) override {
    const DeviceScope scope(device());
    queue_.download(host, from, bytes);
  }

  void synchronize() override {
    const DeviceScope scope(device());
    queue_.synchronize();
  }

  std::optional<std::string> misplaced(const MatrixView& view) override {
    const DeviceScope scope(device());
    cudaPointerAttributes where{};
    check(cudaPointerGetAttributes(&where, view.data));
    if (where.type == cudaMemoryTypeManaged) return {};
    const Device actual =
        where.type == cudaMemoryTypeDevice ? Device::cuda(where.device) : Device::cpu();
    if (actual == view.device) return {};
    const auto memory_of = [](Device owner) {
      return owner.is_cuda() ? "the memory of " + to_string(owner) : std::string("host memory");
    };
    return fmt::format("is declared to be in {}, but points to {}", memory_of(view.device),
                       memory_of(actual));
  }

  Index workspace_doubles() const override { return queue_.workspace_doubles(); }

  void look_at_free_memory() override {
    const DeviceScope scope(device());
    queue_.look_at_free_memory();
  }

  Deferred* deferred() override { return &deferred_; }
  void report_faults() override { deferred_.report_faults(); }

  void pack(const MatrixView& view, const RowOrder& order, Index first,
            const OutputView& out) override {
    if (!view.device.is_cuda()) {
      host_->pack(view, order, first, out);
      return;
    }
    const DeviceScope scope(device());
    gpu::pack(queue_, view, order, first, out);
  }

  void write_batch_outputs(const GradientSums& pass, const BatchOutputs& outputs) override {
    const DeviceScope scope(device());
    gpu::write_batch_outputs(queue_, pass, outputs);
  }

  void multiply(Dense a, Dense b, Transpose transpose_b, Dense c) override {
    const DeviceScope scope(device());
    dense_.multiply(row_major(a.data, a.rows, a.cols),
                    transpose_b == Transpose::yes ? column_major(b.data, b.cols, b.rows)
                                                  : row_major(b.data, b.rows, b.cols),
                    row_major(c.data, c.rows, c.cols));
  }

  void add_gram(double alpha, Dense b, Dense c) override {
    const DeviceScope scope(device());
    dense_.add_gram(alpha, b, c);
  }

  bool cholesky(Dense a) override {
    const DeviceScope scope(device());
    return dense_.cholesky(a);
  }

  void solve_triangular(Dense u, Transpose transpose, Dense b) override {
    const DeviceScope scope(device());
    dense_.solve_triangular(u, transpose, b);
  }

  void triangularize(Dense transposed) override {
    const DeviceScope scope(device());
    dense_.triangularize(transposed);
  }

  void singular_vectors(Dense a, double* values, Dense vectors) override {
    const DeviceScope scope(device());
    dense_.singular_vectors(a, values, vectors);
  }

  void eigenvectors(Dense a, double* values) override {
    const DeviceScope scope(device());
    dense_.eigenvectors(a, values);
  }

 private:
  double flops_per_part() const override {
    return queue_.card().float64_tensor_cores ? 0x1p42 : 0x1p37;
  }

  Census census_kernel(const Rows& rows) override {
    // On the host it is quicker than their copy, and each row then crosses the bus only once.
    if (!rows.weights.device.is_cuda() && !rows.labels.device.is_cuda()) {
      return host_->take_census(rows);
    }
    Census census;
    each_chunk(rows, {}, [&](const Chunk& chunk) {
      census.append(gpu::take_census(queue_, chunk.rows), chunk.first_row);
    });
    return census;
  }

  void pilots_kernel(const MatrixView& values, std::span<const ClassSample> samples,
                     const OutputView& pilots) override {
    if (!values.device.is_cuda()) {
      cpu::sample_pilots(values, samples, pilots);
      return;
    }
    const DeviceScope scope(device());
    const Scratch<ClassSample> device_samples(queue_, samples);
    const Rows classes{.x = {.rows = pilots.rows}};
    each_chunk(classes, pilots, [&](const Chunk& chunk) {
      gpu::sample_pilots(queue_, values, device_samples.data() + chunk.first_row, chunk.out);
    });
    queue_.synchronize();
  }

  void moments_kernel(const Rows& rows, const ShiftedSums& totals) override {
    each_chunk(rows, {}, [&](const Chunk& chunk) {
      if (totals.product == DType::float64) {
        gpu::add_moments(queue_, chunk.rows, totals);
      } else {
        gpu::add_narrow_moments(queue_, dense_, chunk.rows, totals);
      }
    });
  }

  bool affine_kernel(const Rows& rows, const AffineMap& map, const OutputView& out) override {
    const DeviceScope scope(device());
    const Scratch<RowNumber> bad_row(queue_, 1);
    bad_row.fill_bytes(0xFF);
    each_chunk(rows, out, [&](const Chunk& chunk) {
      gpu::apply_affine(queue_, dense_, chunk.rows, map, chunk.out, bad_row.data());
    });
    return bad_row.download().front() == kNoRow;
  }

  void gradient_kernel(const Rows& rows, const Walk& walk, const GradientSums& pass,
                       const DescentState& descent) override {
    const DeviceScope scope(device());
    if (rows.x.device.is_cuda()) {
      gpu::walk_gradients(queue_, dense_, rows, walk, pass, descent);
      return;
    }
    const Rows walked = rows.range(walk.first - walk.origin(), walk.last - walk.first);
    for (Index epoch = 0; epoch < walk.epochs; ++epoch) {
      each_chunk(walked, {}, [&](const Chunk& chunk) {
        const Walk piece =
            walk.piece(epoch, walk.first + chunk.first_row, chunk.rows.count(), true);
        gpu::walk_gradients(queue_, dense_, chunk.rows, piece, pass, descent.from_epoch(epoch));
      });
    }
  }

  void exact_gradient_kernel(const Rows& rows, const ExactGradient& pass) override {
    each_chunk(rows, {},
               [&](const Chunk& chunk) { gpu::add_exact_gradient(queue_, chunk.rows, pass); });
  }

  void row_kernel(const Rows& rows, const RowOperation& operation, const OutputView& out) override {
    each_chunk(rows, out, [&](const Chunk& chunk) {
      gpu::for_each_row(queue_, chunk.rows, operation, chunk.out);
    });
  }

  std::optional<Cell> non_finite_kernel(const Rows& rows) override {
    std::optional<Cell> found;
    each_chunk(rows, {}, [&](const Chunk& chunk) {
      if (found) return;
      found = gpu::find_non_finite(queue_, chunk.rows);
      if (found) found->row += chunk.first_row;
    });
    return found;
  }

  void each_chunk(const Rows& rows, const OutputView& out,
                  const std::function<void(const Chunk&)>& body) {
    const DeviceScope scope(device());
    conveyor_.for_each_chunk(rows, out, body);
  }

  Queue queue_;
  Conveyor conveyor_;
  DenseAlgebra dense_;
  DeferredSteps deferred_;
  std::shared_ptr<Backend> host_;
  Rates rates_;
};

}  // namespace
}  // namespace gpu

std::shared_ptr<Backend> make_cuda_backend(int index, const ContextOptions& options) {
  const gpu::DeviceScope scope(Device::cuda(index));
  gpu::check(cudaSetDevice(index));  // Reports a card that is there but cannot be used.
  // Its handles and stream must be destroyed with their own card current.
  return {new gpu::CudaBackend(index, options), [](const Backend* backend) {
            const gpu::DeviceScope owner(backend->device());
            delete backend;
          }};
}

}  // namespace tallfit
