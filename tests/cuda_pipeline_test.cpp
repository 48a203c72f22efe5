// tallfit inside a caller's pipeline: its stream, its allocator, its graphs and its threads.
#include <cuda_runtime_api.h>

#include <map>
#include <numeric>

#include "tests/support/moments_check.hpp"
#include "tests/support/simulator.hpp"

namespace tallfit::test {
namespace {

/// Checks that what it lends comes back, and can refuse any one request.
class CountingAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes, CudaStream stream) override {
    void* memory = nullptr;
    if (++requests == refused) return nullptr;
    EXPECT_EQ(cudaMallocAsync(&memory, bytes, stream), cudaSuccess);
    live[memory] = bytes;
    return memory;
  }

  void deallocate(void* memory, std::size_t bytes, CudaStream stream) noexcept override {
    EXPECT_EQ(live[memory], bytes);
    live.erase(memory);
    cudaFreeAsync(memory, stream);
  }

  std::map<void*, std::size_t> live;
  int requests = 0;
  int refused = 0;
};

class CudaPipeline : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    if (IsSkipped()) return;
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    ours.emplace(ContextOptions{.device = device(), .stream = stream});
  }

  void TearDown() override {
    if (IsSkipped()) return;
    if (replay != nullptr) cudaGraphExecDestroy(replay);
    ours.reset();
    cudaStreamDestroy(stream);
  }

  template <class Work>
  void capture(Work work) {
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    work();
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    if (replay != nullptr) cudaGraphExecDestroy(replay);
    ASSERT_EQ(cudaGraphInstantiate(&replay, graph, 0), cudaSuccess);
    cudaGraphDestroy(graph);
  }

  void launch() { ASSERT_EQ(cudaGraphLaunch(replay, stream), cudaSuccess); }

  void overwrite(Stored& buffer, const Matrix& values) {
    ASSERT_EQ(cudaMemcpyAsync(buffer.output().data, values.data(), values.values().size_bytes(),
                              cudaMemcpyHostToDevice, stream),
              cudaSuccess);
  }

  cudaStream_t stream = nullptr;
  cudaGraphExec_t replay = nullptr;
  std::optional<Context> ours;
  Matrix labels = random_labels(400, 3, 1);
  Matrix x = separated_features(labels, 6, 1);
  Matrix y = random_targets(x, 1, 1);
};

TEST_F(CudaPipeline, UpdatesCanBeCaptured) {
  for (const auto& [classes, per_class, keep_factor] :
       {std::tuple{3, false, false}, {40, false, false}, {3, true, true}}) {
    std::vector<std::int64_t> declared(classes);
    std::iota(declared.begin(), declared.end(), 0);
    Moments moments({declared, per_class, keep_factor});
    Stored batch(*ours, Matrix(100, 6));
    Stored tags(*ours, Matrix(100, 1));
    moments.update(*ours, batch.view().row_range(0, 0), {.labels = tags.view().row_range(0, 0)});
    capture([&] {
      moments.decay(0.5);
      moments.update(*ours, batch, {.labels = tags});
    });

    Matrix weights(400, 1);
    for (Index i = 0; i < 400; ++i) weights(i, 0) = std::ldexp(1, static_cast<int>(i / 100) - 3);
    for (Index first = 0; first < 400; first += 100) {
      overwrite(batch, block_of(x, first, 0, 100, 6));
      overwrite(tags, block_of(labels, first, 0, 100, 1));
      launch();
      if (first == 100) {
        EXPECT_EQ(moments.rows(), 200);
      }
    }
    const auto want = reference::moments(x, labels, weights, per_class);
    expect_moments(moments, want, 400);
    const Matrix factor = moments.factor();
    EXPECT_TRUE(
        close(reference::affine(transposed(factor), transposed(factor)), want.scatter, kSolved));
  }
}

TEST_F(CudaPipeline, AFastUpdateCanBeCaptured) {
  Moments moments({.precision = Precision::fast});
  const Stored batch(*ours, x);
  moments.update(*ours, batch.view().row_range(0, 0));
  capture([&] { moments.update(*ours, batch); });
  launch();
  launch();
  EXPECT_EQ(moments.rows(), 800);
  EXPECT_EQ(moments.product(), DType::float32);
  EXPECT_TRUE(close(moments.scatter(), scaled(reference::moments(x).scatter, 2), 1e-5));
}

TEST_F(CudaPipeline, ACapturedPredictionOutlivesItsModel) {
  Stored rows(*ours, x);
  // Wide enough for the model to take several launches.
  Stored out(*ours, Matrix(400, 700));
  const Matrix coef = random_matrix(700, 6, 2);
  capture([&] {
    RegressionModel model;
    model.coef = coef;
    model.intercept.resize(700);
    predict(*ours, model, rows, out.output());
    std::ranges::fill(model.coef.values(), NAN);
  });
  launch();
  EXPECT_TRUE(close(out.read(), reference::affine(x, coef), 8 * kRoundoff));

  x(399, 2) = x(17, 4) = NAN;
  overwrite(rows, x);
  for (int replays = 0; replays < 2; ++replays) {
    launch();
    EXPECT_TRUE(throws<InvalidValue>("predict: X has a NaN or infinity at row 17, column 4",
                                     [&] { ours->synchronize(); }));
    ours->synchronize();
  }
}

TEST_F(CudaPipeline, ManyOutputsCanBeCapturedOnceCublasHasStarted) {
  const Stored rows(*ours, x);
  RegressionModel model;
  model.coef = random_matrix(40, 6, 2);
  model.intercept.resize(40);
  predict(*ours, model, rows);
  Stored out(*ours, Matrix(400, 40));
  capture([&] { predict(*ours, model, rows, out.output()); });
  launch();
  EXPECT_TRUE(close(out.read(), reference::affine(x, model.coef), 8 * kRoundoff));
}

TEST_F(CudaPipeline, WhatCannotBeCapturedSaysSoAndSpoilsNothing) {
  const Stored rows(*ours, x);
  Moments moments;
  capture([&] {
    EXPECT_TRUE(throws<InvalidInput>("cannot be captured", [&] { fit_pca(*ours, rows); }));
    EXPECT_TRUE(throws<InvalidInput>("before the capture", [&] { moments.update(*ours, rows); }));
  });
  EXPECT_EQ(moments.features(), 0);
}

TEST_F(CudaPipeline, TheNextCallThatWaitsReportsTheFirstFault) {
  const Stored sound(*ours, x);
  const PcaModel model = fit_pca(*ours, sound);
  x(5, 1) = NAN;
  const Stored bad(*ours, x);
  const std::function<void()> waits[] = {[&] { fit_pca(*ours, sound); },
                                         [&] { transform(*ours, model, sound).download<double>(); },
                                         [&] { ours->synchronize(); }};
  for (const auto& wait : waits) {
    transform(*ours, model, bad);
    transform(*ours, model, bad.view().row_range(5, 9));
    EXPECT_TRUE(
        throws<InvalidValue>("transform: X has a NaN or infinity at row 5, column 1", wait));
    wait();
  }
}

TEST_F(CudaPipeline, NothingWaitsForTheDeviceOrTouchesTheDefaultStream) {
  if (!in_simulator()) GTEST_SKIP() << "needs the simulator's counters";
  const Stored rows(*ours, x, {DType::bfloat16});
  const Stored targets(*ours, y);
  const Stored tags(*ours, labels, kLabelFormat);
  const Stored many(*ours, random_labels(400, 40, 3), kLabelFormat);
  RegressionModel line;
  LdaModel lda;
  const auto fit_all = [&] {
    line = fit_regression(*ours, rows, targets, {.solver = Solver::qr});
    lda = fit_lda(*ours, rows, tags, {.shrinkage = ShrinkageRule::ledoit_wolf});
    fit_lda(*ours, rows, many);
    fit_pca(*ours, x.view());
    fit_ridge_path(*ours, rows, targets);
    fit_descent(*ours, rows, targets, {}, {.batch_size = 100, .max_iter = 2});
  };
  fit_all();
  const Counters fits = simulate(fit_all).totals;
  EXPECT_EQ(fits.at("device_syncs"), 0);
  EXPECT_EQ(fits.at("default_stream_ops"), 0);

  std::vector<std::int64_t> classes(40);
  std::iota(classes.begin(), classes.end(), 0);
  Moments plain({.keep_factor = true});
  Moments labelled({.classes = classes});
  const Counters queued = simulate([&] {
                            plain.update(*ours, rows, {targets});
                            labelled.update(*ours, rows, {.labels = many});
                            predict(*ours, line, rows);
                            predict_proba(*ours, lda, rows);
                            transform(*ours, lda, rows);
                          }).totals;
  for (const char* counter :
       {"stream_syncs", "device_syncs", "default_stream_ops", "h2d_bytes", "d2h_bytes"}) {
    EXPECT_EQ(queued.at(counter), 0) << counter;
  }
}

TEST_F(CudaPipeline, AllMemoryComesFromTheCallersAllocator) {
  const auto allocator = std::make_shared<CountingAllocator>();
  const Stored rows(context(), x);
  const Stored tags(context(), random_labels(400, 40, 3), kLabelFormat);
  const auto work = [&] {
    Context lent({.device = device(), .stream = stream, .allocator = allocator});
    predict(lent, fit_lda(lent, rows, tags), rows);
    Moments moments;
    moments.update(lent, rows, {y.view()});
    moments.update(lent, rows, {rows.view().col_range(0, 1)});
    lent.synchronize();
  };
  if (in_simulator()) {
    const double allocations = simulate(work).totals.at("device_allocations");
    EXPECT_EQ(allocations, allocator->requests);
  } else {
    work();
  }
  EXPECT_GT(allocator->requests, 10);
  EXPECT_THAT(allocator->live, testing::IsEmpty());
}

TEST_F(CudaPipeline, AnUpdateThatRunsOutOfMemoryChangesNothing) {
  const auto allocator = std::make_shared<CountingAllocator>();
  Context lent({.device = device(), .stream = stream, .allocator = allocator});
  const Stored rows(context(), x);
  Moments moments({.keep_factor = true});
  moments.update(lent, rows.view().row_range(0, 100));
  int failures = 0;
  for (bool failed = true; failed; failures += failed ? 1 : 0) {
    allocator->refused = allocator->requests + failures + 1;
    failed = throws<OutOfDeviceMemory>(
        "", [&] { moments.update(lent, rows.view().row_range(100, 300)); });
  }
  allocator->refused = 0;
  EXPECT_GT(failures, 3);
  expect_moments(moments, reference::moments(x), 400);
}

TEST_F(CudaPipeline, StreamsCanBeOrderedBothWays) {
  Stored rows(context(), Matrix(400, 6));
  Stored out(context(), Matrix(400, 1));
  const RegressionModel model = fit_regression(context(), x.view(), y.view());
  overwrite(rows, x);
  context().run_after(device(), stream);
  predict(context(), model, rows, out.output());
  context().run_before(device(), stream);
  Matrix got(400, 1);
  cudaMemcpyAsync(got.data(), out.view().data, got.values().size_bytes(), cudaMemcpyDeviceToHost,
                  stream);
  ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  EXPECT_EQ(got, to_matrix(predict(context(), model, x.view())));
}

TEST_F(CudaPipeline, AContextWithNoStreamIsInOrderWithTheDefaultOne) {
  const Stored rows(context(), x);
  const RegressionModel model = fit_regression(context(), x.view(), y.view());
  const Array out = predict(context(), model, rows);
  Matrix got(400, 1);
  cudaMemcpy(got.data(), out.view().data, got.values().size_bytes(), cudaMemcpyDeviceToHost);
  EXPECT_EQ(got, to_matrix(out));
}

}  // namespace
}  // namespace tallfit::test
