// What a careful user would write with BLAS alone, for host rows.
#pragma once

#include "tallfit/matrix.hpp"
#include "tallfit/view.hpp"

namespace tallfit::bench {

/// One pass for the means, and a second that centres blocks in float64 and hands them to dsyrk.
Matrix centre_and_syrk(const MatrixView& x);

/// Xᵀ(Xθ − y) by two gemv calls in X's own type. `residuals` has room for a double a row.
void two_gemvs(const MatrixView& x, const MatrixView& y, void* residuals);

}  // namespace tallfit::bench
