// The CPU's two guesses on tall, thin rows: the classes, and one centre for them all. A wrong guess
// may cost time, and nothing else.
#include "tests/support/moments_check.hpp"

namespace tallfit::test {
namespace {

constexpr Index kRows = (1 << 19) + 37;
constexpr Index kMiddle = 300'001;
constexpr Format kColumns{.layout = Layout::column_major};

class CpuGuess : public DeviceTest {
 protected:
  Device device() const override { return Device::cpu(); }

  void expect_right(const Matrix& x, const Matrix& labels, const Format& label_format,
                    const LdaOptions& options = {}) {
    const LdaModel model =
        fit_lda(context(), x.view(), Stored(context(), labels, label_format), options);
    const reference::Moments want = reference::moments(x, labels);
    EXPECT_THAT(want.classes, testing::ElementsAreArray(model.classes));
    EXPECT_TRUE(close(model.means, want.means, kSolved));
  }
};

Matrix overlapping_features(const Matrix& labels, Index cols) {
  Matrix x = random_matrix(labels.rows(), cols, 2);
  for (Index i = 0; i < x.rows(); ++i) x(i, i % cols) += 0.3 * labels(i, 0);
  return x;
}

TEST_F(CpuGuess, TheLabelsAreReadOnceUnlessTheyHintAtMoreClasses) {
  Index surveyed = 0;
  Index passes = 0;
  context().set_monitor([&](const PassProgress& progress) {
    if (progress.done < progress.total) return;
    surveyed += progress.pass == "census" ? progress.total : 0;
    passes += progress.pass == "moments" ? 1 : 0;
  });
  Matrix labels = random_labels(kRows, 4, 1);
  const Matrix x = overlapping_features(labels, 2);
  const auto fit = [&] {
    surveyed = passes = 0;
    return fit_lda(context(), x.view(), Stored(context(), labels, kLabelFormat));
  };
  EXPECT_TRUE(close(fit().means, reference::moments(x, labels).means, kSolved));
  EXPECT_LT(surveyed, kRows / 8);
  for (const Index row : {Index{5}, kRows - 5}) {
    const double old = std::exchange(labels(row, 0), 4);
    EXPECT_EQ(fit().classes.size(), 5U);
    EXPECT_GT(surveyed, kRows);
    EXPECT_EQ(passes, 1);
    labels(row, 0) = old;
  }
}

TEST_F(CpuGuess, AClassOfOneRowInTheMiddleIsFound) {
  Matrix labels = random_labels(kRows, 3, 1);
  const Matrix x = overlapping_features(labels, 2);
  // One agrees with a known label in its low 32 bits.
  for (const double stray : {3.0, -1.0, -0x1p31, 0x1p32 + 1, -0x1p63 + 0x1p11}) {
    SCOPED_TRACE(stray);
    labels(kMiddle, 0) = stray;
    expect_right(x, labels, kLabelFormat);
    if (std::abs(stray) <= 0x1p31) expect_right(x, labels, {DType::int32});
  }
  labels(kMiddle, 0) = 3;
  expect_right(x, labels, {DType::int32, Layout::row_major, 2});
  expect_right(x, labels, {DType::float32});
  expect_right(x, labels, kLabelFormat, {.keep_scatter = KeepScatter::per_class});
  expect_right(x, labels, kLabelFormat, {.precision = Precision::mixed});
  expect_right(x, labels, kLabelFormat, {.priors = {0.1, 0.2, 0.3, 0.4}});

  for (double& label : labels.values()) label *= 10;
  labels(kMiddle, 0) = 15;
  expect_right(x, labels, kLabelFormat);
}

TEST_F(CpuGuess, BadInputInTheMiddleIsNamed) {
  Matrix labels = random_labels(kRows, 3, 1);
  Matrix x = overlapping_features(labels, 2);
  const auto fit = [&](const LdaOptions& options) {
    fit_lda(context(), Stored(context(), x, kColumns), labels.view(), options);
  };
  labels(kMiddle, 0) = 3;
  EXPECT_TRUE(throws<InvalidInput>("4 classes", [&] { fit({.priors = {0.2, 0.3, 0.5}}); }));
  labels(kMiddle, 0) = 0.5;
  EXPECT_TRUE(throws<InvalidValue>("row 300001", [&] { fit({}); }));
  labels(kMiddle, 0) = 0;
  x(kMiddle, 1) = std::nan("");
  EXPECT_TRUE(throws<InvalidValue>("row 300001, column 1", [&] { fit({}); }));
}

TEST_F(CpuGuess, OneCentreCostsNoDigits) {
  const Matrix labels = random_labels(kRows, 5, 3);
  Matrix x = overlapping_features(labels, 7);
  for (Index i = 0; i < kRows; ++i) {
    x(i, 1) += 1.7e9;
    x(i, 2) = 0.1;
    x(i, 3) = x(i, 3) > 1 ? 1 : 0;
  }
  const Moments got = compute_moments(context(), Stored(context(), x, kColumns),
                                      {.labels = Stored(context(), labels, kLabelFormat)});
  const reference::Moments want = reference::moments(x, labels);
  expect_moments(got, want, kRows);
  expect_scatter(got.scatter(), want.scatter, 1e-14);
  EXPECT_THAT(got.scatter().row(2), testing::Each(0.0));
  EXPECT_EQ(got.means()(4, 2), 0.1);
}

TEST_F(CpuGuess, OneCentreIsDroppedIfAClassLiesApart) {
  Matrix labels = random_labels(kRows, 3, 4);
  Matrix x = overlapping_features(labels, 2);
  const auto check = [&] {
    check_moments(context(), {.x = x, .format = kColumns, .labels = labels});
  };
  // The sample misses a class of one row.
  labels(kMiddle, 0) = 3;
  for (const double far : {1e9, 1e200}) {
    x(kMiddle, 0) = far;
    check();
  }
  // Gaps whose squares underflow, in a column with no scatter.
  x(kMiddle, 0) = 0;
  for (Index i = 0; i < kRows; ++i) x(i, 1) = 1.1e-170 * labels(i, 0);
  check();
}

}  // namespace
}  // namespace tallfit::test
