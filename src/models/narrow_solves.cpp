// Refinement is v ← v − Ã⁻¹(Av − b), with Ã narrow and Av from the rows. A small step proves a
// small error only if the iteration contracts in every direction. It does not where A is singular
// and Ã hides that under its own error. If Ã's condition does not rule that out, a *probe* does: a
// random vector, refined along with the others towards its known solution of 0.
#include "src/models/narrow_solves.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace tallfit {
namespace {

constexpr double kConfirmed = 1e-10;
constexpr int kMostConfirmingPasses = 8;
/// Each pass must shrink the steps by this much, or float64 products are the quicker way.
constexpr double kMostShrinking = 0.05;
/// Up to this contraction by narrow_error() no probe is needed, even if that is 16 times too low.
constexpr double kMostUnprobed = 1.0 / 32;
/// About the chance that a direction which contracts by less than half slips past the probe.
constexpr double kProbeRisk = 1e-6;
/// The gap between two passes' roundings is one sample of them, and may be this much too low.
constexpr double kRoundingMargin = 10;
/// As narrow_error(), for a float64 scatter.
constexpr double kFloat64Error = 8 * kRoundoff;

/// Of an entry of a narrow scatter, against the lengths of its two columns. For float16 it is the
/// rounding of two factors, and a truncation at each of a run's 4,096 additions. For float32 it is
/// the most that a CPU's run of 128 can gather, and four times what a GPU's of 1,024 should.
double narrow_error(DType product) { return product == DType::float16 ? 0x1p-9 : 0x1p-17; }

Matrix random_probe(Peers& peers, const Whitener& whitener, Index n) {
  std::mt19937_64 bits(n);
  std::normal_distribution<double> normal;
  Matrix start(1, n);
  std::ranges::generate(start.values(), [&] { return normal(bits); });
  Matrix probe = whitener.unwhiten(std::move(start));
  peers.agree("probe", probe.values());
  return probe;
}

/// Subtracts Ã⁻¹ of each misfit, and returns the largest step against its vector's new length.
double take_steps(Peers& peers, const Whitener& whitener, Matrix misfits, Matrix& vectors) {
  Matrix steps = whitener.unwhiten(whitener.whiten(std::move(misfits)));
  peers.agree("steps", steps.values());
  add_to(vectors, scaled(steps, -1));
  double largest = all_finite(steps.values()) ? 0 : std::numeric_limits<double>::infinity();
  for (Index i = 0; i < steps.rows(); ++i) {
    const double step = whitener.scaled_length(steps.row(i));
    if (step > 0) largest = std::max(largest, step / whitener.scaled_length(vectors.row(i)));
  }
  return largest;
}

}  // namespace

double narrow_condition(const Evidence& evidence, const Whitener& whitener) {
  const bool is_ample = narrow_error(evidence.moments().product) * whitener.condition() < 1e-3;
  return is_ample ? whitener.condition() : whitener.spectral_condition();
}

double estimated_error(const Evidence& evidence, double amplification) {
  // The factor of 2 covers the terms of second order, for as long as there is a digit left.
  const double error = 2 * narrow_error(evidence.moments().product) * amplification;
  if (!(error <= 0.5)) throw_for_no_digits(evidence);
  return error;
}

void throw_for_no_digits(const Evidence& evidence) {
  const MomentsData& moments = evidence.moments();
  const Index needed = evidence.description().features + std::ssize(moments.classes);
  evidence.call().require(moments.rows >= needed,
                          "there are {} rows, but the precision fast needs {} or more; auto or "
                          "double can fit fewer",
                          moments.rows, needed);
  throw NumericalError(evidence.call().message(
      "{} products leave no digit that can be trusted: the columns are nearly dependent, to within "
      "their rounding, or the fit is too weak, or too close for inference; shrink the model, or {} "
      "with the precision auto or double",
      to_string(moments.product), evidence.rows() != nullptr ? "fit" : "gather all the rows anew"));
}

bool confirm(Evidence& evidence, const Whitener& solver, const Whitener& rank_judge, Confirmed when,
             Matrix& solutions, const Misfits& misfits) {
  Peers& peers = evidence.call().peers();
  const Index count = solutions.rows();
  const Index n = solutions.cols();
  const MomentsData& moments = evidence.moments();
  const double contraction =
      moments.is_narrow()
          ? narrow_error(moments.product) * std::max(solver.condition(), rank_judge.condition())
          : kFloat64Error * solver.spectral_condition();
  Matrix probe(0, n);
  if (peers.any("doubt", contraction > kMostUnprobed)) probe = random_probe(peers, rank_judge, n);
  peers.agree("start", solutions.values());

  // The most of a step that can be left after it, with twice the margin of estimated_error().
  double leftover = when == Confirmed::after_last_step && probe.empty() ? 4 * contraction : 1;
  if (when == Confirmed::both) leftover = kRoundingMargin;
  peers.agree("leftover", {&leftover, 1});
  double last_error = 1;
  for (int pass = 1; pass <= kMostConfirmingPasses; ++pass) {
    const Matrix all = misfits(stacked(solutions, probe));
    double error = take_steps(peers, solver, block_of(all, 0, 0, count, n), solutions);
    if (!probe.empty()) {
      const double before = rank_judge.scaled_length(probe.row(0));
      take_steps(peers, rank_judge, block_of(all, count, 0, 1, n), probe);
      const double left = rank_judge.scaled_length(probe.row(0));
      if (peers.any("probe stalls", !(left <= before / 2))) return false;
      if (!peers.any("probe is left", left > std::ldexp(kProbeRisk, -pass))) probe = Matrix(0, n);
    }
    peers.agree("error", {&error, 1});
    if (leftover * error <= kConfirmed && probe.empty()) return true;
    const bool waits_for_probe = !probe.empty() && error <= kConfirmed;
    if (!waits_for_probe && !(error <= kMostShrinking * last_error)) return false;
    last_error = error;
  }
  return false;
}

}  // namespace tallfit
