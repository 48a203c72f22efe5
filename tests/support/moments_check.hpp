// Holding a moments pass against the oracle.
#pragma once

#include <cmath>
#include <optional>

#include "tests/support/fixtures.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {

/// A sum of m terms is off by about √m roundings of Σ |zᵢzⱼ| ≤ √(Sᵢᵢ Sⱼⱼ); a pilot within a few
/// deviations of the mean adds a small factor.
inline double moments_tolerance(Index rows) {
  return (64 + 4 * std::sqrt(static_cast<double>(rows))) * kRoundoff;
}

inline void expect_scatter(const Matrix& got, const Matrix& want, double tolerance) {
  ASSERT_EQ(got.rows(), want.rows());
  for (Index i = 0; i < want.rows(); ++i) {
    for (Index j = 0; j < want.cols(); ++j) {
      ASSERT_NEAR(got(i, j), want(i, j), tolerance * std::sqrt(want(i, i)) * std::sqrt(want(j, j)))
          << "scatter entry " << i << ", " << j;
    }
  }
}

inline void expect_moments(const Moments& got, const reference::Moments& want, Index rows) {
  const double tolerance = moments_tolerance(rows);
  ASSERT_THAT(want.classes, testing::ElementsAreArray(got.classes()));
  EXPECT_TRUE(close(got.class_weights(), want.weights, tolerance));
  EXPECT_TRUE(close(got.means(), want.means, tolerance));
  expect_scatter(got.scatter(), want.scatter, tolerance);
  ASSERT_EQ(got.class_scatters().size(), want.class_scatters.size());
  for (std::size_t k = 0; k < want.class_scatters.size(); ++k) {
    expect_scatter(got.class_scatters()[k], want.class_scatters[k], tolerance);
  }
}

struct MomentsCase {
  Matrix x;
  Format format = {};
  Matrix targets = {};
  Format target_format = {};
  Matrix labels = {};
  Format label_format = kLabelFormat;
  Matrix weights = {};
  Format weight_format = {};
  bool class_scatters = false;
};

inline void check_moments(Context& context, const MomentsCase& given) {
  const Stored x(context, given.x, given.format);
  std::optional<Stored> targets;
  std::optional<Stored> labels;
  std::optional<Stored> weights;
  Companions options;
  if (!given.targets.empty()) {
    options.targets = targets.emplace(context, given.targets, given.target_format);
  }
  if (!given.labels.empty()) {
    options.labels = labels.emplace(context, given.labels, given.label_format);
  }
  if (!given.weights.empty()) {
    options.weights = weights.emplace(context, given.weights, given.weight_format);
  }

  expect_moments(compute_moments(context, x, options, {.class_scatters = given.class_scatters}),
                 reference::moments(
                     targets ? join_columns(x.values(), targets->values()) : x.values(),
                     given.labels, weights ? weights->values() : Matrix(), given.class_scatters),
                 given.x.rows());
  EXPECT_TRUE(x.unchanged());
}

/// Unweighted rows of a few columns, whose last vector is partly filled in each way.
inline void check_thin_rows(Context& context) {
  Index turn = 0;
  for (const Format& format : all_formats()) {
    const Index cols = 1 + turn * 5 % 11;
    const Index rows = 256 + turn++ % 7;
    SCOPED_TRACE(std::to_string(cols) + " columns, " + describe(format));
    const Matrix x = random_features(rows, cols, 19);
    check_moments(context, {.x = x,
                            .format = format,
                            .targets = random_targets(x, 1 + turn % 5, 19),
                            .target_format = format});
    // The first block is of one class, and the next of several.
    Matrix labels = random_labels(rows, 3, 19);
    std::fill_n(labels.data(), 140, 1.0);
    check_moments(context, {.x = separated_features(labels, cols, 19),
                            .format = format,
                            .labels = labels,
                            .label_format = {DType::int32, format.layout, format.padding}});
    check_moments(context,
                  {.x = x, .format = format, .targets = labels, .target_format = kLabelFormat});
  }
  Matrix labels = random_labels(1101, 7, 20);
  std::fill_n(labels.data(), 530, 2.0);
  for (const Index cols : {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16, 55, 56, 57}) {
    for (const Layout layout : {Layout::row_major, Layout::column_major}) {
      SCOPED_TRACE(std::to_string(cols) + " columns, of mixed classes and with one target");
      const Matrix x = separated_features(labels, cols, 20);
      const Format format{DType::float32, layout, cols % 2};
      check_moments(context, {.x = x, .format = format, .labels = labels});
      check_moments(context, {.x = x, .format = format, .targets = random_targets(x, 1, 20)});
    }
  }
}

}  // namespace tallfit::test
