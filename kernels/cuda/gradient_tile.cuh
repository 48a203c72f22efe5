// The gradient kernel's inner work: one tile of rows, against every vector.
#pragma once

#include "kernels/common/element.hpp"
#include "kernels/common/gradient_sums.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/common/walk.hpp"
#include "kernels/cuda/block_team.cuh"

namespace tallfit::gpu {

/// The most vectors whose sums a thread holds in registers at once.
inline constexpr int kVectorGroup = 4;
/// Doubles beside each row of a tile: its number, weight and address, and two for each vector of a
/// group.
inline constexpr int kRowExtras = 3 + 2 * kVectorGroup;

/// A tile holds about 4096 values. With L lanes along a row for the residuals, 16 / L
/// down a column for the sums, and a pitch ≡ L (mod 16), neither meets a bank conflict.
struct TileGeometry {
  int row_lanes_log2;
  int col_lanes_log2;
  int rows;
  int cols;  ///< n, unless so few rows of n values would not fit in shared memory.
  int pitch;
  /// The block loads this many rows × columns at once, with 2^load_lanes_log2 along memory.
  int load_rows;
  int load_cols;
  int load_lanes_log2;

  constexpr int doubles() const { return rows * (pitch + kRowExtras); }
};

class GradientTile {
 public:
  __device__ GradientTile(const Rows& rows, const TileGeometry& shape, double* shared)
      : rows_(rows), shape_(shape), values_(shared) {}

  /// Adds `count` ≤ shape.rows positions of `order`, from `first` on, to the sums of `pass`.
  __device__ __forceinline__ void add(const GradientSums& pass, const RowOrder& order, Index first,
                                      int count) const {
    __syncthreads();
    if (const int r = thread(); r < count) {
      numbers()[r] = order(first + r);
      weights()[r] = fmax(rows_.weight(numbers()[r]), 0.0);
      lines()[r] = weights()[r] > 0 ? rows_.x.at(numbers()[r], 0) : nullptr;
    }
#pragma unroll 1
    for (int vector = 0, group = 0; vector < pass.count; vector += group) {
      group = vector + kVectorGroup <= pass.count ? kVectorGroup : 1;
      double dots[kVectorGroup] = {};
      // Across the columns for the residuals, and again for the sums. Rows too wide for one tile
      // are loaded each time, from L2.
#pragma unroll 1
      for (int sweep = 0; sweep < 2; ++sweep) {
#pragma unroll 1
        for (int left = 0; left < width(); left += shape_.cols) {
          const Part part{vector, count, left, min(shape_.cols, width() - left)};
          __syncthreads();
          if (shape_.cols < width() || vector + sweep == 0) {
            load(pass.centre, part);
            __syncthreads();
          }
          if (sweep == 0) {
            group == 1 ? add_dots<1>(dots, pass, part) : add_dots<kVectorGroup>(dots, pass, part);
          } else {
            group == 1 ? add_column_sums<1>(pass, part) : add_column_sums<kVectorGroup>(pass, part);
          }
        }
        if (sweep == 0) set_residuals(dots, pass, vector, group, count);
      }
      add_scalar_sums(pass, vector, group, count);
    }
  }

 private:
  struct Part {
    int vector;  ///< The group's first.
    int rows;
    int left;
    int cols;
  };

  static __device__ int thread() { return static_cast<int>(threadIdx.x); }
  __device__ int width() const { return static_cast<int>(rows_.x.cols); }
  __device__ double* weights() const { return values_ + shape_.rows * shape_.pitch; }
  __device__ Index* numbers() const { return reinterpret_cast<Index*>(weights() + shape_.rows); }
  /// Where each row of X starts, or null if it is absent.
  __device__ const void** lines() const {
    return reinterpret_cast<const void**>(weights() + 2 * shape_.rows);
  }
  /// w r and w r² of each row, for one vector of the group.
  __device__ double* weighted(int v) const { return weights() + (3 + v) * shape_.rows; }
  __device__ double* squared(int v) const { return weighted(kVectorGroup + v); }

  /// Centres and widens a part. Absent rows become zeros.
  __device__ __forceinline__ void load(const double* centre, const Part& part) const {
    switch (rows_.x.type) {
      case DType::float64:
        return load_as<double>(centre, part);
      case DType::float32:
        return load_as<float>(centre, part);
      case DType::float16:
        return load_as<Float16>(centre, part);
      default:
        return load_as<BFloat16>(centre, part);
    }
  }

  template <class T>
  __device__ __forceinline__ void load_as(const double* centre, const Part& part) const {
    constexpr int kInFlight = 8;
    const MatrixView& x = rows_.x;
    // Lanes run the way that memory does. Each thread keeps to a column, and takes several rows.
    const bool by_rows = x.layout == Layout::row_major;
    const int down = shape_.load_rows;
    const int first_row = by_rows ? thread() >> shape_.load_lanes_log2 : thread() & (down - 1);
    const int first_col =
        by_rows ? thread() & (shape_.load_cols - 1) : thread() >> shape_.load_lanes_log2;
    const int col_step = shape_.load_cols;
    const int pitch = shape_.pitch;
    const Index col_stride = x.col_stride();
    const void* const* const starts = lines();
#pragma unroll 1
    for (int col = first_col; col < part.cols; col += col_step) {
      const Index offset = (part.left + col) * col_stride;
      const double shift = centre != nullptr ? centre[part.left + col] : 0.0;
#pragma unroll 1
      for (int top = first_row; top < part.rows; top += kInFlight * down) {
        T loaded[kInFlight];
        unsigned present = 0;
#pragma unroll
        for (int i = 0, r = top; i < kInFlight; ++i, r += down) {
          const T* const line = r < part.rows ? static_cast<const T*>(starts[r]) : nullptr;
          loaded[i] = line != nullptr ? line[offset] : T{};
          present |= (line != nullptr ? 1U : 0U) << i;
        }
#pragma unroll
        for (int i = 0, r = top; i < kInFlight; ++i, r += down) {
          if (r < part.rows) {
            values_[r * pitch + col] =
                (present >> i & 1U) != 0 ? to_double(loaded[i]) - shift : 0.0;
          }
        }
      }
    }
  }

  __device__ int own_row() const { return thread() >> shape_.row_lanes_log2; }
  __device__ int row_lanes() const { return 1 << shape_.row_lanes_log2; }

  template <int kVectors>
  __device__ __forceinline__ void add_dots(double (&dots)[kVectorGroup], const GradientSums& pass,
                                           const Part& part) const {
    if (own_row() >= part.rows) return;
    const double* const z = values_ + own_row() * shape_.pitch;
    const Index pitch = pass.pitch;
    const double* const vectors = pass.vectors + part.vector * pitch + 1 + part.left;
#pragma unroll 2
    for (int col = thread() & (row_lanes() - 1); col < part.cols; col += row_lanes()) {
#pragma unroll
      for (int v = 0; v < kVectors; ++v) dots[v] = fma(z[col], vectors[v * pitch + col], dots[v]);
    }
  }

  __device__ __forceinline__ void set_residuals(const double (&dots)[kVectorGroup],
                                                const GradientSums& pass, int first, int group,
                                                int count) const {
    const int r = own_row();
    const int targets = static_cast<int>(rows_.y.cols);
    double target = 0;
#pragma unroll
    for (int v = 0; v < kVectorGroup; ++v) {
      if (v == group) break;
      const double dot = sum_over_lanes(dots[v], row_lanes());
      if ((thread() & (row_lanes() - 1)) != 0 || r >= count) continue;
      const int vector = first + v;
      if (v == 0 || targets > 1) {
        target = load_double(rows_.y, numbers()[r], targets > 1 ? vector % targets : 0);
      }
      const bool targeted = pass.targeted == nullptr || pass.targeted[vector] != 0;
      const double weight = weights()[r];
      const double residual =
          weight > 0 ? dot + (pass.vectors[vector * pass.pitch] - (targeted ? target : 0.0)) : 0.0;
      weighted(v)[r] = weight * residual;
      squared(v)[r] = weight * residual * residual;
    }
  }

  template <int kVectors>
  __device__ __forceinline__ void add_column_sums(const GradientSums& pass,
                                                  const Part& part) const {
    const int lanes = 1 << shape_.col_lanes_log2;
    const int turn = thread() & (lanes - 1);
#pragma unroll 1
    for (int base = 0; base < part.cols; base += kItemThreads >> shape_.col_lanes_log2) {
      const int col = base + (thread() >> shape_.col_lanes_log2);
      const int rows = col < part.cols ? part.rows : 0;
      double sums[kVectors] = {};
#pragma unroll 2
      for (int r = turn; r < rows; r += lanes) {
#pragma unroll
        for (int v = 0; v < kVectors; ++v) {
          sums[v] = fma(weighted(v)[r], values_[r * shape_.pitch + col], sums[v]);
        }
      }
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        const double sum = sum_over_lanes(sums[v], lanes);
        if (turn == 0 && rows != 0) {
          pass.sums[(part.vector + v) * pass.sums_pitch() + 1 + part.left + col] += sum;
        }
      }
    }
  }

  /// A warp takes each of Σ w r, Σ w r² and Σ w of each vector.
  __device__ __forceinline__ void add_scalar_sums(const GradientSums& pass, int first, int group,
                                                  int count) const {
#pragma unroll 1
    for (int item = thread() / kWarpSize; item < 3 * group; item += kItemWarps) {
      const int v = item / 3;
      const double* const terms = item % 3 == 0   ? weighted(v)
                                  : item % 3 == 1 ? squared(v)
                                                  : weights();
      double sum = 0;
#pragma unroll 1
      for (int r = thread() % kWarpSize; r < count; r += kWarpSize) sum += terms[r];
      sum = sum_over_lanes(sum);
      const Index at = item % 3 == 0 ? 0 : item % 3 == 1 ? pass.squares_at() : pass.weight_at();
      if (thread() % kWarpSize == 0) pass.sums[(first + v) * pass.sums_pitch() + at] += sum;
    }
  }

  const Rows& rows_;
  const TileGeometry& shape_;
  double* values_;
};

}  // namespace tallfit::gpu
