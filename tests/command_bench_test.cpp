// tallfit bench. Times vary, so these check what was fitted, and how the figures follow from them.
#include <fmt/core.h>

#include <array>
#include <csignal>
#include <map>
#include <sstream>

#include "tests/support/command.hpp"

namespace tallfit::test {
namespace {

using CommandBench = CommandTest;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// The figures of a timing follow from its seconds, its shape and the ceilings that bound it.
void expect_consistent(const Json& timing, const Json& shape, double bandwidth, double flop_rate) {
  const double rows = shape["rows"];
  const double cols = shape["cols"];
  const std::map<std::string, double> sizes{
      {"float16", 2}, {"bfloat16", 2}, {"float32", 4}, {"float64", 8}};
  const double size = sizes.at(shape["type"]);
  const bool is_lda = timing["fit"] == "lda";
  const double targets = is_lda || timing["fit"] == "pca" ? 0 : shape["targets"].get<double>();
  const double bytes = rows * (cols * size + targets * std::max(size, 4.0) + (is_lda ? 4 : 0));
  const double flops = rows * cols * (cols + 1 + 2 * std::max(targets - 1, 0.0));
  const double seconds = timing["seconds"];
  EXPECT_DOUBLE_EQ(timing["rows_per_second"].get<double>(), rows / seconds);
  EXPECT_DOUBLE_EQ(timing["bytes_per_second"].get<double>(), bytes / seconds);
  EXPECT_DOUBLE_EQ(timing["flops_per_second"].get<double>(), flops / seconds);
  EXPECT_DOUBLE_EQ(timing["over_floor"].get<double>(),
                   seconds / std::max(bytes / bandwidth, flops / flop_rate));
}

void expect_consistent_on_cpu(const Json& timing, const Json& shape, const Json& report) {
  expect_consistent(timing, shape, report["cpu"]["bytes_per_second"],
                    report["cpu"]["flops_per_second"]);
}

void expect_consistent_on_gpu(const Json& timing, const Json& shape, const Json& report) {
  const Json& gpu = report["gpu"];
  const bool on_device = timing["place"] == "gpu, device rows";
  expect_consistent(timing, shape, gpu[on_device ? "bytes_per_second" : "link_bytes_per_second"],
                    gpu["flops_per_second"]);
  EXPECT_EQ(timing["share_of_link"].is_null(), on_device);
}

/// What each of `objects` holds under `key`.
Json values_under(const std::string& key, const Json& objects) {
  Json values = Json::array();
  for (const Json& object : objects) values.push_back(object.at(key));
  return values;
}

/// The first timing of each shape.
Json first_timings(const Json& report) {
  Json timings = Json::array();
  for (const Json& shape : report["shapes"]) timings.push_back(shape["timings"].at(0));
  return timings;
}

TEST_F(CommandBench, TimesEachFitOnEachGivenShape) {
  const Json report =
      json_of("bench --rows 1e3,300 --cols 7 --layout columns --device cpu --shrink 10000");
  EXPECT_TRUE(report["gpu"].is_null());
  ASSERT_EQ(report["shapes"].size(), 4U);
  EXPECT_EQ(report["shapes"][0]["rows"], 1000);
  EXPECT_EQ(report["shapes"][3]["type"], "float64");

  double product = 1;
  for (const Json& shape : report["shapes"]) {
    EXPECT_EQ(shape["layout"], "columns");
    EXPECT_EQ(shape["auto_first"], "cpu");
    ASSERT_EQ(shape["timings"].size(), 3U);
    for (const Json& timing : shape["timings"]) {
      EXPECT_EQ(timing["place"], "cpu");
      EXPECT_TRUE(timing["speed_up"].is_null());
      expect_consistent_on_cpu(timing, shape, report);
    }
    product *= shape["timings"][2]["over_floor"].get<double>();
  }
  const Json& lda = report["over_floor"][2];
  EXPECT_EQ(lda["fit"], "lda");
  EXPECT_NEAR(std::pow(lda["geometric_mean"].get<double>(), 4) / product, 1, 1e-12);
}

TEST_F(CommandBench, FitsAndCountsTheGivenClassesAndTargets) {
  const Json report = json_of(
      "bench --rows 200 --cols 6 --type bfloat16,float64 --classes 150 --targets 9 --fit all --on "
      "cpu --shrink 10000");
  ASSERT_EQ(values_under("type", report["shapes"]), Json({"bfloat16", "float64"}));
  for (const Json& shape : report["shapes"]) {
    EXPECT_EQ(shape["targets"], 9);
    EXPECT_EQ(values_under("fit", shape["timings"]),
              Json({"regression", "descent", "lda", "ridge", "pca"}));
    EXPECT_EQ(values_under("outputs", shape["timings"]), Json({9, 9, 150, 9, 6}));
    for (const Json& timing : shape["timings"]) expect_consistent_on_cpu(timing, shape, report);
  }
}

TEST_F(CommandBench, EveryTypeAndLayoutHoldsTheSameRows) {
  const Json report = json_of(
      "bench --rows 5000 --cols 12 --type float64,float32,float16,bfloat16 --layout both --data "
      "activations --fit regression --on cpu --shrink 10000");
  const std::vector<double> conditions = values_under("condition", first_timings(report));
  ASSERT_EQ(conditions.size(), 8U);
  // Rounding errors average out over the rows, so the condition moves by under a unit roundoff.
  const std::array roundoffs{0x1p-40, 0x1p-24, 0x1p-11, 0x1p-8};
  for (std::size_t i = 1; i < conditions.size(); ++i) {
    EXPECT_NEAR(conditions[i] / conditions[0], 1, roundoffs[i % 4]) << i;
  }
}

TEST_F(CommandBench, HardDataHasItsRankAndCondition) {
  const Json report = json_of(
      "bench --rows 4000 --cols 40 --type float64 --data all --fit regression --on cpu --shrink "
      "10000");
  ASSERT_EQ(values_under("data", report["shapes"]),
            Json({"plain", "onehot", "correlated", "activations", "layernorm"}));
  const Json timings = first_timings(report);
  EXPECT_EQ(values_under("rank", timings), Json({40, 39, 40, 40, 39}));
  // The reported condition is an estimate, so the designed one need hold only to a factor of 5.
  const auto digits_off = [&](int kind, double designed) {
    return std::abs(std::log10(timings[kind]["condition"].get<double>() / designed));
  };
  EXPECT_LT(digits_off(0, 1), 0.7);
  EXPECT_LT(digits_off(2, 1e8), 0.7);
  EXPECT_LT(digits_off(3, std::pow(40, 1.8)), 0.7);
}

TEST_F(CommandBench, StreamsEveryRowInBatches) {
  const std::string bench =
      "bench --rows 1000 --cols 5 --type float32 --targets 2 --classes 3 --on cpu --shrink 10000 "
      "--fit ";
  const Json whole = json_of(bench + "regression,lda,ridge,pca")["shapes"][0]["timings"];
  const Json report = json_of(bench + "all --batch-rows 333");
  EXPECT_EQ(report["batch_rows"], 333);
  const Json& streamed = report["shapes"][0]["timings"];
  ASSERT_EQ(values_under("fit", streamed), values_under("fit", whole));
  EXPECT_EQ(values_under("outputs", streamed), Json({2, 3, 2, 5}));
  EXPECT_EQ(values_under("passes", streamed), Json({0, 0, 0, 0}));  // Each was solved from moments.
  for (int i = 0; i < 3; ++i) {
    // The last batch is one row, and without it the condition would move by about 1e-3.
    EXPECT_NEAR(streamed[i]["condition"].get<double>(), whole[i]["condition"].get<double>(), 1e-9);
    expect_consistent_on_cpu(streamed[i], report["shapes"][0], report);
  }
}

TEST_F(CommandBench, GoesOnAfterAFitThatIsRefused) {
  const std::string bench =
      "bench --rows 4000 --cols 40 --type float32 --data correlated,plain --precision fast --fit "
      "regression --on cpu --shrink 10000";
  const Json shapes = json_of(bench)["shapes"];
  EXPECT_EQ(shapes[0]["timings"], Json::array());
  EXPECT_THAT(shapes[0]["skipped"].at(0).get<std::string>(), HasSubstr("regression on cpu: "));
  EXPECT_EQ(shapes[1]["timings"].at(0)["product"], "float32");
  EXPECT_THAT(output_of(bench),
              AllOf(HasSubstr("by rows, correlated"), HasSubstr("Skipped regression on cpu: ")));
}

TEST_F(CommandBench, SaysWhenDescentDoesNotConverge) {
  // With few columns, descent would end so near its limit of steps that rounding would decide.
  const std::string bench =
      "bench --rows 2000 --cols 800 --type float32 --fit descent --on cpu --shrink 10000 --data ";
  EXPECT_EQ(values_under("converged", first_timings(json_of(bench + "plain,layernorm"))),
            Json({true, false}));
  EXPECT_THAT(output_of(bench + "layernorm"), HasSubstr("(not converged)"));
}

TEST_F(CommandBench, PrintsAJsonLineForEachTiming) {
  std::istringstream output(
      output_of("bench --rows 100,200 --cols 3 --type float16 --fit pca --on cpu --shrink 10000 "
                "--json-lines"));
  std::vector<Json> lines;
  for (std::string line; std::getline(output, line);) lines.push_back(Json::parse(line));
  ASSERT_EQ(lines.size(), 4U);
  EXPECT_EQ(lines[0]["why_no_gpu"], "--on cpu was given");
  EXPECT_EQ(lines[1]["rows"], 100);
  EXPECT_EQ(lines[2]["rows"], 200);
  EXPECT_DOUBLE_EQ(lines[2]["bytes_per_second"].get<double>(),
                   200 * 3 * 2 / lines[2]["seconds"].get<double>());
  EXPECT_EQ(values_under("fit", lines[3]["over_floor"]), Json({"pca"}));
}

TEST_F(CommandBench, AKilledRunKeepsItsFinishedLines) {
  std::string rows = "100";
  for (int i = 0; i < 1000; ++i) rows += ",100";
  for (const std::string format : {"", "--json-lines"}) {
    write("cut", "");
    const Outcome outcome = shell(
        fmt::format("tallfit bench --cols 2 --fit lda --on cpu --shrink 10000 --seconds 0.05 "
                    "--rows {} {} >cut & "
                    "until grep -q lda cut || ! kill -0 $!; do sleep 0.02; done; kill $!; wait $!",
                    rows, format));
    EXPECT_EQ(outcome.status, 128 + SIGTERM);
    // Output that waited in a buffer would come in whole blocks, and end within a line.
    EXPECT_THAT(read("cut"), AllOf(HasSubstr("lda"), testing::EndsWith("\n")));
  }
}

TEST_F(CommandBench, ShrinkingKeepsTheShapesThatStayTall) {
  const std::string bench = "bench --device cpu --type float32 --fit lda --shrink 2000";
  const std::string standard = output_of(bench);
  EXPECT_THAT(standard, AllOf(HasSubstr("2,000 × 16, float32, by rows"), HasSubstr("500 × 64"),
                              HasSubstr("÷ floor"), HasSubstr("over the 2 shapes"),
                              Not(HasSubstr("regression"))));
  EXPECT_THAT(output_of(bench + " --shapes odd"), HasSubstr("10,000 × 3"));
}

TEST_F(CommandBench, RefusesBadFlags) {
  EXPECT_TRUE(fails("bench --rows 1000", "--cols", 2));
  EXPECT_TRUE(fails("bench --rows 1000 --cols 3 --shapes odd", "excludes", 2));
  for (const std::string rows : {"0", "-5", "100.5", "1e30", "many", "100,"}) {
    EXPECT_TRUE(fails("bench --cols 3 --rows " + rows, "whole numbers", 2)) << rows;
  }
  EXPECT_TRUE(fails("bench --rows 100 --cols 5,100", "must exceed", 2));
  EXPECT_TRUE(fails("bench --rows 100 --cols 5 --classes 95", "the 95 classes", 2));
  EXPECT_TRUE(fails("bench --rows 100 --cols 1,5 --data layernorm", "2 or more --cols", 2));
  EXPECT_TRUE(fails("bench --type float16,int8", "float32|float64", 2));
  EXPECT_TRUE(fails("bench --data onehot,", "plain|onehot", 2));
  EXPECT_TRUE(fails("bench --classes 1", "from 2 to 1048576", 2));
  EXPECT_TRUE(fails("bench --targets 32768", "from 1 to 32767", 2));
  EXPECT_TRUE(fails("bench --batch-rows 0", "from 1 up", 2));
  EXPECT_TRUE(fails("bench --fit lda,descent --batch-rows 10", "excludes --batch-rows", 2));
  EXPECT_TRUE(fails("bench --on cpu,pinned --device cpu", "--on needs a GPU", 2));
  EXPECT_TRUE(fails("bench --on cpu --device cuda", "--on leaves it out", 2));
  EXPECT_TRUE(fails("bench --json --json-lines", "excludes", 2));
  EXPECT_TRUE(fails("bench --seconds -1", "not negative", 2));
  EXPECT_TRUE(fails("bench --shrink 0", "from 1 up", 2));
}

TEST_F(CommandBench, RefusesWhatCannotRunBeforeTimingAnything) {
  EXPECT_TRUE(fails("bench --rows 1e5,1e12 --cols 30000 --device cpu", "GB of memory here"));
  EXPECT_TRUE(fails("bench --rows 100 --cols 9 --targets 32760 --on cpu", "limit of 32768"));
  EXPECT_TRUE(fails("bench --device cuda:99", "cannot use cuda:99"));
  EXPECT_TRUE(fails("bench --device cpu --shrink 1000000000", "leaves no shape"));
}

TEST_F(CommandBench, SaysWhyThereIsNoGpu) {
  const DeviceList list = list_devices();
  if (!list.gpus.empty()) GTEST_SKIP() << "there is a GPU";
  EXPECT_EQ(json_of("bench --rows 100 --cols 2 --shrink 10000")["why_no_gpu"], list.why_no_gpu);
  EXPECT_TRUE(fails("bench --on gpu", list.why_no_gpu));
}

TEST_F(CommandBench, HoldsCudaAgainstTheCpu) {
  if (list_devices().gpus.empty()) GTEST_SKIP() << "needs a GPU";
  // Enough bytes to go through the pinned chunks.
  const Json report = json_of("bench --rows 3000 --cols 7 --type float32 --shrink 100000");
  const Json& shape = report["shapes"][0];
  EXPECT_EQ(shape["auto_later"], "cpu");
  ASSERT_EQ(shape["timings"].size(), 12U);

  double cpu_seconds = 0;
  for (const Json& timing : shape["timings"]) {
    if (timing["place"] == "cpu") {
      cpu_seconds = timing["seconds"];
      continue;
    }
    expect_consistent_on_gpu(timing, shape, report);
    EXPECT_DOUBLE_EQ(timing["speed_up"].get<double>(),
                     cpu_seconds / timing["seconds"].get<double>());
    EXPECT_LT(timing["difference"].get<double>(), 1e-10);  // Descent stops at 1e-12.
  }
}

TEST_F(CommandBench, CudaAgreesOnSixteenBitHardRowsWholeAndStreamed) {
  if (list_devices().gpus.empty()) GTEST_SKIP() << "needs a GPU";
  const std::string bench =
      "bench --rows 500 --cols 10 --type float16,bfloat16 --data onehot,activations --classes 20 "
      "--targets 3 --fit regression,lda,ridge,pca --on cpu,device --shrink 100000";
  for (const std::string batches : {"", " --batch-rows 200"}) {
    const Json report = json_of(bench + batches);
    ASSERT_EQ(report["shapes"].size(), 4U);
    for (const Json& shape : report["shapes"]) {
      const Json& timings = shape["timings"];
      ASSERT_EQ(values_under("outputs", timings), Json({3, 3, 20, 20, 3, 3, 10, 10})) << shape;
      for (int i = 1; i < 8; i += 2) {
        expect_consistent_on_gpu(timings[i], shape, report);
        EXPECT_EQ(timings[i]["rank"], timings[i - 1]["rank"]);
        EXPECT_LT(timings[i]["difference"].get<double>(), 1e-9)
            << timings[i];  // A fit has ten digits.
      }
    }
  }
}

TEST_F(CommandBench, TimesCudaWithoutTheCpu) {
  if (list_devices().gpus.empty()) GTEST_SKIP() << "needs a GPU";
  const std::string bench =
      "bench --rows 300 --cols 4 --type float32 --fit regression --shrink 100000 --on ";
  const Json report = json_of(bench + "gpu");
  EXPECT_TRUE(report["cpu"]["bytes_per_second"].is_null());
  const Json& shape = report["shapes"][0];
  EXPECT_EQ(values_under("place", shape["timings"]),
            Json({"gpu, host rows", "gpu, pinned rows", "gpu, device rows"}));
  for (const Json& timing : shape["timings"]) {
    expect_consistent_on_gpu(timing, shape, report);
    EXPECT_TRUE(timing["speed_up"].is_null());
    EXPECT_TRUE(timing["difference"].is_null());
  }
  EXPECT_THAT(
      output_of(bench + "pinned"),
      AllOf(HasSubstr("gpu, pinned rows"), HasSubstr("of link"), Not(HasSubstr("gpu, host rows")),
            Not(HasSubstr("gpu, device rows")), Not(HasSubstr("speed-up"))));
}

}  // namespace
}  // namespace tallfit::test
