#include "tallfit/device.hpp"

#include "src/core/backend.hpp"

namespace tallfit {

std::string to_string(Device device) {
  return device.is_cuda() ? "cuda:" + std::to_string(device.index) : "cpu";
}

DeviceList list_devices() {
  const GpuCount gpus = count_gpus();
  DeviceList list{.cpu = describe_cpu(), .gpus = {}, .why_no_gpu = gpus.why_none};
  for (int index = 0; index < gpus.count; ++index) list.gpus.push_back(describe_gpu(index));
  return list;
}

}  // namespace tallfit
