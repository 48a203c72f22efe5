// Stands in for the CUDA backend in a build without it.
#include "src/core/backend.hpp"
#include "tallfit/error.hpp"

namespace tallfit {
namespace {

constexpr const char* kWhy = "this build of tallfit has no CUDA support";

}  // namespace

GpuCount count_gpus() { return {.count = 0, .why_none = kWhy}; }

GpuInfo describe_gpu(int /*index*/) { throw DeviceError(kWhy); }

std::shared_ptr<Backend> make_cuda_backend(int /*index*/, std::optional<CudaStream> /*stream*/) {
  throw DeviceError(kWhy);
}

}  // namespace tallfit
