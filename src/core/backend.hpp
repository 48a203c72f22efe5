// The steps that each kind of device implements. Algorithms are written once, over these.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "kernels/common/affine_map.hpp"
#include "kernels/common/census.hpp"
#include "kernels/common/descent_state.hpp"
#include "kernels/common/double_double.hpp"
#include "kernels/common/row_operations.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/common/shifted_sums.hpp"
#include "kernels/common/walk.hpp"
#include "src/core/cost_model.hpp"
#include "tallfit/context.hpp"

namespace tallfit {

/// A dense row-major matrix in a backend's memory. BLAS and LAPACK see it as its transpose.
struct Dense {
  double* data = nullptr;
  Index rows = 0;
  Index cols = 0;
};

enum class Transpose { no, yes };

class Deferred;
class Pass;

/// Views may be of host memory or of this backend's; bare pointers are of this backend's.
class Backend : public std::enable_shared_from_this<Backend> {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual Device device() const = 0;
  virtual Rates rates() const = 0;

  // Memory.

  virtual void* allocate(std::size_t bytes) = 0;
  virtual void deallocate(void* memory, std::size_t bytes) noexcept = 0;
  virtual void zero(void* memory, std::size_t bytes) = 0;
  /// Ordinary host memory may be reused at once; pinned memory only after synchronize().
  virtual void upload(void* to, const void* host, std::size_t bytes) = 0;
  /// Waits for the copy.
  virtual void download(void* host, const void* from, std::size_t bytes) = 0;
  virtual void synchronize() = 0;
  /// Why `view` is not in the memory that it names, if this backend can tell that it is not.
  virtual std::optional<std::string> misplaced(const MatrixView& view) = 0;

  /// How many doubles a step may hold at once: kWorkspaceDoubles, or fewer if memory is short.
  virtual Index workspace_doubles() const { return kWorkspaceDoubles; }
  /// Brings that up to date.
  virtual void look_at_free_memory() {}

  /// What lets a call leave its work queued. Null on the CPU.
  virtual Deferred* deferred() { return nullptr; }
  /// Throws what a call that did not wait has found, after waiting for it.
  virtual void report_faults() {}
  /// Who is told how the passes of the present call go, if anyone.
  void set_monitor(Monitor monitor) { monitor_ = std::move(monitor); }

  // Passes over rows of any type and layout. passes.cpp cuts them into parts for the kernels.

  Census take_census(const Rows& rows);
  /// pilots[k][j] = the median of column j in class k's sample, or −∞ if that is empty. `pilots` is
  /// in host memory.
  void sample_pilots(const MatrixView& values, std::span<const ClassSample> samples,
                     const OutputView& pilots);
  void add_moments(const Rows& rows, const ShiftedSums& totals);
  /// Whether that throws UnknownLabel for a row outside the totals' classes, if they are several.
  virtual bool checks_labels() const { return false; }
  /// Returns whether every score was finite and fits the type of `out`.
  bool apply_affine(const Rows& rows, const AffineMap& map, const OutputView& out);
  /// Adds each batch of `walk` to the sums of `pass`, and after it moves the tracks of `descent`,
  /// if it has any. The operands are all in one memory, and it does not wait for a GPU's.
  void walk_gradients(const Rows& rows, const Walk& walk, const GradientSums& pass,
                      const DescentState& descent);
  void add_exact_gradient(const Rows& rows, const ExactGradient& pass);
  void for_each_row(const Rows& rows, const RowOperation& operation, const OutputView& out);
  /// The first NaN or infinity of `rows.x` in row order, among rows of positive weight.
  std::optional<Cell> find_non_finite(const Rows& rows);

  /// Calls `body(first row, part)` on consecutive parts that the kernels can read in place, each
  /// short enough for a monitor to be told in between.
  void for_each_part(const char* pass, const Rows& rows, double flops_per_row,
                     const std::function<void(Index, const Rows&)>& body);
  /// Row i of `out` becomes row order(first + i) of `view`, which is in the same memory.
  virtual void pack(const MatrixView& view, const RowOrder& order, Index first,
                    const OutputView& out) = 0;
  virtual void write_batch_outputs(const GradientSums& pass, const BatchOutputs& outputs) = 0;

  // Dense algebra. Symmetric and triangular matrices use their upper triangle only.

  /// C = AB, or ABᵀ.
  virtual void multiply(Dense a, Dense b, Transpose transpose_b, Dense c) = 0;
  /// C += α BᵀB.
  virtual void add_gram(double alpha, Dense b, Dense c) = 0;
  /// Overwrites A with U, where A = UᵀU. Returns false if A is not positive definite.
  virtual bool cholesky(Dense a) = 0;
  /// Overwrites each row b of B with U⁻¹b, or with U⁻ᵀb.
  virtual void solve_triangular(Dense u, Transpose transpose, Dense b) = 0;
  /// Takes Aᵀ, and leaves Rᵀ in its lower triangle, where A = QR.
  virtual void triangularize(Dense transposed) = 0;
  /// For an A with at most as many rows as columns, which it destroys: the singular values,
  /// largest first, and the right singular vectors as the rows of a matrix of A's shape.
  virtual void singular_vectors(Dense a, double* values, Dense vectors) = 0;
  /// Overwrites the rows of a symmetric A with its eigenvectors, smallest eigenvalue first.
  virtual void eigenvectors(Dense a, double* values) = 0;

 private:
  friend class Pass;

  /// About how many flops take a few tenths of a second.
  virtual double flops_per_part() const = 0;

  // The kernels of the passes.

  virtual Census census_kernel(const Rows& rows) = 0;
  virtual void pilots_kernel(const MatrixView& values, std::span<const ClassSample> samples,
                             const OutputView& pilots) = 0;
  virtual void moments_kernel(const Rows& rows, const ShiftedSums& totals) = 0;
  virtual bool affine_kernel(const Rows& rows, const AffineMap& map, const OutputView& out) = 0;
  /// Rows in another memory than the backend's come in the order of the walk.
  virtual void gradient_kernel(const Rows& rows, const Walk& walk, const GradientSums& pass,
                               const DescentState& descent) = 0;
  virtual void exact_gradient_kernel(const Rows& rows, const ExactGradient& pass) = 0;
  virtual void row_kernel(const Rows& rows, const RowOperation& operation,
                          const OutputView& out) = 0;
  virtual std::optional<Cell> non_finite_kernel(const Rows& rows) = 0;

  Monitor monitor_;
  const Pass* outermost_pass_ = nullptr;
};

/// 0 threads follows OpenMP's setting.
std::shared_ptr<Backend> make_cpu_backend(int threads);
CpuInfo describe_cpu();

// The build links these to CUDA, or to a stand-in that has no GPUs.

struct GpuCount {
  int count = 0;
  std::string why_none;
};

GpuCount count_gpus();
GpuInfo describe_gpu(int index);
Rates gpu_rates(int index);
/// Whether cuBLAS and cuSOLVER can be loaded. Asking loads them.
bool has_gpu_algebra();
std::shared_ptr<Backend> make_cuda_backend(int index, const ContextOptions& options);

/// NVTX ranges, which profilers show.
void begin_range(const char* name) noexcept;
void end_range() noexcept;

}  // namespace tallfit
