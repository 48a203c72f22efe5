// Stands in for the CUDA backend in a build without it.
#include "src/core/backend.hpp"
#include "tallfit/error.hpp"

namespace tallfit {
namespace {

constexpr const char* kWhy = "this build of tallfit has no CUDA support";

}  // namespace

GpuCount count_gpus() { return {.count = 0, .why_none = kWhy}; }

GpuInfo describe_gpu(int /*index*/) { throw DeviceError(kWhy); }

Rates gpu_rates(int /*index*/) { throw DeviceError(kWhy); }

bool has_gpu_algebra() { return false; }

std::shared_ptr<Backend> make_cuda_backend(int /*index*/, const ContextOptions& /*options*/) {
  throw DeviceError(kWhy);
}

Device device_of(const void* /*address*/) { return Device::cpu(); }

void synchronize(Device device) {
  if (device.is_cuda()) throw DeviceError(kWhy);
}

void begin_range(const char* /*name*/) noexcept {}
void end_range() noexcept {}

}  // namespace tallfit
