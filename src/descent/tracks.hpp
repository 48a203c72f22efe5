// A descent's state in host memory: set up from the runs, and read back as results.
#pragma once

#include <span>
#include <vector>

#include "kernels/common/descent_state.hpp"
#include "src/descent/columns.hpp"
#include "tallfit/descent.hpp"

namespace tallfit {

class Tracks {
 public:
  /// `batch_rows` is less than `rows` for mini-batches.
  Tracks(std::span<const DescentRun> runs, const DescentOptions& options,
         const ColumnSummary& columns, Index rows, Index batch_rows);
  Tracks(const Tracks&) = delete;
  Tracks& operator=(const Tracks&) = delete;
  ~Tracks() = default;

  /// The most epochs that one walk may take.
  static constexpr Index kHistoryEpochs = 256;

  /// The state, and then its history.
  std::span<double> memory() { return memory_; }
  const DescentState& state() const { return state_; }
  /// The state as it is in a copy of memory().
  DescentState state_in(double* copy) const;

  Index targets() const { return targets_; }
  Track& track(Index run, Index target) const { return state_.track(run * targets_ + target); }
  std::span<double> array(DescentState::Array which, Index run, Index target) const {
    return {state_.array(which, run * targets_ + target), static_cast<std::size_t>(state_.size())};
  }

 private:
  void start_track(Index run, Index target, const DescentRun& settings,
                   const DescentOptions& options, const ColumnSummary& columns);

  Index targets_;
  std::vector<double> memory_;
  DescentState state_;
};

}  // namespace tallfit
