// Memory beyond the input.
#include <malloc.h>

#include <fstream>
#include <functional>
#include <iostream>

#include "tests/support/fixtures.hpp"
#include "tests/support/simulator.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

constexpr double kMebibyte = 1 << 20;

double status_bytes(const std::string& key) {
  const std::string status = read_file("/proc/self/status");
  return 1024 * std::stod(status.substr(status.find(key) + key.size()));
}

class Memory : public BackendTest {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "AddressSanitizer holds on to freed memory";
#endif
    if (device().is_cuda() && !in_simulator()) GTEST_SKIP() << "needs the simulator's counters";
    BackendTest::SetUp();
  }

  /// How far the memory in use on the device rose while `work` ran.
  double peak_bytes(const std::function<void()>& work) const {
    if (device().is_cuda()) {
      const double before = simulate([] {}).totals.at("peak_device_bytes");
      return simulate(work).totals.at("peak_device_bytes") - before;
    }
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << 5;  // Resets the high-water mark.
    const double before = status_bytes("VmRSS:");
    work();
    return status_bytes("VmHWM:") - before;
  }

  /// Float32 rows that cost next to nothing to make: a pattern, moved by the row's class.
  LdaModel fit_classes(Index rows, Index cols, Index classes, double& peak) {
    const Matrix noise = random_matrix(1009, cols, 1);
    std::vector<float> x(rows * cols);
    std::vector<std::int32_t> labels(rows);
    for (Index i = 0; i < rows; ++i) {
      labels[i] = static_cast<std::int32_t>(i % classes);
      for (Index j = 0; j < cols; ++j) {
        x[i * cols + j] = static_cast<float>(noise(i % 1009, j) + noise(labels[i] % 997, j));
      }
    }
    const DeviceBuffer<float> device_x(context(), x);
    const DeviceBuffer<std::int32_t> device_labels(context(), labels);
    LdaModel model;
    peak = peak_bytes([&] {
      model = fit_lda(context(), row_major(device_x.data(), rows, cols).on(device()),
                      column(device_labels.data(), rows).on(device()));
    });
    return model;
  }
};

INSTANTIATE_TEST_SUITE_P(, Memory, both_backends(), backend_name);

TEST_P(Memory, DoesNotGrowWithTheRows) {
  // Even the fewer rows fill a GPU, since each block that has work keeps partial sums.
  const Index rows =
      device().is_cuda() ? Index{4096} * list_devices().gpus[0].multiprocessors : 1'000'000;
  double few = 0;
  double many = 0;
  fit_classes(rows, 4, 10, few);  // The first fit also starts threads and loads libraries.
  fit_classes(rows, 4, 10, few);
  EXPECT_EQ(fit_classes(10 * rows, 4, 10, many).rows, 10 * rows);
  EXPECT_LE(many, few + (device().is_cuda() ? 0 : kMebibyte));
}

TEST_P(Memory, AStreamDoesNotGrow) {
  const Stored x(context(), random_features(device().is_cuda() ? 256 : 4096, 64, 2));
  const auto peak_of = [&](Index batches) {
    return peak_bytes([&] {
      Moments moments;
      for (Index i = 0; i < batches; ++i) moments.update(context(), x);
      EXPECT_EQ(moments.rows(), batches * x.view().rows);
    });
  };
  const Index batches = device().is_cuda() ? 2 : 100;
  peak_of(batches);
  const double few = peak_of(batches);
  EXPECT_LE(peak_of(10 * batches), few + (device().is_cuda() ? 0 : kMebibyte));
}

TEST_P(Memory, TwentyThousandClasses) {
  // Simulating all 25 rows of each class takes minutes, and the workspace is bounded long before.
  const bool all_rows = !device().is_cuda() || std::getenv("TALLFIT_SLOW_TESTS") != nullptr;
  const Index rows = Index{20'000} * (all_rows ? 25 : 2);
  double peak = 0;
  const LdaModel model = fit_classes(rows, 200, 20'000, peak);
  std::cout << "peak " << peak / kMebibyte << " MiB\n";
  EXPECT_EQ(model.scalings.cols(), 200);
  // A mean is two doubles. On a GPU, the workspace holds 128 KiB for each block of the pass.
  const double means = 2.0 * 20'000 * 200 * 8;
  EXPECT_LE(peak, means + (device().is_cuda() ? 80 : 32) * kMebibyte);
}

}  // namespace
}  // namespace tallfit::test
