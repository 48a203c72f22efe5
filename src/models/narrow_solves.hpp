// What to make of a solve with a narrow scatter: confirm it from the rows, or estimate its error.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "src/algebra/whitener.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/moments/evidence.hpp"
#include "src/moments/measure.hpp"

namespace tallfit {

/// Of float64's roundoff, for ten digits, with a margin for the rounding of the moments themselves.
inline constexpr double kMostAmplification = 1e-10 / (8 * kRoundoff);

/// Of a narrow factor. The sharper, slower figure is taken only where the estimate needs it.
double narrow_condition(const Evidence& evidence, const Whitener& whitener);

/// The estimate for a result that magnifies the scatter's relative error by `amplification`. Throws
/// NumericalError if it leaves no digits.
double estimated_error(const Evidence& evidence, double amplification);
[[noreturn]] void throw_for_no_digits(const Evidence& evidence);

/// For each row v, from a pass: Av − b for the solutions, and A₀v for any row after them.
using Misfits = std::function<Matrix(const Matrix& vectors)>;

/// Which solution must be right to ten digits.
enum class Confirmed {
  after_last_step,
  in_last_pass,  ///< For the sake of something else that the pass measures.
  /// The last two, and with a margin. Their gap then shows the rounding of the passes themselves.
  both,
};

/// Refines `solutions` until a float64 pass shows them right to ten digits. `solver` is the
/// factor of A from the scatter, and `rank_judge` that of A₀, the matrix whose rank the fit
/// reports. Returns false if they do not converge, or if A₀ may be singular although its factor is
/// not.
bool confirm(Evidence& evidence, const Whitener& solver, const Whitener& rank_judge, Confirmed when,
             Matrix& solutions, const Misfits& misfits);

/// Returns `solve(evidence, moments)` for moments of this `product` or, if that is empty, for those
/// of float64.
template <class Solve>
auto solve_from_rows(const Call& call, Backend& backend, const Rows& rows, const Census& census,
                     bool class_scatters, DType product, Solve solve) {
  for (Index passes = 0;; product = DType::float64) {
    MomentsData moments = measure_moments(call, backend, rows, census, class_scatters, product);
    Evidence evidence(call, backend, rows, moments);
    evidence.count_passes(passes);
    auto model = solve(evidence, moments);
    if (model || product == DType::float64) return std::move(model.value());
    passes = evidence.arithmetic().passes;
  }
}

}  // namespace tallfit
