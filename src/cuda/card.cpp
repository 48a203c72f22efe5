#include "src/cuda/card.hpp"

#include <fmt/core.h>

#include "src/core/backend.hpp"
#include "src/cuda/check.hpp"
#include "src/cuda/libraries.hpp"

namespace tallfit {
namespace gpu {

namespace {

int attribute_of(int index, cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, index));
  return value;
}

}  // namespace

Card query_card(int index) {
  const auto attribute = [index](cudaDeviceAttr which) { return attribute_of(index, which); };
  return {.device = Device::cuda(index),
          .multiprocessors = attribute(cudaDevAttrMultiProcessorCount),
          .shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
          .multiprocessor_shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor),
          .reserved_shared_bytes = attribute(cudaDevAttrReservedSharedMemoryPerBlock),
          .float64_tensor_cores = attribute(cudaDevAttrComputeCapabilityMajor) >= 8 &&
                                  attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio) <= 4};
}

DeviceScope::DeviceScope(Device device) noexcept : wanted_(device.index) {
  cudaGetDevice(&previous_);
  if (previous_ != wanted_) cudaSetDevice(wanted_);
}

DeviceScope::~DeviceScope() {
  if (previous_ != wanted_) cudaSetDevice(previous_);
}

}  // namespace gpu

GpuCount count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return {.count = count, .why_none = {}};
  cudaGetLastError();
  if (status == cudaErrorInsufficientDriver) {
    return {.why_none = fmt::format("the NVIDIA driver is missing, or too old for CUDA {}",
                                    CUDART_VERSION / 1000)};
  }
  return {.why_none = cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status)};
}

Device device_of(const void* address) {
  if (count_gpus().count == 0) return Device::cpu();
  cudaPointerAttributes where{};
  gpu::check(cudaPointerGetAttributes(&where, address));
  const bool on_gpu = where.type == cudaMemoryTypeDevice || where.type == cudaMemoryTypeManaged;
  return on_gpu ? Device::cuda(where.device) : Device::cpu();
}

void synchronize(Device device) {
  if (!device.is_cuda()) return;
  const gpu::DeviceScope scope(device);
  gpu::check(cudaSetDevice(device.index));  // The scope says nothing of a GPU that is not there.
  gpu::check(cudaDeviceSynchronize());
}

Rates gpu_rates(int index) {
  const auto attribute = [index](cudaDeviceAttr which) -> double {
    return gpu::attribute_of(index, which);
  };
  const bool for_servers = gpu::query_card(index).float64_tensor_cores;
  const double capability = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                            attribute(cudaDevAttrComputeCapabilityMinor);
  const double lanes = capability <= 80 ? 64 : 128;
  const double float32 =
      2 * lanes * attribute(cudaDevAttrMultiProcessorCount) * 1e3 * attribute(cudaDevAttrClockRate);
  const double float64 = float32 / attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio);
  // No attribute gives the tensor cores' rate. With float32 sums, GeForce cards have the least.
  const double float16 = float32 * (for_servers ? 16 : capability <= 75 ? 8 : 2);
  // cuBLAS multiplies the whole square, which halves the narrow rates.
  return {.float64_products = for_servers ? 2 * float64 : float64,
          .float32_products = float32 / 2,
          .float16_products = float16 / 2,
          .float64_flops = float64,
          .memory_bytes = 2e3 * attribute(cudaDevAttrMemoryClockRate) *
                          attribute(cudaDevAttrGlobalMemoryBusWidth) / 8,
          .host_bytes = kBusBytesPerSecond};
}

bool has_gpu_algebra() {
  try {
    gpu::cublas();
    gpu::cusolver();
  } catch (const DeviceError&) {
    return false;
  }
  return true;
}

GpuInfo describe_gpu(int index) {
  cudaDeviceProp properties{};
  gpu::check(cudaGetDeviceProperties(&properties, index));
  return {.device = Device::cuda(index),
          .name = properties.name,
          .compute_capability = properties.major * 10 + properties.minor,
          .multiprocessors = properties.multiProcessorCount,
          .memory_bytes = properties.totalGlobalMem,
          .float64_tensor_cores = gpu::query_card(index).float64_tensor_cores};
}

}  // namespace tallfit
