// The dense algebra of the CUDA backend, in cuBLAS and cuSOLVER. Backend describes each step.
#pragma once

#include "src/core/backend.hpp"
#include "src/cuda/libraries.hpp"
#include "src/cuda/queue.hpp"

namespace tallfit::gpu {

class DenseAlgebra {
 public:
  explicit DenseAlgebra(const Queue& queue) : queue_(&queue) {}

  /// cuBLAS's handle cannot be made while the stream is being captured.
  bool can_multiply() const { return blas_ || !queue_->is_captured(); }

  /// C = AB, for float64 views of which C is row-major.
  void multiply(const MatrixView& a, const MatrixView& b, const OutputView& c);
  /// Cuts the inner dimension of AB into equal runs, and adds each one's product to a C of its own.
  /// Those follow each other in memory, from `first` on.
  void add_products_of_runs(const MatrixView& a, const MatrixView& b, Index runs,
                            const OutputView& first);
  void add_gram(double alpha, Dense b, Dense c);
  /// For each of `runs` equal runs of rows of a row-major float32 or float16 Z, a float32 matrix
  /// whose upper triangle is ZᵀZ.
  void narrow_grams(const MatrixView& z, Index runs, float* grams);
  bool cholesky(Dense a);
  void solve_triangular(Dense u, Transpose transpose, Dense b);
  void triangularize(Dense transposed);
  void singular_vectors(Dense a, double* values, Dense vectors);
  void eigenvectors(Dense a, double* values);

 private:
  // Each handle takes time and device memory to make, so it is made on first use.
  cublasHandle_t blas();
  cusolverDnHandle_t solver();

  /// Runs a cuSOLVER routine with a workspace of `size` doubles, and returns its `info`.
  template <class Routine>
  int run(int size, Routine routine);

  static void destroy_blas(cublasHandle_t handle) { cublas().cublasDestroy(handle); }
  static void destroy_solver(cusolverDnHandle_t handle) { cusolver().cusolverDnDestroy(handle); }

  const Queue* queue_;
  Owned<cublasHandle_t, destroy_blas> blas_;
  Owned<cusolverDnHandle_t, destroy_solver> solver_;
};

}  // namespace tallfit::gpu
