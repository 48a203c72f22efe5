#include <limits>
#include <utility>

#include "tests/support/fixtures.hpp"

namespace tallfit::test {
namespace {

TALLFIT_ON_BOTH_BACKENDS(Buffers);

TEST_P(Buffers, HoldWhatWasUploaded) {
  const std::vector<float> values{1, 2, 3};
  DeviceBuffer<float> buffer(context(), values);
  EXPECT_EQ(buffer.device(), device());
  EXPECT_EQ(buffer.download(), values);
  buffer.upload(std::vector<float>{4, 5, 6});
  const DeviceBuffer<float> moved = std::move(buffer);
  EXPECT_THAT(moved.download(), testing::ElementsAre(4, 5, 6));
  EXPECT_THAT(DeviceBuffer<float>(context(), 0).download(), testing::IsEmpty());
}

TEST_P(Buffers, OutliveTheirContext) {
  DeviceBuffer<int> buffer;
  {
    Context brief({.device = device()});
    buffer = DeviceBuffer<int>(brief, std::vector{7, 8});
  }
  EXPECT_THAT(buffer.download(), testing::ElementsAre(7, 8));
}

TEST_P(Buffers, RefuseWrongSizes) {
  DeviceBuffer<double> buffer(context(), 3);
  EXPECT_TRUE(throws<InvalidInput>("16 bytes but the buffer has 24",
                                   [&] { buffer.upload(std::vector<double>(2)); }));
  EXPECT_TRUE(throws<InvalidInput>("more than any memory", [&] {
    const DeviceBuffer<double> huge(context(), std::numeric_limits<std::size_t>::max() / 4);
  }));
}

}  // namespace
}  // namespace tallfit::test
