// The scatter between classes, in factored form.
#pragma once

#include <span>

#include "src/core/backend.hpp"
#include "tallfit/lda.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

/// R, of min(K, n) rows, with RᵀR = Σ πₖ (mₖ − c)(mₖ − c)ᵀ = S_b / N for the chosen centre c.
/// `deviations` holds the class means less any point near them.
///
/// Working from R instead of S_b keeps the weak directions accurate beside a very strong one.
Matrix between_class_factor(Backend& backend, const Matrix& deviations,
                            std::span<const double> priors, BetweenCentre centre);

}  // namespace tallfit
