// Moments about other centres than the pilots, kept apart until the pass shows that those were near
// enough to the class means.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/common/shifted_sums.hpp"

namespace tallfit::cpu {

/// Short runs of rows from all over, or nothing if those would be many of the rows.
std::optional<std::vector<Index>> sample_rows(Index count, Index classes);

class TrialSums {
 public:
  /// The centres are `pass.pilots`. Of the other arrays, it adds only to the products, if set.
  TrialSums(const Rows& rows, std::optional<std::span<const Index>> subset, ShiftedSums pass,
            int threads);

  std::span<const double> weights() const { return weights_; }
  std::vector<double> means() const;

  /// Whether the means' offsets from the centres make up at most `share` of each column's squares.
  bool is_centred(std::span<const double> products, double share) const;

  /// Adds the weights, the sums and any `products` that the totals lack, and moves the totals'
  /// products from these centres to the pilots.
  void add_to(const ShiftedSums& totals, std::span<const double> products, int threads) const;

 private:
  Index width_;
  std::vector<double> centres_;
  std::vector<double> weights_;
  std::vector<double> sums_;
  std::vector<double> offsets_;
};

}  // namespace tallfit::cpu
