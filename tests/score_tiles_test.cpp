// The CPU's affine pass, in every instruction set that this machine can run.
#include "src/core/matrix_ops.hpp"
#include "tests/support/instruction_sets.hpp"
#include "tests/support/moments_check.hpp"

namespace tallfit::test {
namespace {

/// Checks the scores, and that two rows get the same bits alone as among the others.
void check_scores(Context& context, Index rows, Index cols, Index outputs, const Format& format) {
  SCOPED_TRACE(testing::Message() << cols << " → " << outputs << ", " << describe(format));
  RegressionModel model;
  model.coef = random_matrix(outputs, cols, 4);
  model.intercept.assign(outputs, 0.5);
  const Stored x(context, random_features(rows, cols, 4), format);
  Stored all(context, Matrix(rows, outputs), {.layout = format.layout});
  predict(context, model, x, all.output());
  const std::vector<double> centre(cols);
  EXPECT_TRUE(close(all.read(), reference::affine(x.values(), model.coef, model.intercept, centre),
                    4 * (cols + 8) * kRoundoff));
  Stored two(context, Matrix(2, outputs));
  predict(context, model, x.view().row_range(5, 2), two.output());
  EXPECT_EQ(two.read(), rows_of(all.read(), std::array<Index, 2>{5, 6}));
}

TEST(ScoreTiles, EveryOneIsRightWhereverTheRowIs) {
  for_each_instruction_set([](Context& context) {
    for (const Index cols : {1, 3, 6, 9, 70, 301, 2311}) {
      for (Index outputs = 1; outputs <= (cols < 1000 ? 27 : 2); ++outputs) {
        for (const Layout layout : {Layout::row_major, Layout::column_major}) {
          check_scores(context, 83, cols, outputs, {DType::float32, layout, cols % 2});
        }
      }
    }
  });
}

TEST(ScoreTiles, ShortRowsAreScoredRightAtEveryPitch) {
  for_each_instruction_set([](Context& context) {
    for (Index cols = 1; cols <= 17; ++cols) {
      for (const Index outputs : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 19}) {
        for (const DType type : {DType::float64, DType::float32}) {
          for (const Index padding : {0, 1, 4}) {
            check_scores(context, 96, cols, outputs, {type, Layout::row_major, padding});
          }
        }
      }
    }
  });
}

/// Dense rows of X's own type have a way of their own to the output, a cache line at a time.
template <class T>
void check_dense_output(Context& context, const Format& format, Index outputs) {
  constexpr Index kRows = 107;
  constexpr Index kCols = 5;
  constexpr Index kMargin = 32;
  constexpr T kUntouched = 7;
  RegressionModel model;
  model.coef = random_matrix(outputs, kCols, 8);
  model.intercept.assign(outputs, 0.5);
  const Stored x(context, random_features(kRows, kCols, 8), format);
  Stored padded(context, Matrix(kRows, outputs), {.padding = 1});
  predict(context, model, x, padded.output());
  const Matrix scores = padded.read();
  for (Index start = kMargin / 2; start < kMargin; ++start) {
    std::vector<T> got(kRows * outputs + 2 * kMargin, kUntouched);
    std::vector<T> expected = got;
    std::copy_n(scores.data(), kRows * outputs, expected.begin() + start);
    predict(context, model, x, row_major(got.data() + start, kRows, outputs));
    ASSERT_EQ(got, expected) << outputs << " outputs from " << start << ", " << describe(format);
  }
}

TEST(ScoreTiles, DenseOutputHasTheSameBitsAtEveryAlignment) {
  for_each_instruction_set([](Context& context) {
    for (Index outputs = 1; outputs <= 14; ++outputs) {
      for (const Layout layout : {Layout::row_major, Layout::column_major}) {
        check_dense_output<double>(context, {DType::float64, layout}, outputs);
        for (const DType type : {DType::float32, DType::float16, DType::bfloat16}) {
          check_dense_output<float>(context, {type, layout}, outputs);
        }
      }
    }
  });
}

/// Checks the labels and the probabilities against the scores.
void check_comparisons(Context& context, Index cols, Index classes, const Format& format) {
  SCOPED_TRACE(testing::Message() << cols << " → " << classes << ", " << describe(format));
  constexpr Index kRows = 299;
  const Matrix labels = random_labels(kRows, classes, 6);
  const Stored x(context, random_features(kRows, cols, 6), format);
  LdaModel model = fit_lda(context, x, Stored(context, labels, kLabelFormat));
  model.coef = random_matrix(classes, cols, 6);
  model.centre.assign(cols, 0.25);
  const Matrix scores = reference::affine(x.values(), model.coef, model.bias, model.centre);
  Matrix winners(kRows, 1);
  Matrix logs = scores;
  for (Index i = 0; i < kRows; ++i) {
    const auto best = std::ranges::max_element(scores.row(i));
    winners(i, 0) = static_cast<double>(model.classes[best - scores.row(i).begin()]);
    double total = 0;
    for (const double score : scores.row(i)) total += std::exp(score - *best);
    for (double& value : logs.row(i)) value -= *best + std::log(total);
  }
  EXPECT_EQ(to_matrix(predict(context, model, x)), winners);
  Stored got_logs(context, Matrix(kRows, classes));
  predict_log_proba(context, model, x, got_logs.output());
  EXPECT_TRUE(close(got_logs.read(), logs, 1e-13));
}

TEST(ScoreTiles, EveryOneComparesItsOutputsRight) {
  for_each_instruction_set([](Context& context) {
    for (const Index cols : {1, 4, 6, 13, 16, 17, 40}) {
      for (const Index classes : {2, 3, 8, 11, 12, 13, 16, 21}) {
        for (const DType type : {DType::float64, DType::float32}) {
          check_comparisons(context, cols, classes, {type, Layout::row_major, cols % 3});
          check_comparisons(context, cols, classes, {type, Layout::column_major});
        }
      }
    }
  });
}

/// Checks that a NaN, or a score of −∞ for a class that loses, is refused in that row.
void check_refusals(Context& context, const Format& format, Index row) {
  SCOPED_TRACE(testing::Message() << "row " << row << ", " << describe(format));
  const Matrix labels = random_labels(107, 4, 7);
  Matrix x = random_features(107, 3, 7);
  LdaModel model = fit_lda(context, x.view(), Stored(context, labels, kLabelFormat));
  x(row, 1) = std::nan("");
  const Stored invalid(context, x, format);
  EXPECT_TRUE(throws<InvalidValue>("NaN", [&] { predict(context, model, invalid); }));
  EXPECT_TRUE(throws<InvalidValue>("NaN", [&] { transform(context, model, invalid); }));
  x(row, 1) = 1e30;
  model.coef(2, 1) = -1e290;
  const Stored far(context, x, format);
  EXPECT_TRUE(throws<NumericalError>("overflows", [&] { predict(context, model, far); }));
}

TEST(ScoreTiles, ABadScoreIsRefusedWhereverTheRowIs) {
  for_each_instruction_set([](Context& context) {
    for (const DType type : {DType::float64, DType::float32}) {
      for (const Layout layout : {Layout::row_major, Layout::column_major}) {
        for (const Index row : {0, 7, 8, 31, 70, 95, 106})
          check_refusals(context, {type, layout}, row);
      }
    }
  });
}

TEST(ScoreTiles, ScoresInRangeAreKeptThoughTheirSumIsNot) {
  RegressionModel model;
  model.coef = matrix_of({{1}, {1}, {1}});
  model.intercept.assign(3, 0);
  for_each_instruction_set([&](Context& context) {
    for (const auto& [type, large] :
         {std::pair{DType::float32, 0x1p127}, {DType::float64, 0x1p1023}}) {
      Matrix x(100, 1);
      x(40, 0) = large;
      Matrix expected(100, 3);
      std::ranges::fill(expected.row(40), large);
      EXPECT_EQ(to_matrix(predict(context, model, Stored(context, x, {type}))), expected);
    }
  });
}

/// A pass this large has several slices, and its stores bypass the cache.
template <class T>
void check_large_prediction(Context& context, const Stored& stored, Index outputs) {
  const Matrix& x = stored.values();
  constexpr Index kPiece = 9973;
  constexpr T kUntouched = 7;
  RegressionModel model;
  model.coef = random_matrix(outputs, x.cols(), 5);
  model.intercept.assign(outputs, 0.5);
  std::vector<T> whole(x.rows() * outputs + 2, kUntouched);
  std::vector<T> pieces = whole;
  predict(context, model, stored.view(), row_major(whole.data() + 1, x.rows(), outputs));
  for (Index first = 0; first < x.rows(); first += kPiece) {
    const Index count = std::min(kPiece, x.rows() - first);
    predict(context, model, stored.view().row_range(first, count),
            row_major(pieces.data() + 1 + first * outputs, count, outputs));
  }
  EXPECT_TRUE(whole == pieces) << outputs << " outputs";
  EXPECT_EQ(whole.front(), kUntouched);
  EXPECT_EQ(whole.back(), kUntouched);
  Matrix got(kPiece, outputs);
  std::copy_n(whole.begin() + 1, kPiece * outputs, got.data());
  const std::vector<double> centre(x.cols());
  EXPECT_TRUE(close(
      got,
      reference::affine(block_of(x, 0, 0, kPiece, x.cols()), model.coef, model.intercept, centre),
      64 * std::numeric_limits<T>::epsilon()));
}

TEST(ScoreTiles, ALargePredictionEqualsItsPieces) {
  const Matrix x = random_matrix(1'100'011, 7, 5);
  for_each_instruction_set([&](Context& context) {
    for (const DType type : {DType::float64, DType::float32}) {
      const Stored stored(context, x, {type});
      for (const Index outputs : {1, 3}) {
        check_large_prediction<float>(context, stored, outputs);
        check_large_prediction<double>(context, stored, outputs);
      }
    }
  });
}

}  // namespace
}  // namespace tallfit::test
