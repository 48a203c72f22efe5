#include "src/descent/tracks.hpp"

#include <algorithm>
#include <cmath>
#include <new>

#include "src/core/matrix_ops.hpp"

namespace tallfit {
namespace {

Method method_of(const DescentRun& run, const DescentOptions& options, bool mini_batches) {
  if (!mini_batches) return run.learning_rate ? Method::fixed_rate : Method::conjugate;
  return run.learning_rate && !options.standardize ? Method::fixed_rate : Method::anchored;
}

}  // namespace

Tracks::Tracks(std::span<const DescentRun> runs, const DescentOptions& options,
               const ColumnSummary& columns, Index rows, Index batch_rows)
    : targets_(columns.target_count) {
  const double weight = columns.targets.total_weight();
  state_ = {.features = std::ssize(columns.means),
            .tracks = std::ssize(runs) * targets_,
            .mini_batches = batch_rows < rows,
            .max_steps = options.max_iter,
            .total_weight = weight,
            .batch_weight = weight * static_cast<double>(batch_rows) / static_cast<double>(rows)};
  memory_.resize(state_.doubles() + kHistoryEpochs * state_.tracks);
  state_ = state_in(memory_.data());

  // Without an intercept, nothing could take up a shift of the features.
  if (options.intercept) {
    std::ranges::copy(columns.means, options.standardize ? state_.centre() : state_.drift());
  }
  std::fill_n(state_.targeted(), state_.vectors(), 1.0);
  for (Index run = 0; run < std::ssize(runs); ++run) {
    for (Index target = 0; target < targets_; ++target) {
      start_track(run, target, runs[run], options, columns);
    }
  }
}

DescentState Tracks::state_in(double* copy) const {
  DescentState state = state_;
  state.memory = copy;
  state.history = copy + state.doubles();
  return state;
}

void Tracks::start_track(Index run, Index target, const DescentRun& settings,
                         const DescentOptions& options, const ColumnSummary& columns) {
  const Index col = columns.target_column(target);
  const double mean = columns.targets.mean(0, col);
  const double variance = columns.targets.scatter(col, col) / state_.total_weight;
  const double spread_squared =
      options.intercept && variance > 0 ? variance : variance + square(mean);
  const Method method = method_of(settings, options, state_.mini_batches);
  const double tol = options.tol.value_or(method == Method::conjugate ? 1e-12 : 1e-7);
  const Track& started = *new (&track(run, target))
                             Track{.method = method,
                                   .rate = settings.learning_rate.value_or(0),
                                   .ridge = settings.ridge / state_.total_weight,
                                   .small_gradient = tol > 0 ? tol * std::sqrt(spread_squared) : -1,
                                   .null_cost = spread_squared / 2,
                                   .cost_noise = 1e-10 * spread_squared + 1e-22 * square(mean)};

  const auto metric = array(DescentState::kMetric, run, target);
  const auto scale = array(DescentState::kScale, run, target);
  metric[0] = scale[0] = options.intercept ? 1 : 0;
  for (Index j = 0; j < state_.features; ++j) {
    const double curvature =
        columns.variances[j] + (options.intercept ? 0 : square(columns.means[j])) + started.ridge;
    metric[j + 1] = curvature > 0 ? 1 / curvature : 0;
    scale[j + 1] = options.standardize ? metric[j + 1] : 1;
  }

  const auto start = array(DescentState::kProbe, run, target);
  if (!settings.start.empty()) {
    std::ranges::copy(settings.start.row(target), start.begin());
    start[0] += dot(start.subspan(1), {state_.centre(), start.size() - 1});
  } else if (options.intercept && method != Method::fixed_rate) {
    start[0] = mean;
  }
  std::ranges::copy(start, array(DescentState::kStart, run, target).begin());
  if (state_.mini_batches) {
    std::ranges::copy(start, array(DescentState::kChain, run, target).begin());
  }
}

}  // namespace tallfit
