#include "bench/operations.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "bench/baselines.hpp"
#include "tallfit/tallfit.hpp"

namespace tallfit::bench {
namespace {

Job moments_job(Workload& work, const MatrixView& other, std::function<void()> run) {
  const MatrixView x = work.x;
  return {std::move(run), fit_cost(x, other), [x] { centre_and_syrk(x); }};
}

Job affine_job(Workload& work, Index outputs, const MatrixView& out, std::function<void()> run) {
  return {std::move(run),
          {bytes_of(work.x) + bytes_of(out),
           2.0 * static_cast<double>(work.x.rows * work.x.cols * outputs)}};
}

Job gradient_job(Workload& work, Index vectors) {
  const Index size = work.x.cols + 1;
  const auto memory =
      std::make_shared<DeviceBuffer<double>>(work.context, std::vector(2 * vectors * size, 0.5));
  const OutputView both = row_major(memory->data(), 2 * vectors, size);
  Job job{[&work, memory, both, vectors] {
            cost_and_gradient(work.context, {work.x, work.y}, both.row_range(0, vectors), {},
                              both.row_range(vectors, vectors));
          },
          {bytes_of(work.x) + bytes_of(work.y),
           4.0 * static_cast<double>(work.x.rows * work.x.cols * vectors)}};
  if (vectors == 1) {
    job.baseline = [&work, residuals = work.output(1, true)] {
      two_gemvs(work.x, work.y, residuals.data);
    };
  }
  return job;
}

/// The rows in batches, `passes` times over. The baseline is one call for each pass.
Job streaming_job(Workload& work, Index passes) {
  constexpr Index kBatchRows = 4096;
  Job job = moments_job(work, work.y, [&work, passes] {
    Moments moments;
    for (Index pass = 0; pass < passes; ++pass) {
      for (Index first = 0; first < work.x.rows; first += kBatchRows) {
        const Index count = std::min(Index{kBatchRows}, work.x.rows - first);
        moments.update(work.context, work.x.row_range(first, count),
                       {work.y.row_range(first, count)});
      }
    }
    fit_regression(work.context, moments);
  });
  job.cost.bytes *= static_cast<double>(passes);
  job.cost.flops *= static_cast<double>(passes);
  job.baseline = [&work, passes] {
    for (Index pass = 0; pass < passes; ++pass) fit_regression(work.context, work.x, work.y);
  };
  job.interleaves = true;
  return job;
}

/// A default fit, with the same in float64 as its baseline.
template <class Fit>
Job precision_job(Workload& work, const MatrixView& other, Fit fit) {
  Job job = moments_job(work, other, [fit] { fit(Precision::automatic); });
  job.baseline = [fit] { fit(Precision::float64); };
  job.interleaves = true;
  return job;
}

}  // namespace

std::vector<Operation> operations() {
  return {
      {"moments",
       [](Workload& w) { return moments_job(w, {}, [&w] { compute_moments(w.context, w.x); }); }},
      {"fit_regression",
       [](Workload& w) {
         return moments_job(w, w.y, [&w] { fit_regression(w.context, w.x, w.y); });
       }},
      {"fit_lda",
       [](Workload& w) {
         return moments_job(w, w.labels, [&w] { fit_lda(w.context, w.x, w.labels); });
       }},
      {"auto_regression",
       [](Workload& w) {
         return precision_job(w, w.y, [&w](Precision precision) {
           fit_regression(w.context, w.x, w.y, {.precision = precision});
         });
       }},
      {"auto_lda",
       [](Workload& w) {
         return precision_job(w, w.labels, [&w](Precision precision) {
           fit_lda(w.context, w.x, w.labels, {.precision = precision});
         });
       }},
      {"stream", [](Workload& w) { return streaming_job(w, 1); }},
      {"stream_tenfold", [](Workload& w) { return streaming_job(w, 10); }},
      {"refined_regression",
       [](Workload& w) {
         // A target that is one of the features fits exactly, which calls for refinement.
         return moments_job(w, {}, [&w] { fit_regression(w.context, w.x, w.x.col_range(0, 1)); });
       }},
      {"qr_regression",
       [](Workload& w) {
         return moments_job(w, w.y,
                            [&w] { fit_regression(w.context, w.x, w.y, {.solver = Solver::qr}); });
       }},
      {"fit_descent",
       [](Workload& w) { return moments_job(w, w.y, [&w] { fit_descent(w.context, w.x, w.y); }); }},
      {"gradient", [](Workload& w) { return gradient_job(w, 1); }},
      {"sixteen_gradients", [](Workload& w) { return gradient_job(w, 16); }},
      {"predict",
       [](Workload& w) {
         const OutputView out = w.output(1);
         return affine_job(w, 1, out, [&w, out, model = fit_regression(w.context, w.x, w.y)] {
           predict(w.context, model, w.x, out);
         });
       }},
      {"transform",
       [](Workload& w) {
         const LdaModel model = fit_lda(w.context, w.x, w.labels);
         const OutputView out = w.output(model.scalings.cols());
         return affine_job(w, out.cols, out,
                           [&w, out, model] { transform(w.context, model, w.x, out); });
       }},
      {"classify", [](Workload& w) {
         const OutputView out = w.output(1, true);
         return affine_job(w, kClasses, out, [&w, out, model = fit_lda(w.context, w.x, w.labels)] {
           predict(w.context, model, w.x, out);
         });
       }}};
}

}  // namespace tallfit::bench
