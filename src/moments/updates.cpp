// Adding rows to a Moments: a batch, now or without waiting, or the rows of other moments.
#include <algorithm>
#include <array>
#include <utility>

#include "src/core/backends.hpp"
#include "src/core/collective.hpp"
#include "src/core/deferred.hpp"
#include "src/core/non_finite.hpp"
#include "src/moments/corrected_factor.hpp"
#include "src/moments/measure.hpp"
#include "src/moments/state.hpp"
#include "src/moments/triangular_factor.hpp"
#include "tallfit/moments.hpp"

namespace tallfit {
namespace {

Rows checked_batch(const Call& call, const MatrixView& x, const Companions& with) {
  call.check_width(x.cols + with.targets.cols);
  return call.checked_batch({x, with.targets, with.weights, with.labels});
}

bool is_all_on_a_gpu(const Rows& rows) {
  return std::ranges::all_of(
      std::array{rows.x, rows.y, rows.weights, rows.labels},
      [](const MatrixView& view) { return view.cols == 0 || view.device.is_cuda(); });
}

bool is_allowed(const MomentsOptions& options, std::int64_t label) {
  return options.classes.empty() || std::ranges::binary_search(options.classes, label);
}

Description description_after(const Call& call, const Moments::State& state, const Rows& rows) {
  call.require(rows.labelled() || state.options.classes.empty(),
               "the moments were given classes, but the labels are missing");
  return state.gathered.description.with(call, Description::of(rows));
}

/// Runs `change`, for which `gathered` has its new description, and puts the old one back if that
/// throws.
template <class Change>
void change_with(Gathered& gathered, const Description& description, Change change) {
  const Description before = std::exchange(gathered.description, description);
  try {
    change();
  } catch (...) {
    gathered.description = before;
    throw;
  }
}

void update_now(const Call& call, Moments::State& state, Context& context, const Rows& rows) {
  const Description description = description_after(call, state, rows);
  Gathered& gathered = state.settled(call);
  change_with(gathered, description, [&] {
    if (rows.count() == 0) return;
    Backend& backend = context.backends().choose(call, rows, moments_flops_per_row(rows));
    const Census census = sound_census(call, backend, rows);
    Index stray_row = rows.count();
    for (const ClassSample& sample : census.classes) {
      if (!is_allowed(state.options, sample.label)) {
        stray_row = std::min(stray_row, sample.first_row());
      }
    }
    if (stray_row < rows.count()) throw_for_value(call, Operand::labels, {stray_row, 0});
    if (census.rows == 0) return;

    const MomentsData batch = measure_moments(
        call, backend, rows, census, state.options.class_scatters,
        product_for(call, backend, rows, census, unconfirmed(state.options.precision)));
    gathered.add(call, backend, batch, state.options.keep_factor, [&] {
      if (state.options.keep_factor)
        return Factor{triangular_factor(call.peers(), backend, rows, batch)};
      Index passes = 0;
      return factor_of_rows(call.peers(), backend, rows, batch, FactorPurpose::solution, passes);
    });
  });
}

void update_later(const Call& call, Moments::State& state, Context& context, const Rows& rows) {
  const Description description = description_after(call, state, rows);
  Backend& backend = context.backends().choose(call, rows, 0, {}, Waits::no);
  std::unique_ptr<QueuedMoments> fresh;
  if (!state.queued || !state.queued->is_on(backend)) {
    call.require(!backend.deferred()->is_captured(),
                 "the first update on a context cannot be captured; make one before the capture, "
                 "even of no rows");
    state.settled(call);
    fresh = std::make_unique<QueuedMoments>(backend, description, state.options);
  }
  if (rows.count() > 0) (fresh ? fresh : state.queued)->add(call, rows);
  if (fresh) state.queued = std::move(fresh);
  state.gathered.description = description;
}

}  // namespace

void Moments::update(Context& context, MatrixView x, const Companions& with) {
  const Call call("update");
  const Rows rows = checked_batch(call, x, with);
  const bool waits = !is_all_on_a_gpu(rows) || (rows.labelled() && options().classes.empty());
  (waits ? update_now : update_later)(call, *state_, context, rows);
}

void Moments::update_and_wait(Context& context, MatrixView x, const Companions& with) {
  const Call call("update");
  update_now(call, *state_, context, checked_batch(call, x, with));
}

void Moments::merge(const Moments& other) {
  const Call call("merge");
  const Gathered more = other.state_->settled(call);  // A copy, for `other` may be this.
  if (more.description.features == 0) return;
  Gathered& gathered = state_->settled(call);
  const Description description = gathered.description.with(call, more.description);
  call.require(gathered.moments.rows == 0 || more.moments.rows == 0 ||
                   gathered.description.weighted == more.description.weighted,
               "only one of the two has weights");
  call.require(other.options().class_scatters == options().class_scatters,
               "only one of the two keeps each class's scatter");
  constexpr std::array kNames{std::pair{&Moments::feature_names, "features"},
                              std::pair{&Moments::target_names, "targets"},
                              std::pair{&Moments::class_names, "classes"}};
  for (const auto& [names, what] : kNames) {
    call.require((this->*names).empty() || (other.*names).empty() || this->*names == other.*names,
                 "the {} have different names, or a different order", what);
  }
  call.require(description.labelled || options().classes.empty(),
               "the moments were given classes, but the labels are missing");
  for (const std::int64_t label : more.moments.classes) {
    call.require(is_allowed(options(), label), "class {} is not among those that were given",
                 label);
  }

  const auto host = make_cpu_backend(0);
  change_with(gathered, description, [&] {
    gathered.add(call, *host, more.moments, options().keep_factor,
                 [&] { return more.best_factor(*host); });
  });
  for (const auto& [names, what] : kNames) {
    if ((this->*names).empty()) this->*names = other.*names;
  }
}

void Moments::merge_across(Communicator& peers) {
  *this = collectively("merge_across", &peers, [&](const Call& call) {
    const std::vector<std::string> parts = call.peers().gather("moments", to_bytes(*this));
    Moments all = moments_from_bytes(parts.front());
    for (const std::string& part : std::span(parts).subspan(1)) all.merge(moments_from_bytes(part));
    const auto leaders = call.peers().gather("merged", call.peers().leads() ? to_bytes(all) : "");
    return moments_from_bytes(leaders.front());
  });
}

Moments compute_moments(Context& context, MatrixView x, const Companions& with,
                        MomentsOptions options) {
  const Call call("compute_moments");
  Moments moments(std::move(options));
  update_now(call, moments.state(), context,
             call.checked_rows({x, with.targets, with.weights, with.labels}));
  return moments;
}

}  // namespace tallfit
