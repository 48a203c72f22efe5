// The CPU kernels, in every instruction set that this machine can run.
#include "tests/support/instruction_sets.hpp"
#include "src/core/matrix_ops.hpp"
#include "tests/support/gradient_check.hpp"
#include "tests/support/moments_check.hpp"

namespace tallfit::test {
namespace {

TEST(InstructionSets, EachIsReallyChosen) {
  std::set<std::string> names;
  for_each_instruction_set([&](Context&) { names.insert(list_devices().cpu.instruction_set); });
  EXPECT_GE(names.size(), 2U);
}

TEST(InstructionSets, EveryPassIsRight) {
  for_each_instruction_set([](Context& context) {
    for (const Format& format : all_formats()) {
      SCOPED_TRACE(describe(format));
      const Matrix labels = random_labels(301, 5, 1);
      const Matrix x = separated_features(labels, 35, 1);
      check_gradients(context,
                      {.rows = 301, .cols = 35, .format = format, .weighted = format.padding == 3});
      check_moments(context, {.x = x, .format = format});
      check_moments(
          context, {.x = x, .format = format, .labels = labels, .weights = random_weights(301, 1)});

      const Stored rows(context, separated_features(labels, 11, 1), format);
      const LdaModel model = fit_lda(context, rows, Stored(context, labels, kLabelFormat));
      Stored out(context, Matrix(301, 5));
      predict_proba(context, model, rows, out.output());
      EXPECT_TRUE(close(out.read(),
                        reference::posteriors(reference::moments(rows.values(), labels),
                                              model.priors, rows.values()),
                        1e-12));
    }
  });
}

TEST(InstructionSets, ThinRowsAreRight) { for_each_instruction_set(check_thin_rows); }

/// The rows fill whole vectors, so the last load ends with the memory. Among the classes, the first
/// block of any kernel is of one.
void check_classes_and_a_target(Context& context, Index cols, std::span<const Format> formats) {
  Matrix labels = random_labels(1312, 3, 21);
  std::fill_n(labels.data(), 1030, 1.0);
  const Matrix x = separated_features(labels, cols, 21);
  const Matrix targets = random_targets(x, 1, 21);
  for (const Format& format : formats) {
    SCOPED_TRACE(std::to_string(cols) + " columns, " + describe(format));
    check_moments(context, {.x = x, .format = format, .labels = labels});
    check_moments(context, {.x = x, .format = format, .targets = targets, .target_format = format});
  }
}

TEST(InstructionSets, EveryShortRowIsRightAtEveryPitch) {
  std::vector<Format> formats;
  for (const DType type : {DType::float64, DType::float32, DType::float16, DType::bfloat16}) {
    for (const Index padding : {0, 1, 3}) formats.push_back({type, Layout::row_major, padding});
  }
  for_each_instruction_set([&](Context& context) {
    for (Index cols = 1; cols <= 16; ++cols) check_classes_and_a_target(context, cols, formats);
  });
}

TEST(InstructionSets, ShortRowsAreRightForEveryPairOfClasses) {
  for_each_instruction_set([](Context& context) {
    for (const Index classes : {2, 7, 12, 13}) {
      Matrix labels = random_labels(100'011, classes, 22);
      std::fill_n(labels.data() + 9000, 2500, static_cast<double>(classes - 1));
      for (Index cols = 1; cols <= 4; ++cols) {
        const Matrix x = separated_features(labels, cols, 22);
        for (const Index padding : {Index{0}, 4 - cols}) {
          const Format format{DType::float32, Layout::row_major, padding};
          SCOPED_TRACE(testing::Message()
                       << classes << " classes of " << cols << ", " << describe(format));
          check_moments(context, {.x = x, .format = format, .labels = labels});
        }
      }
    }
  });
}

TEST(InstructionSets, EveryFewColumnsAreRightColumnMajor) {
  std::vector<Format> formats;
  for (const DType type : {DType::float64, DType::float32, DType::bfloat16}) {
    for (const Index padding : {0, 3}) formats.push_back({type, Layout::column_major, padding});
  }
  for_each_instruction_set([&](Context& context) {
    for (Index cols = 1; cols <= 17; ++cols) check_classes_and_a_target(context, cols, formats);
  });
}

TEST(InstructionSets, EveryWidthOfTheLastBandAndTileIsRight) {
  const std::vector<Format> two{{DType::float32, Layout::row_major, 40},
                                {DType::float32, Layout::column_major}};
  for_each_instruction_set([&](Context& context) {
    for (Index cols = 32; cols <= 48; ++cols) check_classes_and_a_target(context, cols, two);
    for (const Index cols : {17, 101, 256, 257}) check_classes_and_a_target(context, cols, two);
    check_classes_and_a_target(context, 37, all_formats());
  });
}

TEST(InstructionSets, ClassesThatShareAPilotAreSummedApart) {
  // The first rows, which give the pilots, are all alike.
  const Matrix labels = random_labels(700, 3, 9);
  for_each_instruction_set([&](Context& context) {
    for (const Index cols : {1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 19}) {
      Matrix x = separated_features(labels, cols, 9);
      std::fill_n(x.data(), 200 * cols, 1.0);
      for (const DType type : {DType::float64, DType::float32, DType::float16, DType::bfloat16}) {
        const Format format{type, Layout::column_major};
        SCOPED_TRACE(std::to_string(cols) + " columns, " + describe(format));
        check_moments(context, {.x = x, .format = format, .labels = labels});
      }
    }
  });
}

TEST(InstructionSets, NarrowProductsFollowColumnsThatChangeTheirSize) {
  // Over 16 blocks of 128 rows for each thread. Rows come in opposite pairs, so the means are 0.
  Matrix x = random_matrix(5000, 27, 6);
  for (Index i = 0; i < x.rows(); i += 2) {
    x(i, 0) *= i < 3000 ? 1e-60 : 1e60;
    x(i, 1) *= i < 300 ? 1e60 : 1e-60;
    x(i, 14) *= i / 128 % 2 == 0 ? 0 : 1e30;
    x(i, 26) *= std::exp2(static_cast<double>(i) / 50);
    for (Index j = 0; j < x.cols(); ++j) x(i + 1, j) = -x(i, j);
  }
  const Matrix want = reference::moments(x).scatter;
  for_each_instruction_set([&](Context& context) {
    const Moments moments = compute_moments(context, x.view(), {}, {.precision = Precision::fast});
    ASSERT_EQ(moments.product(), DType::float32);
    const Matrix got = moments.scatter();
    for (Index i = 0; i < x.cols(); ++i) {
      for (Index j = 0; j <= i; ++j) {
        ASSERT_NEAR(got(i, j), want(i, j),
                    (i == j ? 1e-13 : 2e-6) * std::sqrt(want(i, i)) * std::sqrt(want(j, j)));
      }
    }
  });
}

TEST(NarrowProducts, ASampleThatMissesTheMeansCostsNoDigits) {
  // Nearly all the weight is in 40 rows, far from the others, and a sample will hardly meet them.
  constexpr Index kRows = 200'000;
  Matrix x = random_matrix(kRows, 5, 8);
  Matrix weights(kRows, 1);
  std::ranges::fill(weights.values(), 1.0);
  Context context({.device = Device::cpu(), .threads = 2});
  const auto check = [&] {
    const reference::Moments want = reference::moments(x, {}, weights);
    const Moments got = compute_moments(context, x.view(), {.weights = weights.view()},
                                        {.precision = Precision::fast});
    ASSERT_EQ(got.product(), DType::float32);
    EXPECT_TRUE(close(got.means(), want.means, 1e-13));
    EXPECT_TRUE(close(got.scatter(), want.scatter, 1e-6));
  };
  check();
  for (Index i = 123'456; i < 123'496; ++i) {
    weights(i, 0) = 1e12;
    for (double& value : x.row(i)) value = 4 + value / 2;
  }
  check();
}

TEST(CpuThreads, WhichOneTakesASliceChangesNoBit) {
  Context context({.device = Device::cpu(), .threads = 3});
  const Matrix labels = random_labels(700'001, 4, 7);
  const Stored stored_labels(context, labels, kLabelFormat);
  for (const DType type : {DType::float64, DType::float32}) {
    const Stored x(context, separated_features(labels, 3, 7), {type});
    const Moments first = compute_moments(context, x, {.labels = stored_labels});
    EXPECT_TRUE(close(first.scatter(), reference::moments(x.values(), labels).scatter, 1e-13));
    for (int run = 0; run < 10; ++run) {
      const Moments again = compute_moments(context, x, {.labels = stored_labels});
      EXPECT_EQ(again.scatter(), first.scatter());
      EXPECT_EQ(again.means(), first.means());
    }
  }
}

TEST(InstructionSets, RefinementIsExactWithOrWithoutFusedInstructions) {
  // y is the sum of the powers, exactly, and the condition is about 1e8.
  Matrix x(30, 9);
  Matrix y(30, 1);
  for (Index i = 0; i < 30; ++i) {
    for (Index j = 0; j < 9; ++j) y(i, 0) += x(i, j) = std::pow(i, j + 1);
  }
  for_each_instruction_set([&](Context& context) {
    EXPECT_THAT(fit_regression(context, x.view(), y.view()).coef.values(),
                testing::Each(testing::DoubleEq(1)));
  });
}

TEST(InstructionSets, SixteenBitSpecialValuesSurvive) {
  for_each_instruction_set([](Context& context) {
    for (const DType type : {DType::float16, DType::bfloat16}) {
      Matrix x = random_features(200, 16, 2);
      for (Index i = 0; i < x.rows(); ++i) x(i, 2) *= 1e-6;  // Subnormal in float16.
      check_moments(context, {.x = x, .format = {type}});
      for (const double special : {std::nan(""), -HUGE_VAL}) {
        x(101, 5) = special;
        EXPECT_TRUE(throws<InvalidValue>(
            "row 101, column 5", [&] { compute_moments(context, Stored(context, x, {type})); }));
      }
    }
  });
}

}  // namespace
}  // namespace tallfit::test
