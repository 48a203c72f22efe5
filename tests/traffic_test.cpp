// What the fits cost on a GPU, by the simulator's counts.
#include <iostream>

#include "tests/support/fixtures.hpp"
#include "tests/support/simulator.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

constexpr Index kRows = 100'000;

class CudaTraffic : public CudaTest {
 protected:
  void SetUp() override {
    if (!in_simulator()) GTEST_SKIP() << "needs the simulator's counters";
    CudaTest::SetUp();
  }

  static bool has_tensor_cores() { return list_devices().gpus[0].float64_tensor_cores; }

  static void expect_one_efficient_pass(const std::string& title, const SimulatorReport& report,
                                        const MatrixView& x, double most_reads) {
    const auto x_bytes = static_cast<double>(x.rows * x.cols * size_of(x.type));
    const Counters hot = report.kernel(has_tensor_cores() ? "skinny_kernel" : "scatter_kernel");
    const double reads = report.bytes_read() / x_bytes;
    const double on_tensor_cores =
        hot.at("flops_mma_f64") / (hot.at("flops_mma_f64") + hot.at("flops_f64"));
    const double wavefronts = hot.at("shared_wavefronts") / hot.at("shared_ideal_wavefronts");
    std::cout << title << " of " << x.cols
              << (x.layout == Layout::row_major ? " by rows" : " by columns") << ": reads " << reads
              << " × X, tensor-core share " << on_tensor_cores << ", wavefronts " << wavefronts
              << " × ideal, warp instructions a row "
              << hot.at("warp_instructions") / static_cast<double>(x.rows) << "\n";

    EXPECT_EQ(hot.at("launches"), 1);
    EXPECT_LE(reads, most_reads);
    if (has_tensor_cores()) {
      EXPECT_GE(on_tensor_cores, 0.8);
    } else {
      EXPECT_EQ(on_tensor_cores, 0);
    }
    EXPECT_LE(wavefronts, 1.25);
    EXPECT_EQ(report.kernel("").at("local_bytes"), 0);
    // The n × n results come back, but not even one value for each row.
    EXPECT_LT(report.totals.at("d2h_bytes"), 4.0 * kRows);
    EXPECT_EQ(report.totals.at("default_stream_ops"), 0);
    EXPECT_TRUE(report.library_calls.contains("cusolverDnDpotrf"));
  }

  void check_both_fits(Index cols, Layout layout) {
    const Matrix labels = random_labels(kRows, 10, 1);
    const Stored x(context(), separated_features(labels, cols, 1), {DType::float32, layout});
    const Stored y(context(), random_targets(x.values(), 1, 1), {DType::float32});
    const Stored stored_labels(context(), labels, kLabelFormat);
    // The other cards would take narrow products.
    const Precision precision = has_tensor_cores() ? Precision::automatic : Precision::float64;
    expect_one_efficient_pass(
        "regression", simulate([&] { fit_regression(context(), x, y, {.precision = precision}); }),
        x, 1.15);
    expect_one_efficient_pass(
        "LDA", simulate([&] { fit_lda(context(), x, stored_labels, {.precision = precision}); }), x,
        1.5);
  }
};

TEST_F(CudaTraffic, RowMajor) { check_both_fits(64, Layout::row_major); }
TEST_F(CudaTraffic, ColumnMajor) { check_both_fits(64, Layout::column_major); }
TEST_F(CudaTraffic, OddRowMajor) { check_both_fits(61, Layout::row_major); }
TEST_F(CudaTraffic, OddColumnMajor) { check_both_fits(67, Layout::column_major); }

TEST_F(CudaTraffic, CrossValidationReadsXOnce) {
  const Matrix x = random_features(20'000, 32, 6);
  const Stored y(context(), random_targets(x, 2, 6));
  // The counters do not tell X from the rest, so widen X alone: the extra bytes are its reads.
  const auto bytes = [&](DType type) {
    const Stored rows(context(), x, {type});
    return simulate([&] { fit_ridge_path(context(), rows, y); }).bytes_read();
  };
  EXPECT_NEAR((bytes(DType::float64) - bytes(DType::float32)) / (20'000.0 * 32 * 4), 1, 0.01);
}

TEST_F(CudaTraffic, AMiniBatchEpochReadsTheRowsOnceAndLaunchesNothing) {
  const Stored x(context(), random_features(16'384, 64, 4), {DType::float32});
  const Stored y(context(), random_targets(x.values(), 1, 4), {DType::float32});
  const double x_bytes = 16'384.0 * 64 * 4;
  for (const Index batch : {32, 256, 4096}) {
    const auto run = [&](Index epochs, std::size_t runs) {
      return simulate([&] {
        sweep_descent(context(), x, y, std::vector<DescentRun>(runs),
                      {.batch_size = batch, .max_iter = epochs, .tol = 0});
      });
    };
    const SimulatorReport one = run(1, 1);
    const SimulatorReport three = run(3, 1);
    const double reads = (three.bytes_read() - one.bytes_read()) / 2 / x_bytes;
    std::cout << "batches of " << batch << ": an epoch reads " << reads << " × X\n";
    EXPECT_LE(reads, 1.3);
    EXPECT_EQ(three.totals.at("stream_syncs"), one.totals.at("stream_syncs"));
    EXPECT_EQ(three.totals.at("kernel_launches"), one.totals.at("kernel_launches"));
    EXPECT_EQ(three.kernel("").at("local_bytes"), 0);
  }
}

TEST_F(CudaTraffic, SixteenRunsReadNoMoreOfXThanOne) {
  // The counters do not tell X from the rest, so widen X alone: the extra bytes are its reads.
  const Matrix x = random_features(4096, 64, 5);
  const Stored y(context(), random_targets(x, 1, 5));
  const auto reads_of_x = [&](std::size_t runs) {
    const auto bytes = [&](DType type) {
      const Stored rows(context(), x, {type});
      return simulate([&] {
               sweep_descent(context(), rows, y, std::vector<DescentRun>(runs, {0.01}),
                             {.batch_size = 256, .max_iter = 1, .tol = 0});
             })
          .kernel("gradient_kernel")
          .at("global_bytes_read");
    };
    return (bytes(DType::float64) - bytes(DType::float32)) / (4096.0 * 64 * 4);
  };
  // One epoch, and the pass that takes its cost.
  EXPECT_EQ(reads_of_x(1), 2);
  EXPECT_EQ(reads_of_x(16), 2);
}

TEST_F(CudaTraffic, ResultsOverRowsStayOnTheDevice) {
  const Matrix labels = random_labels(20'000, 10, 2);
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    const Stored x(context(), separated_features(labels, 64, 2), {DType::float32, layout});
    const LdaModel model = fit_lda(context(), x, Stored(context(), labels, kLabelFormat));
    const SimulatorReport report = simulate([&] { predict_proba(context(), model, x); });
    const Counters pass = report.kernel("affine_kernel");
    EXPECT_LE(report.totals.at("d2h_bytes"), 8);
    EXPECT_LE(pass.at("shared_wavefronts"), 1.25 * pass.at("shared_ideal_wavefronts"));
    EXPECT_EQ(pass.at("local_bytes"), 0);
  }
}

TEST_F(CudaTraffic, ManyClassesCostTwoReadsWhateverTheirNumber) {
  for (const Index classes : {40, 1000}) {
    const Matrix labels = random_labels(30'000, classes, 3);
    const Matrix x = separated_features(labels, 16, 3);
    const Stored stored_labels(context(), labels, kLabelFormat);
    // The counters do not tell X from the rest, so widen X alone: the extra bytes are its reads.
    const auto bytes = [&](DType type) {
      const Stored rows(context(), x, {type});
      const SimulatorReport report =
          simulate([&] { compute_moments(context(), rows, {.labels = stored_labels}); });
      // The sample for the pilots is left out, since it does not grow with the rows.
      return report.bytes_read() - report.kernel("pilots_kernel").at("global_bytes_read");
    };
    EXPECT_NEAR((bytes(DType::float64) - bytes(DType::float32)) / (30'000.0 * 16 * 4), 2, 0.01);
  }
}

}  // namespace
}  // namespace tallfit::test
