// The launchers of the passes over the rows. Every view and pointer is of device memory, and all
// work is ordered on the queue's stream. None waits, unless it says so.
#pragma once

#include <optional>

#include "kernels/common/affine_map.hpp"
#include "kernels/common/census.hpp"
#include "kernels/common/descent_state.hpp"
#include "kernels/common/double_double.hpp"
#include "kernels/common/row_operations.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/common/shifted_sums.hpp"
#include "kernels/common/walk.hpp"
#include "src/cuda/queue.hpp"

namespace tallfit::gpu {

class DenseAlgebra;

/// The type that atomicMin takes. kNoRow means none.
using RowNumber = unsigned long long;

/// Row i of `out`, whose type is one that views are packed to, becomes row order(first + i).
void pack(const Queue& queue, const MatrixView& view, const RowOrder& order, Index first,
          const OutputView& out);

/// Waits.
Census take_census(const Queue& queue, const Rows& rows);

/// pilots[k][j] = the median of column j in class k's sample.
void sample_pilots(const Queue& queue, const MatrixView& values, const ClassSample* samples,
                   const OutputView& pilots);

void add_moments(const Queue& queue, const Rows& rows, const ShiftedSums& totals);

/// The same with the float32 or float16 products that `totals` asks for.
void add_narrow_moments(const Queue& queue, DenseAlgebra& algebra, const Rows& rows,
                        const ShiftedSums& totals);

/// Lowers `*bad_row` to the first row with a score that is not finite or does not fit `out`.
void apply_affine(const Queue& queue, DenseAlgebra& algebra, const Rows& rows, const AffineMap& map,
                  const OutputView& out, RowNumber* bad_row);

/// Adds each batch of `walk` to the sums of `pass`, and after it moves the tracks of `descent`.
void walk_gradients(const Queue& queue, DenseAlgebra& algebra, const Rows& rows, const Walk& walk,
                    const GradientSums& pass, const DescentState& descent);

void write_batch_outputs(const Queue& queue, const GradientSums& pass, const BatchOutputs& outputs);

void add_exact_gradient(const Queue& queue, const Rows& rows, const ExactGradient& pass);

void for_each_row(const Queue& queue, const Rows& rows, const RowOperation& operation,
                  const OutputView& out);

/// Waits. The first NaN or infinity of `rows.x` in row order, among rows of positive weight.
std::optional<Cell> find_non_finite(const Queue& queue, const Rows& rows);

}  // namespace tallfit::gpu
