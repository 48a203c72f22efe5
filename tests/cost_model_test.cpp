// The choice of a device for host rows, on made-up rates whose thresholds can be worked by hand.
#include "src/core/cost_model.hpp"

#include "tests/support/fixtures.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

constexpr Rates kSlowCpu{.float64_products = 100e9, .host_bytes = 40e9};
constexpr Rates kFastGpu{.float64_products = 50e12, .host_bytes = 10e9};

class DeviceChoice : public testing::Test {
 protected:
  /// For a pass of `cols`² flops a row, unless `flops_per_row` is given.
  bool gains(Index rows, Index cols, GpuState state, DType type = DType::float32,
             std::optional<double> flops_per_row = {}) {
    const MatrixView x{nullptr, type, rows, cols, Layout::row_major, cols};
    return gpu_gains({x}, flops_per_row.value_or(static_cast<double>(cols * cols)), kSlowCpu, state,
                     [this] {
                       ++questions;
                       return gpu;
                     });
  }

  std::optional<Rates> gpu = kFastGpu;
  int questions = 0;
};

TEST(ProductChoice, TwoCpuThreadsNarrowFromTheWidthsInTheManual) {
  const auto least_narrowed = [](Index lanes, DType type, Index classes) {
    Workload work{.rows = 1'000'000,
                  .type = type,
                  .classes = classes,
                  .solutions = std::max<Index>(classes - 1, 1)};
    do {
      ++work.width;
    } while (choose_product(cpu_rates(2, lanes), work, Precision::automatic) == DType::float64);
    return work.width;
  };
  EXPECT_NEAR(least_narrowed(4, DType::float32, 1), 130, 5);
  EXPECT_NEAR(least_narrowed(4, DType::float64, 1), 200, 5);
  EXPECT_NEAR(least_narrowed(4, DType::float32, 10), 620, 10);
  EXPECT_NEAR(least_narrowed(8, DType::float32, 1), 200, 5);
  EXPECT_NEAR(least_narrowed(8, DType::float64, 1), 360, 5);
  EXPECT_NEAR(least_narrowed(8, DType::float32, 10), 620, 10);
}

TEST_F(DeviceChoice, OnlyArithmeticRepaysTheBus) {
  // n² / 100e9 = 4n / 10e9 at n = 40, and at twice that in float64.
  constexpr Index kManyRows = 10'000'000'000;
  EXPECT_FALSE(gains(kManyRows, 39, GpuState::cold));
  EXPECT_TRUE(gains(kManyRows, 41, GpuState::cold));
  EXPECT_FALSE(gains(kManyRows, 79, GpuState::cold, DType::float64));
  EXPECT_TRUE(gains(kManyRows, 81, GpuState::cold, DType::float64));
}

TEST_F(DeviceChoice, TheGainMustCoverTheStart) {
  // A row of 1,000 columns saves 10 µs − 0.4 µs: 52,083 rows for 0.5 s, and 104 for 1 ms.
  EXPECT_FALSE(gains(52'000, 1000, GpuState::cold));
  EXPECT_TRUE(gains(52'200, 1000, GpuState::cold));
  EXPECT_FALSE(gains(104, 1000, GpuState::warm));
  EXPECT_TRUE(gains(105, 1000, GpuState::warm));
}

TEST_F(DeviceChoice, AGpuThatIsSlowInFloat64OrAbsentIsNotTaken) {
  gpu->float64_products = 90e9;
  EXPECT_FALSE(gains(1'000'000, 1000, GpuState::warm));
  gpu.reset();
  EXPECT_FALSE(gains(1'000'000, 1000, GpuState::warm));
}

TEST_F(DeviceChoice, AJobThatCannotGainDoesNotStartTheDriver) {
  EXPECT_FALSE(gains(1000, 10, GpuState::cold));
  EXPECT_FALSE(gains(1'000'000'000, 1000, GpuState::cold, DType::float32, 0));
  EXPECT_EQ(questions, 0);
  EXPECT_TRUE(gains(1'000'000, 1000, GpuState::cold));
  EXPECT_EQ(questions, 1);
}

using CudaDeviceChoice = CudaTest;

TEST_F(CudaDeviceChoice, AContextSendsWideRowsToTheGpuOnceItHasStarted) {
  if (!list_devices().gpus[0].float64_tensor_cores) GTEST_SKIP() << "needs fast float64";
  // The model gives one thread 2.5 to 20 ms for these: less than a cold start, and more than a warm
  // one.
  const Matrix x = random_features(3000, 256, 1);
  Context automatic({.threads = 1});
  EXPECT_EQ(compute_moments(automatic, x.view()).device(), Device::cpu());
  automatic.stream(device());
  EXPECT_EQ(compute_moments(automatic, x.view()).device(), device());
  EXPECT_EQ(compute_moments(automatic, x.view().col_range(0, 8)).device(), Device::cpu());
}

}  // namespace
}  // namespace tallfit::test
