#include <sys/mman.h>

#include <algorithm>
#include <iostream>

#include "tests/support/moments_check.hpp"
#include "tests/support/simulator.hpp"

namespace tallfit::test {
namespace {

constexpr Format kFloatColumns{DType::float32, Layout::column_major};

TALLFIT_ON_BOTH_BACKENDS(MomentsPass);

TEST_P(MomentsPass, EveryFormat) {
  for (const Format& format : all_formats()) {
    SCOPED_TRACE(describe(format));
    for (const Index cols : {13, 32}) {
      check_moments(context(), {.x = random_features(656 + cols, cols, 1), .format = format});
    }
  }
}

TEST_P(MomentsPass, EveryFormatWithAllOperands) {
  for (const Format& format : all_formats()) {
    SCOPED_TRACE(describe(format));
    const Matrix x = random_features(531, 21, 2);
    check_moments(context(),
                  {.x = x,
                   .format = format,
                   .targets = random_targets(x, 3, 2),
                   .target_format = {DType::float32, format.layout, 1, 1},
                   .labels = random_labels(x.rows(), 4, 2),
                   .label_format = {DType::int32, format.layout, format.padding, format.offset},
                   .weights = random_weights(x.rows(), 2),
                   .weight_format = format});
  }
}

TEST_P(MomentsPass, EveryWidthOfTile) {
  for (Index cols = 1; cols <= 165; cols += cols < 42 ? 1 : 7) {
    SCOPED_TRACE(cols);
    check_moments(context(), {.x = random_features(75, cols, 3),
                              .format = cols % 2 == 0 ? Format{} : kFloatColumns});
  }
}

TEST_P(MomentsPass, ThinRows) { check_thin_rows(context()); }

TEST_P(MomentsPass, EveryRowCountNearABoundary) {
  for (const Index rows :
       {1, 2, 3, 4, 5, 31, 33, 127, 128, 129, 255, 257, 513, 1025, 3073, 70001}) {
    SCOPED_TRACE(rows);
    check_moments(context(), {.x = random_features(rows, 1, 4)});
    check_moments(context(), {.x = random_features(rows, 6, 4), .format = kFloatColumns});
  }
}

TEST_P(MomentsPass, WideRows) {
  // Targets and indicators that end a strip, straddle two, and fill one of their own.
  for (const auto& [cols, targets, classes] : {std::array<Index, 3>{159, 0, 1},
                                               {160, 0, 1},
                                               {255, 0, 1},
                                               {250, 1, 12},
                                               {123, 140, 3},
                                               {387, 2, 40}}) {
    for (const Format& format :
         {Format{}, kFloatColumns, Format{DType::float16, Layout::row_major, 2}}) {
      SCOPED_TRACE(std::to_string(cols) + " columns, " + describe(format));
      const Matrix x = random_features(141, cols, 5);
      check_moments(context(), {.x = x,
                                .format = format,
                                .targets = random_matrix(x.rows(), targets, 5),
                                .target_format = format,
                                .labels = random_labels(x.rows(), classes, 5),
                                .weights = random_weights(x.rows(), 5)});
    }
  }
  check_moments(context(), {.x = random_features(1100, 200, 5)});
}

TEST_P(MomentsPass, ThousandsOfColumns) {
  check_moments(context(), {.x = random_features(21, 2101, 6),
                            .format = {DType::float32},
                            .labels = random_labels(21, 3, 6)});
}

TEST_P(MomentsPass, AnyNumberOfClasses) {
  for (const Index classes : {2, 16, 17, 32, 33, 300, 3000}) {
    SCOPED_TRACE(classes);
    const Matrix labels = random_labels(3500 + 2 * classes, classes, 7);
    const Matrix x = separated_features(labels, 7, 7);
    check_moments(context(), {.x = x, .labels = labels});
    check_moments(context(), {.x = x,
                              .format = kFloatColumns,
                              .targets = random_targets(x, 1, 7),
                              .labels = labels,
                              .weights = random_weights(x.rows(), 7)});
  }
}

TEST_P(MomentsPass, SortedAndVeryUnequalClasses) {
  Matrix labels = random_labels(5000, 900, 8);
  for (double& label : labels.values()) label = label < 60 ? label : 17;
  std::ranges::sort(labels.values());
  check_moments(context(), {.x = separated_features(labels, 5, 8), .labels = labels});
}

TEST_P(MomentsPass, AnyIntegersAreLabels) {
  const std::vector<double> names{-0x1p63, -70000, -1, 0, 1024, 2048, 0x1p40, 0x1p62};
  Matrix labels = random_labels(700, std::ssize(names), 9);
  const Matrix x = separated_features(labels, 3, 9);
  for (double& label : labels.values()) label = names[static_cast<std::size_t>(label)];
  check_moments(context(), {.x = x, .labels = labels});
}

TEST_P(MomentsPass, AScatterForEachClass) {
  for (const auto& [cols, classes] : {std::array<Index, 2>{4, 1}, {9, 3}, {6, 700}, {170, 3}}) {
    for (const Format& format : {Format{}, kFloatColumns}) {
      SCOPED_TRACE(std::to_string(classes) + " classes, " + describe(format));
      const Matrix labels = random_labels(cols > 100 ? 200 : 4100, classes, 10);
      check_moments(
          context(),
          {.x = separated_features(labels, cols, 10),
           .format = format,
           .labels = labels,
           .weights = format.type == DType::float64 ? Matrix() : random_weights(labels.rows(), 10),
           .class_scatters = true});
    }
  }
}

TEST_P(MomentsPass, MoreRowsThanOneChunk) {
  const Matrix labels = random_labels(device().is_cuda() ? 140'000 : 3'300'000, 3, 11);
  const Matrix x = separated_features(labels, 2, 11);
  check_moments(context(), {.x = x, .labels = labels});
  check_moments(context(), {.x = x, .labels = labels, .class_scatters = true});
}

TEST_P(MomentsPass, MoreRowsThanOneRunningSum) {
  // Each of a multiprocessor's 16 warps sets its sums aside after 2¹⁵ rows.
  const Index multiprocessors = device().is_cuda() ? list_devices().gpus[0].multiprocessors : 1;
  if (in_simulator() && multiprocessors > 2) GTEST_SKIP() << "needs a smaller simulated GPU";
  check_moments(context(), {.x = random_features(multiprocessors * 600'000, 1, 19),
                            .format = {DType::float32}});
}

TEST_P(MomentsPass, OffsetsPast32Bits) {
  // Three lines of a huge array, of which only the pages that are touched exist.
  constexpr Index kLeading = (Index{1} << 31) + 5;
  constexpr std::size_t kBytes = 3 * kLeading * sizeof(float);
  void* const memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) GTEST_SKIP() << "needs 24 GiB of address space";
  auto* const values = static_cast<float*>(memory);
  const Matrix lines = Stored(context(), random_features(3, 9, 18), {DType::float32}).values();
  for (Index i = 0; i < 3; ++i) {
    for (Index j = 0; j < 9; ++j) values[i * kLeading + j] = static_cast<float>(lines(i, j));
  }
  expect_moments(compute_moments(context(), row_major(values, 3, 9, kLeading)),
                 reference::moments(lines), 3);
  expect_moments(compute_moments(context(), column_major(values, 9, 3, kLeading)),
                 reference::moments(transposed(lines)), 9);
  munmap(memory, kBytes);
}

TEST_P(MomentsPass, ALargeMeanCostsNoDigits) {
  Matrix x = random_features(4000, 4, 12);
  for (Index i = 0; i < x.rows(); ++i) x(i, 1) += 1.7e9;
  check_moments(context(), {.x = x, .labels = random_labels(x.rows(), 3, 12)});
}

TEST_P(MomentsPass, AConstantColumnHasNoScatterAtAll) {
  Matrix x = random_features(999, 3, 13);
  for (Index i = 0; i < x.rows(); ++i) x(i, 1) = 0.1;
  const Moments moments = compute_moments(context(), Stored(context(), x),
                                          {.weights = Stored(context(), random_weights(999, 13))});
  EXPECT_THAT(moments.scatter().row(1), testing::Each(0.0));
  EXPECT_EQ(moments.means()(0, 1), 0.1);
}

TEST_P(MomentsPass, APoorPilotIsReplaced) {
  // The sample sees only the first rows, which lie far away and count for next to nothing.
  Matrix x = random_features(2000, 3, 14);
  Matrix weights(x.rows(), 1);
  for (Index i = 0; i < x.rows(); ++i) {
    weights(i, 0) = i < 100 ? 1e-30 : 1;
    if (i < 100) x(i, 0) += 1e9;
  }
  const Moments got =
      compute_moments(context(), Stored(context(), x), {.weights = Stored(context(), weights)});
  std::vector<Index> near_rows_first(x.rows());
  for (Index i = 0; i < x.rows(); ++i) near_rows_first[i] = x.rows() - 1 - i;
  expect_moments(
      got, reference::moments(rows_of(x, near_rows_first), {}, rows_of(weights, near_rows_first)),
      x.rows());
}

TEST_P(MomentsPass, RowsOfWeightZeroMayHoldAnything) {
  for (const Index classes : {3, 50}) {
    Matrix labels = random_labels(900, classes, 15);
    Matrix x = separated_features(labels, 9, 15);
    const Matrix weights = random_weights(x.rows(), 15);
    for (Index i = 0; i < x.rows(); ++i) {
      if (weights(i, 0) != 0) continue;
      x(i, i % 9) = i % 2 == 0 ? std::nan("") : HUGE_VAL;
      labels(i, 0) = 123456;
    }
    for (const bool each : {false, true}) {
      check_moments(context(),
                    {.x = x, .labels = labels, .weights = weights, .class_scatters = each});
    }
  }
}

TEST_P(MomentsPass, TwoRunsGiveTheSameBits) {
  for (const Index classes : {5, 200}) {
    const Matrix labels = random_labels(9000, classes, 16);
    const Stored x(context(), separated_features(labels, 19, 16));
    const Stored stored_labels(context(), labels, kLabelFormat);
    const Moments first = compute_moments(context(), x, {.labels = stored_labels});
    const Moments second = compute_moments(context(), x, {.labels = stored_labels});
    EXPECT_EQ(first.scatter(), second.scatter());
    EXPECT_EQ(first.means(), second.means());
    EXPECT_EQ(first.device(), device());
    EXPECT_EQ(first.rows(), 9000);
    // For comparing runs in different processes.
    const Matrix scatter = first.scatter();
    const auto bytes = std::as_bytes(scatter.values());
    std::cout << "fingerprint "
              << std::hash<std::string_view>()(
                     {reinterpret_cast<const char*>(bytes.data()), bytes.size()})
              << "\n";
  }
}

TEST_P(MomentsPass, OperandsInHostMemory) {
  const Matrix labels = random_labels(777, 4, 17);
  const Matrix x = separated_features(labels, 10, 17);
  const Matrix y = random_targets(x, 2, 17);
  const Matrix weights = random_weights(x.rows(), 17);
  const auto want = reference::moments(join_columns(x, y), labels, weights);

  Context host({.device = Device::cpu()});
  const Stored host_labels(host, labels, {DType::int32, Layout::row_major, 2});
  const Companions options{.targets = y.view(), .labels = host_labels, .weights = weights.view()};
  expect_moments(compute_moments(context(), Stored(context(), x), options), want, x.rows());
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    const Moments got =
        compute_moments(context(), Stored(host, x, {.layout = layout, .padding = 3}), options);
    expect_moments(got, want, x.rows());
    EXPECT_EQ(got.device(), device());
  }
}

}  // namespace
}  // namespace tallfit::test
