// Explaining a result that float64 could not hold.
#pragma once

#include "src/core/backend.hpp"
#include "src/core/call.hpp"

namespace tallfit {

/// Throws InvalidValue for the first NaN or infinity in X or y. If there is none, the sums
/// overflowed, and it throws NumericalError.
[[noreturn]] void throw_for_non_finite(const Call& call, Backend& backend, const Rows& rows);

/// Throws NumericalError for a column of [X Y] whose squares underflow.
[[noreturn]] void throw_for_underflow(const Call& call, const Rows& rows, Index col);

}  // namespace tallfit
