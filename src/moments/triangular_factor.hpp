// The triangular factor pass, for data too ill-conditioned for their scatter.
#pragma once

#include "src/core/backend.hpp"
#include "src/moments/measure.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

/// An upper trapezoidal R with RᵀR = the scatter of [X Y] about the means of `centre`, or about 0
/// if that is null. It is found by Householder QR, so the condition is not squared.
Matrix triangular_factor(Backend& backend, const Rows& rows, const MomentsData* centre);

}  // namespace tallfit
