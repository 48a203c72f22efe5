// tallfit devices
#include "src/cli/commands.hpp"
#include "src/cli/output.hpp"
#include "src/cli/text.hpp"

namespace tallfit::cli {
namespace {

Json report(const DeviceList& list) {
  Json devices = Json::array();
  devices.push_back({{"device", "cpu"},
                     {"threads", list.cpu.threads},
                     {"instruction_set", list.cpu.instruction_set}});
  for (const GpuInfo& gpu : list.gpus) {
    devices.push_back({{"device", to_string(gpu.device)},
                       {"name", gpu.name},
                       {"compute_capability", gpu.compute_capability},
                       {"multiprocessors", gpu.multiprocessors},
                       {"memory_bytes", gpu.memory_bytes},
                       {"float64_tensor_cores", gpu.float64_tensor_cores}});
  }
  Json json{{"devices", devices}};
  if (list.gpus.empty()) json["why_no_gpu"] = list.why_no_gpu;
  return json;
}

void print_summary(const DeviceList& list) {
  write_output(fmt::format("cpu     {}, {}\n", counted(list.cpu.threads, "thread"),
                           list.cpu.instruction_set));
  for (const GpuInfo& gpu : list.gpus) {
    write_output(fmt::format(
        "{:7} {}, {:.1f} GiB, compute capability {}.{}, {} multiprocessors, float64 on {}\n",
        to_string(gpu.device), gpu.name, static_cast<double>(gpu.memory_bytes) / 0x1p30,
        gpu.compute_capability / 10, gpu.compute_capability % 10, gpu.multiprocessors,
        gpu.float64_tensor_cores ? "tensor cores" : "FMA units"));
  }
  if (list.gpus.empty()) write_output(fmt::format("cuda    none: {}\n", list.why_no_gpu));
}

}  // namespace

void run_devices(bool json) {
  const DeviceList list = list_devices();
  if (json) {
    print_json(report(list));
  } else {
    print_summary(list);
  }
}

}  // namespace tallfit::cli
