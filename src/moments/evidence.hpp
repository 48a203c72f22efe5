// What a solve works from: the moments and, where they fall short, the rows or a kept factor.
#pragma once

#include <optional>

#include "src/algebra/rank.hpp"
#include "src/moments/corrected_factor.hpp"
#include "src/moments/gathered.hpp"
#include "tallfit/moments.hpp"

namespace tallfit {

/// It borrows all that it is given.
class Evidence {
 public:
  Evidence(const Call& call, Backend& backend, const Rows& rows, const MomentsData& moments)
      : call_(&call),
        backend_(&backend),
        rows_(&rows),
        moments_(&moments),
        description_(Description::of(rows)),
        passes_(moments.passes) {
    description_.single_precision = call.peers().single_precision();
  }

  /// `rows` may be null.
  Evidence(const Call& call, Backend& backend, const Gathered& gathered, const Rows* rows = nullptr)
      : call_(&call),
        backend_(&backend),
        rows_(rows),
        moments_(&gathered.moments),
        description_(gathered.description),
        factor_(gathered.factor) {
    if (rows != nullptr && factor_ && factor_->blur > 0) factor_.reset();
  }

  const Call& call() const { return *call_; }
  Backend& backend() const { return *backend_; }
  const MomentsData& moments() const { return *moments_; }
  const Description& description() const { return description_; }
  /// Null if they cannot be read again.
  const Rows* rows() const { return rows_; }

  RankScale rank_scale(std::optional<double> tolerance) const;

  bool has_factor() const { return factor_.has_value(); }
  /// Of the scatter, made on first use: from the rows if they are there.
  const Factor& factor(FactorPurpose purpose = FactorPurpose::refinement);
  /// Makes that factor anew, by QR of the rows.
  void factor_by_qr();
  /// Throws NumericalError unless that factor gives six digits of a solve of this condition.
  void require_digits(double condition);
  /// The same for the targets' residuals.
  void require_residuals();

  /// A pass over the rows, as in gradient_pass.hpp.
  Matrix gradient_sums(std::span<const double> centre, const Matrix& vectors, Index targeted);

  void count_passes(Index passes) { passes_ += passes; }
  Arithmetic arithmetic() const { return {moments_->product, passes_}; }

  /// The moments, with the factor if one was needed, for further updates.
  Moments kept() const;

 private:
  [[noreturn]] void throw_for_lost_digits(const char* what) const;

  const Call* call_;
  Backend* backend_;
  const Rows* rows_ = nullptr;
  const MomentsData* moments_;
  Description description_;
  Index passes_ = 0;
  std::optional<Factor> factor_;
};

/// What a fit may take from `moments`. The columns are the features alone unless `with_targets`.
Gathered gathered_for_fit(const Call& call, const Moments& moments, bool with_targets);

/// Checks that the options of a fit from moments say nothing of rows.
void check_no_rows(const Call& call, const MatrixView& weights, const Communicator* peers);

}  // namespace tallfit
