// What depends on LDA's priors, for a fit and for a change of priors.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "src/core/backend.hpp"
#include "src/core/call.hpp"
#include "tallfit/lda.hpp"

namespace tallfit {

void check_priors(const Call& call, std::span<const double> priors, Index classes);

/// Sets the model's directions and their ratios from the whitened factor of S_b / N, whose right
/// singular vectors they are, with J(w) = σ². `unwhiten` takes rows back to the features.
void find_directions(const Call& call, Backend& backend, Matrix whitened_between,
                     const std::function<Matrix(Matrix)>& unwhiten, std::optional<Index> components,
                     LdaModel& model);

}  // namespace tallfit
