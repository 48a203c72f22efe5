// Rows as a float64 matrix for cuBLAS, a bounded number at a time.
#pragma once

#include "kernels/common/rows.hpp"
#include "src/cuda/queue.hpp"

namespace tallfit::gpu {

/// The most rows that a panel may hold, if each takes `doubles` in it and beside it.
Index panel_rows(const Queue& queue, const Rows& rows, Index doubles);

/// Writes X − centre to `memory`, in X's own layout, and returns it as a matrix of `height` rows. A
/// null centre means zeros. Rows that are absent, or past the last, become zeros. With `ones`, a
/// column of ones comes first.
MatrixView widen(const Queue& queue, const Rows& rows, const double* centre, bool ones,
                 Index height, double* memory);

}  // namespace tallfit::gpu
