#include "src/moments/evidence.hpp"

#include <numeric>
#include <vector>

#include "src/moments/gradient_pass.hpp"
#include "src/moments/state.hpp"
#include "src/moments/triangular_factor.hpp"

namespace tallfit {

RankScale Evidence::rank_scale(std::optional<double> tolerance) const {
  RankScale scale(moments_->uncentred_norms(description_.features), description_.single_precision,
                  tolerance);
  // A narrow factor's least eigenvalue may be twice the true one.
  if (moments_->is_narrow()) scale.cutoff *= 2;
  return scale;
}

const Factor& Evidence::factor(FactorPurpose purpose) {
  if (!factor_) {
    factor_ = rows_ != nullptr
                  ? factor_of_rows(call_->peers(), *backend_, *rows_, *moments_, purpose, passes_)
                  : factor_of_scatter(*backend_, moments_->scatter, description_.features);
  }
  return *factor_;
}

void Evidence::factor_by_qr() {
  ++passes_;
  factor_ = Factor{triangular_factor(call_->peers(), *backend_, *rows_, *moments_)};
}

Matrix Evidence::gradient_sums(std::span<const double> centre, const Matrix& vectors,
                               Index targeted) {
  ++passes_;
  return tallfit::gradient_sums(call_->peers(), *backend_, *rows_, centre, vectors, targeted);
}

void Evidence::require_digits(double condition) {
  if (!(condition <= kMostStreamedCondition) && factor().blur > kMostStreamedCondition) {
    throw_for_lost_digits("are too ill-conditioned");
  }
}

void Evidence::require_residuals() {
  if (factor().blurred_residuals) throw_for_lost_digits("fit too closely");
}

void Evidence::throw_for_lost_digits(const char* what) const {
  throw NumericalError(call_->message(
      "the rows {} for their scatter alone to give six digits; gather them with "
      "updates that wait, or with keep_factor, an option of Moments and of Python's non_blocking",
      what));
}

Moments Evidence::kept() const {
  Moments moments({.class_scatters = !moments_->class_scatters.empty(),
                   .precision = moments_->is_narrow() ? Precision::fast : Precision::automatic});
  moments.state().gathered = {description_, *moments_, factor_};
  return moments;
}

void check_no_rows(const Call& call, const MatrixView& weights, const Communicator* peers) {
  call.require(weights.cols == 0, "moments take their weights in each update, not in the fit");
  call.require(peers == nullptr, "moments meet their peers in merge_across, not in the fit");
}

Gathered gathered_for_fit(const Call& call, const Moments& moments, bool with_targets) {
  Gathered gathered = moments.state().settled(call).checked_copy(call);
  if (with_targets || gathered.description.targets == 0) return gathered;
  std::vector<Index> features(gathered.description.features);
  std::iota(features.begin(), features.end(), 0);
  return gathered.select(features, {});
}

}  // namespace tallfit
