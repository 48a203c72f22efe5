// The CPU backend: Highway kernels for the passes, and BLAS and LAPACK for the dense algebra.
#include "src/core/backend.hpp"

#include <cblas.h>
#include <omp.h>

#include <cstdlib>
#include <cstring>
#include <new>
#include <vector>

#include "kernels/common/arithmetic.hpp"
#include "kernels/common/descent_rules.hpp"
#include "kernels/cpu/huge_pages.hpp"
#include "kernels/cpu/passes.hpp"
#include "src/algebra/lapack_calls.hpp"
#include "src/core/narrow.hpp"
#include "tallfit/error.hpp"

namespace tallfit {
namespace {

// OpenBLAS wakes its own threads even for small level-3 calls. They and OpenMP's then spin against
// each other, which costs a fit 10 ms or more. So small problems take level-2 calls.
constexpr Index kFewestThreadedFlops = Index{1} << 24;
constexpr Index kFewestThreadedGemvValues = 9216;  // As OpenBLAS has it.

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  Device device() const override { return Device::cpu(); }
  Rates rates() const override { return cpu_rates(threads(), cpu::doubles_in_a_vector()); }

  void* allocate(std::size_t bytes) override {
    const std::size_t alignment = bytes < 2 * cpu::kHugePage ? 64 : cpu::kHugePage;
    void* const memory = std::aligned_alloc(alignment, round_up(bytes, alignment));
    if (memory == nullptr) throw std::bad_alloc();
    cpu::prefer_huge_pages(memory, bytes);
    return memory;
  }
  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { std::free(memory); }
  void zero(void* memory, std::size_t bytes) override { std::memset(memory, 0, bytes); }
  void upload(void* to, const void* host, std::size_t bytes) override {
    std::memcpy(to, host, bytes);
  }
  void download(void* host, const void* from, std::size_t bytes) override {
    std::memcpy(host, from, bytes);
  }
  void synchronize() override {}
  std::optional<std::string> misplaced(const MatrixView& /*view*/) override { return {}; }

  bool checks_labels() const override { return true; }

  void pack(const MatrixView& view, const RowOrder& order, Index first,
            const OutputView& out) override {
    cpu::pack(view, order, first, out, threads());
  }

  void write_batch_outputs(const GradientSums& pass, const BatchOutputs& outputs) override {
    for (Index i = 0; i < pass.count; ++i) outputs.write(SoloTeam{}, pass, i);
  }

  void multiply(Dense a, Dense b, Transpose transpose_b, Dense c) override {
    cblas_dgemm(CblasRowMajor, CblasNoTrans,
                transpose_b == Transpose::yes ? CblasTrans : CblasNoTrans, narrow(c.rows),
                narrow(c.cols), narrow(a.cols), 1, a.data, narrow(a.cols), b.data, narrow(b.cols),
                0, c.data, narrow(c.cols));
  }

  void add_gram(double alpha, Dense b, Dense c) override {
    const int n = narrow(c.cols);
    if (b.rows * n < kFewestThreadedGemvValues) {
      for (int i = 0; i < n; ++i) {
        cblas_dgemv(CblasColMajor, CblasNoTrans, n - i, narrow(b.rows), alpha, b.data + i, n,
                    b.data + i, n, 1.0, c.data + i * (c.cols + 1), 1);
      }
      return;
    }
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, n, narrow(b.rows), alpha, b.data, n, 1.0,
                c.data, n);
  }

  bool cholesky(Dense a) override {
    const int n = narrow(a.cols);
    int info = 0;
    if (a.cols * n * n / 3 < kFewestThreadedFlops) {
      LAPACK_dpotf2("L", &n, a.data, &n, &info);
    } else {
      LAPACK_dpotrf("L", &n, a.data, &n, &info);
    }
    return info == 0;
  }

  void solve_triangular(Dense u, Transpose transpose, Dense b) override {
    const int n = narrow(u.cols);
    const auto operation = transpose == Transpose::yes ? CblasNoTrans : CblasTrans;
    if (b.rows * n * n < kFewestThreadedFlops) {
      for (Index i = 0; i < b.rows; ++i) {
        cblas_dtrsv(CblasColMajor, CblasLower, operation, CblasNonUnit, n, u.data, n,
                    b.data + i * n, 1);
      }
      return;
    }
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, operation, CblasNonUnit, n, narrow(b.rows),
                1.0, u.data, n, b.data, n);
  }

  void triangularize(Dense transposed) override {
    const int m = narrow(transposed.cols);
    const int n = narrow(transposed.rows);
    std::vector<double> reflectors(n);
    with_workspace("QR", [&](double* work, const int* size, int* info) {
      LAPACK_dgeqrf(&m, &n, transposed.data, &m, reflectors.data(), work, size, info);
    });
  }

  void singular_vectors(Dense a, double* values, Dense vectors) override {
    const int m = narrow(a.cols);
    const int n = narrow(a.rows);
    const int unused_leading = 1;
    with_workspace("the SVD", [&](double* work, const int* size, int* info) {
      LAPACK_dgesvd("S", "N", &m, &n, a.data, &m, values, vectors.data, &m, nullptr,
                    &unused_leading, work, size, info);
    });
  }

  void eigenvectors(Dense a, double* values) override {
    const int n = narrow(a.cols);
    const int integer_size = 5 * n + 3;
    std::vector<int> integer_work(integer_size);
    with_workspace("the eigendecomposition", [&](double* work, const int* size, int* info) {
      LAPACK_dsyevd("V", "L", &n, a.data, &n, values, work, size, integer_work.data(),
                    &integer_size, info);
    });
  }

 private:
  int threads() const { return threads_ != 0 ? threads_ : omp_get_max_threads(); }
  double flops_per_part() const override { return 0x1p33 * threads(); }

  Census census_kernel(const Rows& rows) override { return cpu::take_census(rows, threads()); }

  void pilots_kernel(const MatrixView& values, std::span<const ClassSample> samples,
                     const OutputView& pilots) override {
    cpu::sample_pilots(values, samples, pilots);
  }

  void moments_kernel(const Rows& rows, const ShiftedSums& totals) override {
    if (totals.per_class) {
      cpu::add_class_moments(rows, totals, threads());
    } else if (totals.product != DType::float64) {
      cpu::add_narrow_moments(rows, totals, threads());
    } else {
      cpu::add_pooled_moments(rows, totals, threads());
    }
  }

  bool affine_kernel(const Rows& rows, const AffineMap& map, const OutputView& out) override {
    return cpu::apply_affine(rows, map, out, threads());
  }

  void gradient_kernel(const Rows& rows, const Walk& walk, const GradientSums& pass,
                       const DescentState& descent) override {
    cpu::walk_gradients(rows, walk, pass, descent, threads());
  }

  void exact_gradient_kernel(const Rows& rows, const ExactGradient& pass) override {
    cpu::add_exact_gradient(rows, pass, threads());
  }

  void row_kernel(const Rows& rows, const RowOperation& operation, const OutputView& out) override {
    cpu::for_each_row(rows, operation, out, threads());
  }

  std::optional<Cell> non_finite_kernel(const Rows& rows) override {
    return cpu::find_non_finite(rows);
  }

  int threads_;
};

}  // namespace

std::shared_ptr<Backend> make_cpu_backend(int threads) {
  return std::make_shared<CpuBackend>(threads);
}

CpuInfo describe_cpu() { return {omp_get_max_threads(), cpu::instruction_set()}; }

}  // namespace tallfit
