// The passes over the rows on the CPU. Results depend on `threads`, but not on scheduling.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "kernels/common/affine_map.hpp"
#include "kernels/common/census.hpp"
#include "kernels/common/descent_state.hpp"
#include "kernels/common/double_double.hpp"
#include "kernels/common/row_operations.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/common/shifted_sums.hpp"
#include "kernels/common/walk.hpp"

namespace tallfit::cpu {

/// Row i of `out`, whose type is one that views are packed to, becomes row order(first + i).
void pack(const MatrixView& view, const RowOrder& order, Index first, const OutputView& out,
          int threads);

/// Between row- or column-major views of the same shape, type and layout. 0 threads is OpenMP's.
void copy(const MatrixView& from, const OutputView& to, int threads);

Census take_census(const Rows& rows, int threads);

/// pilots[k][j] = the median of column j in class k's sample.
void sample_pilots(const MatrixView& values, std::span<const ClassSample> samples,
                   const OutputView& pilots);

/// Adds the rows, or only those listed in increasing order in `subset`, to pooled sums.
void add_moments(const Rows& rows, std::optional<std::span<const Index>> subset,
                 const ShiftedSums& totals, int threads);

/// Whether add_moments is quicker on these rows if all classes have the same pilot.
bool one_pilot_saves_a_turn(const Rows& rows, Index classes);

/// The same as add_moments for all the rows, by the quickest way that is accurate for them.
void add_pooled_moments(const Rows& rows, const ShiftedSums& totals, int threads);
/// Adds each row to the sums of its own class, products included.
void add_class_moments(const Rows& rows, const ShiftedSums& totals, int threads);
/// The same as add_moments, with float32 products.
void add_narrow_moments(const Rows& rows, const ShiftedSums& totals, int threads);

/// Returns whether every score was finite and fits the type of `out`.
bool apply_affine(const Rows& rows, const AffineMap& map, const OutputView& out, int threads);

/// Adds each batch of `walk` to the sums of `pass`, and after it moves the tracks of `descent`.
void walk_gradients(const Rows& rows, const Walk& walk, const GradientSums& pass,
                    const DescentState& descent, int threads);

void add_exact_gradient(const Rows& rows, const ExactGradient& pass, int threads);

void for_each_row(const Rows& rows, const RowOperation& operation, const OutputView& out,
                  int threads);

/// The first NaN or infinity of `rows.x` in row order, among rows of positive weight.
std::optional<Cell> find_non_finite(const Rows& rows);

/// The instruction set that run-time dispatch chooses.
std::string instruction_set();
Index doubles_in_a_vector();

}  // namespace tallfit::cpu
