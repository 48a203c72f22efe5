// From rows to their moments: the census, the pilots, the pass and its correction.
#pragma once

#include <cstdint>
#include <vector>

#include "src/core/backend.hpp"
#include "src/core/call.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

struct MomentsData {
  Index rows = 0;
  std::vector<std::int64_t> classes;
  std::vector<double> weights;
  /// K × d each. A mean is their sum, kept apart so that a large mean keeps its low digits.
  Matrix pilots;
  Matrix offsets;
  Matrix scatter;
  std::vector<Matrix> class_scatters;
  Device device;

  double mean(Index k, Index col) const { return pilots(k, col) + offsets(k, col); }
  double total_weight() const;
  /// Σ w x² of a column, about 0.
  double uncentred_square(Index col) const;
  /// The roots of those for the first columns, without overflow.
  std::vector<double> uncentred_norms(Index cols) const;
};

// For moments of one class.

/// a's mean less b's, with all its digits.
double mean_gap(const MomentsData& a, const MomentsData& b, Index col);
/// The row whose square the scatter gains when two sets of rows are joined.
Matrix merge_term(const MomentsData& a, const MomentsData& b);
MomentsData merged(MomentsData a, const MomentsData& b);

inline double moments_flops_per_row(const Rows& rows) {
  return static_cast<double>(rows.width()) * static_cast<double>(rows.width() + 1);
}

/// Counts the rows and classes, and refuses bad weights.
Census checked_census(const Call& call, Backend& backend, const Rows& rows);

MomentsData measure_moments(const Call& call, Backend& backend, const Rows& rows,
                            const Census& census, bool class_scatters = false);

}  // namespace tallfit
