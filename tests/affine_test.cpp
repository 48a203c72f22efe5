// The pass behind predict and transform, through models made by hand.
#include <algorithm>

#include "tests/support/fixtures.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

/// A sum of n products is off by at most n roundings of Σ |terms|, which is near the largest score.
double affine_tolerance(Index cols) { return static_cast<double>(cols + 8) * 4 * kRoundoff; }

LdaModel random_classifier(Index classes, Index cols) {
  LdaModel model;
  model.coef = random_matrix(classes, cols, 1);
  model.means = Matrix(classes, cols);
  model.scalings = Matrix(cols, 0);
  for (Index k = 0; k < classes; ++k) {
    model.classes.push_back(3 * k - 4);
    model.bias.push_back(std::sin(static_cast<double>(k)));
  }
  model.class_weights = model.priors = std::vector<double>(classes, 1.0);
  for (Index j = 0; j < cols; ++j) model.centre.push_back(std::cos(static_cast<double>(j)));
  return model;
}

Matrix softmax(Matrix scores) {
  for (Index i = 0; i < scores.rows(); ++i) {
    const double largest = std::ranges::max(scores.row(i));
    double total = 0;
    for (double& score : scores.row(i)) total += score = std::exp(score - largest);
    for (double& score : scores.row(i)) score /= total;
  }
  return scores;
}

void check_endings(Context& context, const LdaModel& model, const Stored& x,
                   const Format& out_format) {
  const Matrix want = reference::affine(x.values(), model.coef, model.bias, model.centre);
  const double stored = out_format.type == DType::float32 ? 0x1p-24 : 0;
  const double tolerance = affine_tolerance(model.coef.cols());
  Stored out(context, Matrix(want.rows(), want.cols()), out_format);
  decision_scores(context, model, x, out.output());
  EXPECT_TRUE(close(out.read(), want, tolerance + stored));
  // An error in a score is a relative error in a probability, and scores reach about 100.
  predict_proba(context, model, x, out.output());
  EXPECT_TRUE(close(out.read(), softmax(want), 100 * tolerance + stored));

  predict_log_proba(context, model, x, out.output());
  Matrix logs = softmax(want);
  for (double& value : logs.values()) value = std::log(value);
  EXPECT_TRUE(close(out.read(), logs, 100 * tolerance + stored));

  const auto labels = predict(context, model, x).download<std::int64_t>();
  for (Index i = 0; i < want.rows(); ++i) {
    ASSERT_EQ(labels[i],
              model.classes[std::ranges::max_element(want.row(i)) - want.row(i).begin()]);
  }
}

TALLFIT_ON_BOTH_BACKENDS(AffinePass);

TEST_P(AffinePass, EveryFormat) {
  for (const Format& format : all_formats()) {
    SCOPED_TRACE(describe(format));
    const Stored x(context(), random_features(211, 71, 2), format);
    const DType out_type = format.padding == 3 ? DType::float32 : DType::float64;
    for (const Index outputs : {5, 33}) {
      check_endings(context(), random_classifier(outputs, 71), x,
                    {out_type, format.layout, format.padding, 1});
    }
  }
}

TEST_P(AffinePass, EveryShape) {
  for (const auto& [rows, cols, outputs] : {std::array<Index, 3>{1, 1, 1},
                                            {1, 9, 2},
                                            {47, 1, 3},
                                            {128, 16, 4},
                                            {129, 32, 12},
                                            {300, 33, 13},
                                            {97, 5, 301},
                                            {50, 700, 7},
                                            {70, 40, 37},
                                            {9001, 8, 7}}) {
    SCOPED_TRACE(testing::Message() << rows << " × " << cols << " → " << outputs);
    for (const Layout layout : {Layout::row_major, Layout::column_major}) {
      check_endings(context(), random_classifier(outputs, cols),
                    Stored(context(), random_features(rows, cols, 3), {.layout = layout}), {});
    }
  }
}

TEST_P(AffinePass, ResultsFollowTheInputsTypeAndPlace) {
  RegressionModel model;
  model.coef = matrix_of({{2, -1}});
  model.intercept = {0.5};
  for (const DType type : {DType::float64, DType::float32, DType::float16, DType::bfloat16}) {
    const Array result =
        predict(context(), model, Stored(context(), matrix_of({{1, 1}, {4, 2}}), {type}));
    EXPECT_EQ(result.type(), type == DType::float64 ? DType::float64 : DType::float32);
    EXPECT_EQ(result.device(), device());
    EXPECT_EQ(to_matrix(result), matrix_of({{1.5}, {6.5}}));
  }
  const Matrix host_rows = matrix_of({{1, 1}});
  EXPECT_EQ(predict(context(), model, host_rows.view()).device(), Device::cpu());
  std::vector<double> padded(4, 7.0);
  EXPECT_EQ(predict(context(), model, Stored(context(), matrix_of({{1, 1}, {4, 2}})),
                    row_major(padded.data(), 2, 1, 2)),
            device());
  EXPECT_THAT(padded, testing::ElementsAre(1.5, 7, 6.5, 7));
}

TEST_P(AffinePass, FarRowsGetCertainProbabilitiesAndTiesGoToTheFirst) {
  LdaModel model = random_classifier(2, 1);
  model.coef = matrix_of({{1}, {-1}});
  model.bias = {0, 0};
  model.centre = {0};
  const Stored x(context(), matrix_of({{1e300}, {-1e4}, {0}}));
  EXPECT_EQ(to_matrix(predict_proba(context(), model, x)), matrix_of({{1, 0}, {0, 1}, {0.5, 0.5}}));
  EXPECT_EQ(to_matrix(predict(context(), model, x)), matrix_of({{-4}, {-1}, {-4}}));
}

TEST_P(AffinePass, TiesAmongManyClassesGoToTheFirst) {
  LdaModel model = random_classifier(70, 1);
  model.coef = Matrix(70, 1);
  model.bias.assign(70, 0);
  model.centre = {0};
  model.coef(35, 0) = model.coef(38, 0) = model.coef(67, 0) = 1;
  model.coef(30, 0) = model.coef(33, 0) = -1;
  const Stored x(context(), matrix_of({{1}, {-1}, {0}}));
  EXPECT_THAT(predict(context(), model, x).download<std::int64_t>(),
              testing::ElementsAre(model.classes[35], model.classes[30], model.classes[0]));
}

TEST_P(AffinePass, OnlyScoresOutOfRangeAreRefused) {
  for (const auto& [type, largest] :
       {std::pair{DType::float32, 3e38}, std::pair{DType::float64, 1e308}}) {
    for (const auto& [row, outputs] : {std::array<Index, 2>{0, 1}, {70, 1}, {199, 1}, {70, 40}}) {
      RegressionModel model;
      model.coef = Matrix(outputs, 1);
      model.intercept.resize(outputs);
      const Index last = outputs - 1;
      Matrix x(200, 1);
      x(row, 0) = largest;
      Stored out(context(), Matrix(200, outputs), {type});
      model.coef(last, 0) = 1;
      predict(context(), model, Stored(context(), x), out.output());
      EXPECT_EQ(block_of(out.read(), 0, last, 200, 1), Stored(context(), x, {type}).values());
      model.coef(last, 0) = -2;
      EXPECT_TRUE(throws<NumericalError>("overflows", [&] {
        predict(context(), model, Stored(context(), x), out.output());
        context().synchronize();
      }));
    }
  }
}

}  // namespace
}  // namespace tallfit::test
