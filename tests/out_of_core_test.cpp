// Rows that do not fit in memory: the GPU's, or the host's.
#include <iostream>
#include <numeric>

#include "tests/support/fixtures.hpp"
#include "tests/support/gradient_check.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/simulator.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

/// The rows of a matrix, over and over.
class Repeated final : public RowSource {
 public:
  explicit Repeated(const Matrix& rows) : rows_(&rows) {}

  MatrixView times(Index copies) const {
    return view(DType::float64, copies * rows_->rows(), rows_->cols());
  }

  void read(Index top, Index left, const OutputView& out) const override {
    largest_block = std::max(largest_block, out.rows * out.cols * Index{sizeof(double)});
    for (Index i = 0, row = top % rows_->rows(); i < out.rows; ++i) {
      std::copy_n(rows_->row(row).data() + left, out.cols, reinterpret_cast<double*>(out.at(i, 0)));
      if (++row == rows_->rows()) row = 0;
    }
  }

  mutable Index largest_block = 0;

 private:
  const Matrix* rows_;
};

TEST(OutOfCore, RefinementAndQrReadASourceInBoundedBlocks) {
  Matrix x = random_features(1000, 4, 1);
  for (Index i = 0; i < x.rows(); ++i) x(i, 1) = x(i, 0) + 1e-8 * x(i, 1);
  const Matrix y = random_targets(x, 1, 1);
  const Repeated many_x(x);
  const Repeated many_y(y);
  Context context({.device = Device::cpu()});
  const RegressionModel model = fit_regression(context, many_x.times(3000), many_y.times(3000));
  EXPECT_EQ(model.solver, Solver::qr);
  EXPECT_GT(model.refinement_steps, 0);
  EXPECT_TRUE(close(model.coef, fit_regression(context, x.view(), y.view()).coef, kSolved));
  EXPECT_LE(many_x.largest_block, 32 << 20);
}

TEST(OutOfCore, MoreRowsThan32BitsCount) {
  if (std::getenv("TALLFIT_SLOW_TESTS") == nullptr) GTEST_SKIP() << "set TALLFIT_SLOW_TESTS=1";
  constexpr Index kBatchRows = 1 << 20;
  constexpr Index kBatches = (1 << 12) + 1;
  Context context({.device = Device::cpu()});
  const Stored labels(context, random_labels(kBatchRows, 2, 2));
  const Stored x(context, separated_features(labels.values(), 1, 2));
  const Stored y(context, random_targets(x.values(), 1, 2));
  const RegressionModel want = fit_regression(context, x, y);

  Moments moments;
  for (Index i = 0; i < kBatches; ++i) moments.update(context, x, {y, labels});
  EXPECT_EQ(moments.rows(), kBatches * kBatchRows);
  EXPECT_TRUE(close(fit_regression(context, moments).coef, want.coef, 1e-10));
  EXPECT_TRUE(close(fit_lda(context, moments).coef, fit_lda(context, x, labels).coef, 1e-10));

  const RegressionModel got = fit_regression(context, Repeated(x.values()).times(kBatches),
                                             Repeated(y.values()).times(kBatches));
  EXPECT_EQ(got.rows, kBatches * kBatchRows);
  EXPECT_TRUE(close(got.coef, want.coef, 1e-10));
}

using CudaOutOfCore = CudaTest;

TEST_F(CudaOutOfCore, ManyOutputsTakeSeveralPanels) {
  if (in_simulator() && list_devices().gpus[0].memory_bytes > (16 << 20)) {
    GTEST_SKIP() << "needs a real GPU, or a simulated one of 16 MiB";
  }
  const Index rows = in_simulator() ? 12'001 : 500'001;
  check_gradients(context(), {rows, 8, 2, 40, {DType::float32}, true});

  RegressionModel model;
  model.coef = random_matrix(40, 8, 4);
  model.intercept.resize(40);
  Matrix x = Stored(context(), random_features(rows, 8, 4), {DType::float32}).values();
  EXPECT_TRUE(close(to_matrix(predict(context(), model, Stored(context(), x, {DType::float32}))),
                    reference::affine(x, model.coef), 0x1p-23));
  x(rows - 2, 5) = std::nan("");
  EXPECT_TRUE(throws<InvalidValue>("row " + std::to_string(rows - 2) + ", column 5", [&] {
    predict(context(), model, Stored(context(), x, {DType::float32}));
    context().synchronize();
  }));
}

TEST_F(CudaOutOfCore, TenTimesTheDevicesMemoryCrossesOnce) {
  const auto memory = static_cast<Index>(list_devices().gpus[0].memory_bytes);
  if (!in_simulator() || memory > (16 << 20)) GTEST_SKIP() << "needs a simulated GPU of 16 MiB";
  constexpr Index kCols = 32;
  const Index rows = 10 * memory / (kCols * 8) + 1;
  Context cpu({.device = Device::cpu()});
  const Stored labels(cpu, random_labels(rows, 3, 3));
  const Stored x(cpu, separated_features(labels.values(), kCols, 3));
  const Stored y(cpu, random_targets(x.values(), 1, 3));
  const auto expect_one_copy = [&](const char* title, Index cols, const auto& work) {
    const SimulatorReport report = simulate(work);
    const double copies = report.totals.at("h2d_bytes") / static_cast<double>(8 * rows * cols);
    std::cout << title << " copies " << copies << " × the rows\n";
    EXPECT_GE(copies, 0.95) << title;
    EXPECT_LE(copies, 1.05) << title;
  };

  RegressionModel regression;
  expect_one_copy("regression", kCols + 1, [&] { regression = fit_regression(context(), x, y); });
  EXPECT_EQ(regression.device, device());
  EXPECT_TRUE(close(regression.coef, fit_regression(cpu, x, y).coef, kSolved));
  LdaModel lda;
  expect_one_copy("LDA", kCols + 1, [&] { lda = fit_lda(context(), x, labels); });
  EXPECT_TRUE(close(lda.coef, fit_lda(cpu, x, labels).coef, kSolved));
  Matrix projected;
  expect_one_copy("transform", kCols, [&] { projected = to_matrix(transform(context(), lda, x)); });
  EXPECT_TRUE(close(projected, to_matrix(transform(cpu, lda, x)), kSolved));
}

}  // namespace
}  // namespace tallfit::test
