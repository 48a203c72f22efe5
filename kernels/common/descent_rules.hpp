// How a track moves, once the gradient pass has left its sums. docs/descent.md gives the methods.
//
// The rules are written once for a *team*: a block of GPU threads, or one CPU thread. All members
// make the same calls. `each(n, f)` runs f(0..n−1) among them and `sum(n, f)` gives all of them the
// total; both end with a barrier.
#pragma once

#include <cmath>

#include "kernels/common/descent_state.hpp"
#include "kernels/common/element.hpp"
#include "kernels/common/walk.hpp"

namespace tallfit {

struct SoloTeam {
  template <class Body>
  void each(Index count, Body body) const {
    for (Index j = 0; j < count; ++j) body(j);
  }

  template <class Term>
  double sum(Index count, Term term) const {
    double total = 0;
    for (Index j = 0; j < count; ++j) total += term(j);
    return total;
  }
};

template <class Team>
class TrackRules {
 public:
  TALLFIT_HOST_DEVICE TrackRules(const Team& team, const DescentState& state, Index index)
      : team_(team), state_(state), index_(index) {}

  /// One step of the chain, from the sums of its batch.
  TALLFIT_HOST_DEVICE void after_batch() const {
    const Track& track = state_.track(index_);
    double* const sums = state_.sums(state_.tracks + index_);
    const double weight = sums[state_.pass().weight_at()];
    if (track.status == TrackStatus::running && weight > 0) {
      const bool anchored = track.method == Method::anchored;
      // A light batch is a noisy one, such as the last of an epoch.
      const double rate =
          track.rate * (anchored ? std::fmin(1.0, weight / state_.batch_weight) : 1.0);
      // After the first pass an anchored chain is u = v − answer, and ∇J(v) = Hu + ∇J(answer).
      const bool relative = anchored && track.passes > 0;
      double* const chain = array(State::kChain);
      each([&](Index j) {
        const double slope = sums[j] / weight + ridge_term(track, chain, j) +
                             (relative ? array(State::kGradient)[j] : 0.0);
        chain[j] -= rate * array(State::kScale)[j] * slope;
      });
    }
    clear(sums);
  }

  /// Takes in the probe's sums over the epoch, decides whether to stop, and sets the next probe.
  TALLFIT_HOST_DEVICE void after_epoch(double* history) const {
    Track track = state_.track(index_);
    if (track.status == TrackStatus::running) {
      bool keep_chain = true;
      if (track.measuring) {
        accept_probe(track);
      } else {
        keep_chain = search_along_probe(track);
      }
      judge(track);
      if (track.status == TrackStatus::running) set_next_probe(track, keep_chain);
      ++track.passes;
    }
    clear(state_.sums(index_));
    team_.each(1, [&](Index) {
      state_.track(index_) = track;
      history[index_] = track.cost;
    });
  }

 private:
  using State = DescentState;

  TALLFIT_HOST_DEVICE double* array(State::Array which) const {
    return state_.array(which, index_);
  }

  template <class Body>
  TALLFIT_HOST_DEVICE void each(Body body) const {
    team_.each(state_.size(), body);
  }

  TALLFIT_HOST_DEVICE double dot(const double* a, const double* b) const {
    return team_.sum(state_.size(), [&](Index j) { return a[j] * b[j]; });
  }

  TALLFIT_HOST_DEVICE void clear(double* sums) const {
    team_.each(0, [](Index) {});  // Every member has read what it needs.
    team_.each(state_.pass().sums_pitch(), [&](Index j) { sums[j] = 0; });
  }

  static TALLFIT_HOST_DEVICE double ridge_term(const Track& track, const double* vector, Index j) {
    return j > 0 ? track.ridge * vector[j] : 0.0;
  }

  /// ∇J at the probe, or its product with H if the pass left y out.
  TALLFIT_HOST_DEVICE double probe_slope(const Track& track, Index j) const {
    return state_.sums(index_)[j] / state_.total_weight +
           ridge_term(track, array(State::kProbe), j);
  }

  /// J at the probe, or half its curvature if the pass left y out.
  TALLFIT_HOST_DEVICE double probe_cost(const Track& track) const {
    const double* const probe = array(State::kProbe);
    const double penalty =
        team_.sum(state_.size(), [&](Index j) { return ridge_term(track, probe, j) * probe[j]; });
    return (state_.sums(index_)[state_.pass().squares_at()] / state_.total_weight + penalty) / 2;
  }

  /// Mini-batches make the cost wander, but not this far unless they are unstable.
  static TALLFIT_HOST_DEVICE bool has_blown_up(const Track& track, double cost) {
    return !(cost <= 4 * std::fmax(track.start_cost, track.null_cost) + track.cost_noise);
  }

  /// The probe was a model.
  TALLFIT_HOST_DEVICE void accept_probe(Track& track) const {
    const double cost = probe_cost(track);
    if (track.passes == 0) track.start_cost = track.cost = cost;
    // On all rows, any stable rate lowers the cost at every step.
    const bool rose = !(cost <= track.cost + 1e-9 * track.cost + track.cost_noise);
    const bool stepped = track.passes == 0 || track.method == Method::fixed_rate;
    if (stepped && (state_.mini_batches ? has_blown_up(track, cost) : rose)) {
      track.status = TrackStatus::diverged;
      return;
    }
    track.measured_cost = track.cost = cost;
    each([&](Index j) {
      array(State::kAnswer)[j] = array(State::kProbe)[j];
      array(State::kGradient)[j] = probe_slope(track, j);
      if (track.passes == 0) array(State::kStartGradient)[j] = probe_slope(track, j);
    });
  }

  /// The probe was a direction d. J is quadratic, so Hd gives the best point in the span of d and
  /// the past directions, with its cost and gradient. Returns false if d was useless.
  TALLFIT_HOST_DEVICE bool search_along_probe(Track& track) const {
    const double* const probe = array(State::kProbe);
    double* const direction = array(State::kDirection);
    double* const curved = array(State::kCurved);
    double* const gradient = array(State::kGradient);
    if (track.method == Method::anchored && !tune_rate(track)) return false;
    // Past here the gradient is rounding, and following it could run off along a flat direction.
    if (track.norm <= 1e-15 * track.measured_norm) return true;

    each([&](Index j) {
      direction[j] = probe[j];
      curved[j] = probe_slope(track, j);
    });
    const Index size = state_.size();
    for (Index slot = 0; slot < state_.depth() && slot < track.directions; ++slot) {
      const double* const past = state_.past(index_, slot);
      const double overlap = dot(direction, past + size);
      each([&](Index j) {
        direction[j] -= overlap * past[j];
        curved[j] -= overlap * past[size + j];
      });
    }
    const double curvature = dot(direction, curved);
    const double length = team_.sum(state_.size(), [&](Index j) {
      const double metric = array(State::kMetric)[j];
      return metric > 0 ? direction[j] * direction[j] / metric : 0.0;
    });
    // A curvature this small is rounding too, in the sums or in the subtraction above.
    const bool sound = curvature > std::fmax(1e-15 * length, 1e-12 * probe_cost(track));
    const double scale = sound ? 1 / std::sqrt(curvature) : 0.0;

    const double step = -scale * dot(gradient, direction);
    track.cost = std::fmax(0.0, track.cost - step * step / 2);
    double* const newest = state_.past(index_, track.directions++ % state_.depth());
    each([&](Index j) {
      newest[j] = scale * direction[j];
      newest[size + j] = scale * curved[j];
      array(State::kAnswer)[j] += step * newest[j];
      gradient[j] += step * newest[size + j];
    });
    return true;
  }

  /// Judges the rate by where the last epoch's mini-batches led. Returns false if they blew up.
  TALLFIT_HOST_DEVICE bool tune_rate(Track& track) const {
    const double slope = dot(array(State::kGradient), array(State::kProbe));
    const double half_curvature = probe_cost(track);
    if (has_blown_up(track, track.cost + slope + half_curvature)) {
      if (track.top_rate == 0) track.status = TrackStatus::diverged;
      track.rate /= 4;
      return false;
    }
    if (track.top_rate != 0) {
      const bool overshot = slope + half_curvature > 0;
      track.rate = overshot ? track.rate * 0.7 : std::fmin(track.top_rate, track.rate * 1.4);
    }
    return true;
  }

  /// After a start far off, the updates' rounding would come to swamp what is left.
  static TALLFIT_HOST_DEVICE bool is_stale(const Track& track) {
    return track.measured_cost > 1e4 * std::fmax(track.cost, track.null_cost);
  }

  TALLFIT_HOST_DEVICE void judge(Track& track) const {
    if (track.status != TrackStatus::running) return;
    const double* const gradient = array(State::kGradient);
    track.norm = std::sqrt(team_.sum(state_.size(), [&](Index j) {
      const double centred =
          j > 0 ? gradient[j] - state_.drift()[j - 1] * gradient[0] : gradient[0];
      return array(State::kMetric)[j] * centred * centred;
    }));
    if (track.measuring) track.measured_norm = std::fmax(track.norm, std::sqrt(track.null_cost));
    if (track.norm <= track.small_gradient && !is_stale(track)) {
      track.status = TrackStatus::converged;
    } else if (track.passes == state_.max_steps) {
      track.status = TrackStatus::step_limit;
    }
  }

  TALLFIT_HOST_DEVICE void set_next_probe(Track& track, bool keep_chain) const {
    double* const probe = array(State::kProbe);
    // An anchored chain began the epoch at the probe, unless that was a second measurement.
    const bool from_probe = !track.measuring || track.passes == 0;
    const bool remeasure = is_stale(track);
    track.measuring = remeasure || track.method == Method::fixed_rate;
    each([&](Index j) {
      const double downhill = -array(State::kScale)[j] * array(State::kGradient)[j];
      if (track.method == Method::conjugate) {
        probe[j] = remeasure ? array(State::kAnswer)[j] : downhill;
      } else if (!state_.mini_batches) {
        probe[j] += track.rate * downhill;
      } else if (double& chain = array(State::kChain)[j]; track.method == Method::fixed_rate) {
        probe[j] = chain;
      } else {  // The chain takes its progress to the new anchor.
        chain = keep_chain && !remeasure ? chain - (from_probe ? probe[j] : 0.0) : 0.0;
        probe[j] = remeasure ? array(State::kAnswer)[j] : chain;
      }
      if (j != 0) return;
      state_.targeted()[index_] = track.measuring ? 1 : 0;
      if (track.method == Method::anchored) state_.targeted()[state_.tracks + index_] = 0;
    });
  }

  Team team_;
  const DescentState& state_;
  Index index_;
};

/// Applies whichever rules are due when the pass has summed up to position `stop`.
template <class Team>
TALLFIT_HOST_DEVICE void advance_track(const Team& team, const DescentState& state, Index index,
                                       const Walk& walk, Index epoch, Index stop) {
  const TrackRules<Team> rules(team, state, index);
  if (state.mini_batches && walk.ends_batch(stop)) rules.after_batch();
  if (stop == walk.rows) rules.after_epoch(state.history + epoch * state.tracks);
}

}  // namespace tallfit
