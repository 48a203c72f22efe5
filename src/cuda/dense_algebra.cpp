#include "src/cuda/dense_algebra.hpp"

#include <algorithm>
#include <utility>

#include "src/core/narrow.hpp"
#include "src/cuda/check.hpp"
#include "tallfit/error.hpp"

namespace tallfit::gpu {
namespace {

/// cuBLAS sees a row-major C = AB as Cᵀ = BᵀAᵀ, and a row-major operand as its transpose already.
cublasOperation_t operation_on(const MatrixView& operand) {
  return operand.layout == Layout::row_major ? CUBLAS_OP_N : CUBLAS_OP_T;
}

}  // namespace

cublasHandle_t DenseAlgebra::blas() {
  if (!blas_) {
    cublasHandle_t handle = nullptr;
    check(cublas().cublasCreate(&handle));
    decltype(blas_) owner(handle);
    check(cublas().cublasSetStream(handle, queue_->stream()));
    blas_ = std::move(owner);
  }
  return blas_.get();
}

cusolverDnHandle_t DenseAlgebra::solver() {
  if (!solver_) {
    cusolverDnHandle_t handle = nullptr;
    check(cusolver().cusolverDnCreate(&handle));
    decltype(solver_) owner(handle);
    check(cusolver().cusolverDnSetStream(handle, queue_->stream()));
    solver_ = std::move(owner);
  }
  return solver_.get();
}

template <class Routine>
int DenseAlgebra::run(int size, Routine routine) {
  const Scratch<double> workspace(*queue_, size);
  const Scratch<int> info(*queue_, 1);
  check(routine(workspace.data(), info.data()));
  const int result = info.download().front();
  if (result < 0) throw DeviceError("cuSOLVER refused its argument " + std::to_string(-result));
  return result;
}

void DenseAlgebra::multiply(const MatrixView& a, const MatrixView& b, const OutputView& c) {
  const double one = 1;
  const double zero = 0;
  check(cublas().cublasDgemm(blas(), operation_on(b), operation_on(a), narrow(c.cols),
                             narrow(c.rows), narrow(a.cols), &one,
                             static_cast<const double*>(b.data), narrow(b.leading),
                             static_cast<const double*>(a.data), narrow(a.leading), &zero,
                             static_cast<double*>(c.data), narrow(c.leading)));
}

void DenseAlgebra::add_products_of_runs(const MatrixView& a, const MatrixView& b, Index runs,
                                        const OutputView& first) {
  const Index depth = a.cols / runs;
  const double one = 1;
  check(cublas().batched_gemm(blas(), operation_on(b), operation_on(a), narrow(first.cols),
                              narrow(first.rows), narrow(depth), &one, b.data, CUDA_R_64F,
                              narrow(b.leading), depth * b.row_stride(), a.data, CUDA_R_64F,
                              narrow(a.leading), depth * a.col_stride(), &one, first.data,
                              CUDA_R_64F, narrow(first.leading), first.rows * first.leading,
                              narrow(runs), CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT));
}

void DenseAlgebra::add_gram(double alpha, Dense b, Dense c) {
  const int n = narrow(c.cols);
  const double one = 1;
  check(cublas().cublasDsyrk(blas(), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, n, narrow(b.rows), &alpha,
                             b.data, n, &one, c.data, n));
}

void DenseAlgebra::narrow_grams(const MatrixView& z, Index runs, float* grams) {
  // syrk has no batched or float16 form. Strips this wide fill a card, and spare most of the
  // other triangle.
  constexpr Index kStripCols = 1024;
  const bool halves = z.type == DType::float16;
  const cudaDataType type = halves ? CUDA_R_16F : CUDA_R_32F;
  const int n = narrow(z.cols);
  const Index run_rows = z.rows / runs;
  const float one = 1;
  const float zero = 0;
  for (Index left = 0; left < n; left += kStripCols) {
    // PEDANTIC keeps the environment from turning float32 into TF32.
    check(cublas().batched_gemm(
        blas(), CUBLAS_OP_N, CUBLAS_OP_T, narrow(n - left), narrow(std::min(kStripCols, n - left)),
        narrow(run_rows), &one, z.at(0, left), type, n, run_rows * n, z.at(0, left), type, n,
        run_rows * n, &zero, grams + left * n + left, CUDA_R_32F, n, z.cols * n, narrow(runs),
        halves ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_GEMM_DEFAULT));
  }
}

bool DenseAlgebra::cholesky(Dense a) {
  const int n = narrow(a.cols);
  int size = 0;
  check(cusolver().cusolverDnDpotrf_bufferSize(solver(), CUBLAS_FILL_MODE_LOWER, n, a.data, n,
                                               &size));
  const int failed_minor = run(size, [&](double* work, int* info) {
    return cusolver().cusolverDnDpotrf(solver(), CUBLAS_FILL_MODE_LOWER, n, a.data, n, work, size,
                                       info);
  });
  return failed_minor == 0;
}

void DenseAlgebra::solve_triangular(Dense u, Transpose transpose, Dense b) {
  const int n = narrow(u.cols);
  const double one = 1;
  check(cublas().cublasDtrsm(blas(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER,
                             transpose == Transpose::yes ? CUBLAS_OP_N : CUBLAS_OP_T,
                             CUBLAS_DIAG_NON_UNIT, n, narrow(b.rows), &one, u.data, n, b.data, n));
}

void DenseAlgebra::triangularize(Dense transposed) {
  const int m = narrow(transposed.cols);
  const int n = narrow(transposed.rows);
  const Scratch<double> reflectors(*queue_, n);
  int size = 0;
  check(cusolver().cusolverDnDgeqrf_bufferSize(solver(), m, n, transposed.data, m, &size));
  // QR cannot fail on the values, and the status covers the arguments, so this need not wait.
  const Scratch<double> work(*queue_, size);
  const Scratch<int> info(*queue_, 1);
  check(cusolver().cusolverDnDgeqrf(solver(), m, n, transposed.data, m, reflectors.data(),
                                    work.data(), size, info.data()));
}

void DenseAlgebra::singular_vectors(Dense a, double* values, Dense vectors) {
  const int m = narrow(a.cols);
  const int n = narrow(a.rows);
  int size = 0;
  check(cusolver().cusolverDnDgesvd_bufferSize(solver(), m, n, &size));
  const int unconverged = run(size, [&](double* work, int* info) {
    return cusolver().cusolverDnDgesvd(solver(), 'S', 'N', m, n, a.data, m, values, vectors.data, m,
                                       nullptr, n, work, size, nullptr, info);
  });
  if (unconverged != 0) throw NumericalError("the SVD did not converge");
}

void DenseAlgebra::eigenvectors(Dense a, double* values) {
  const int n = narrow(a.cols);
  int size = 0;
  check(cusolver().cusolverDnDsyevd_bufferSize(
      solver(), CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, n, a.data, n, values, &size));
  const int unconverged = run(size, [&](double* work, int* info) {
    return cusolver().cusolverDnDsyevd(solver(), CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER,
                                       n, a.data, n, values, work, size, info);
  });
  if (unconverged != 0) throw NumericalError("the eigendecomposition did not converge");
}

}  // namespace tallfit::gpu
