// Devices and contexts. A context's monitor is where Ctrl-C and progress bars get their turn.
#include <chrono>
#include <cstdint>

#include "python/bindings/bindings.hpp"

namespace tallfit::python {
namespace {

using Clock = std::chrono::steady_clock;
using Progress = nb::typed<nb::callable, void(std::string, Index, Index)>;

/// Taking the GIL can mean waiting for another thread's turn to end, so it is done seldom.
constexpr std::chrono::milliseconds kQuietTime(50);

Monitor monitor_for(const std::optional<Progress>& progress) {
  // The package unsets the monitor before `progress` goes, so a borrowed handle is enough.
  return [listener = progress ? nb::handle(*progress) : nb::handle(),
          last = Clock::now()](const PassProgress& now) mutable {
    const bool ends_a_bar = listener.is_valid() && now.done == now.total;
    if (!ends_a_bar && Clock::now() - last < kQuietTime) return;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (listener.is_valid()) listener(now.pass, now.done, now.total);
    last = Clock::now();
  };
}

CudaStream stream_at(std::uintptr_t handle) {
  return reinterpret_cast<CudaStream>(handle);  // NOLINT(performance-no-int-to-ptr)
}

void bind_devices(nb::module_& module) {
  nb::class_<Device>(module, "Device")
      .def_static("cpu", &Device::cpu)
      .def_static("cuda", &Device::cuda, "index"_a)
      .def_prop_ro("is_cuda", &Device::is_cuda)
      .def_ro("index", &Device::index)
      .def("synchronize", &synchronize, WithoutGil())
      .def("__repr__", [](Device device) { return to_string(device); });
  nb::class_<GpuInfo>(module, "GpuInfo")
      .def_ro("device", &GpuInfo::device)
      .def_ro("name", &GpuInfo::name)
      .def_ro("compute_capability", &GpuInfo::compute_capability)
      .def_ro("multiprocessors", &GpuInfo::multiprocessors)
      .def_ro("memory_bytes", &GpuInfo::memory_bytes)
      .def_ro("float64_tensor_cores", &GpuInfo::float64_tensor_cores);
  nb::class_<DeviceList>(module, "DeviceList")
      .def_prop_ro("threads", [](const DeviceList& list) { return list.cpu.threads; })
      .def_prop_ro("instruction_set",
                   [](const DeviceList& list) { return list.cpu.instruction_set; })
      .def_ro("gpus", &DeviceList::gpus);
  module.def("list_devices", &list_devices, WithoutGil());
  module.def(
      "device_of",
      [](std::uintptr_t address) {
        return device_of(
            reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
      },
      "address"_a);
}

}  // namespace

void bind_context(nb::module_& module) {
  bind_devices(module);
  nb::class_<Context>(module, "Context")
      .def(
          "__init__",
          [](Context* self, std::optional<Device> device) {
            new (self) Context({.device = device});
          },
          "device"_a.none())
      .def("synchronize", &Context::synchronize, WithoutGil())
      .def(
          "watch",
          [](Context& self, const std::optional<Progress>& progress) {
            self.set_monitor(monitor_for(progress));
          },
          "progress"_a.none())
      .def("unwatch", [](Context& self) { self.set_monitor({}); })
      .def(
          "stream",
          [](Context& self, Device gpu) {
            return reinterpret_cast<std::uintptr_t>(self.stream(gpu));
          },
          "gpu"_a)
      .def(
          "run_after",
          [](Context& self, Device gpu, std::uintptr_t other) {
            self.run_after(gpu, stream_at(other));
          },
          "gpu"_a, "stream"_a)
      .def(
          "run_before",
          [](Context& self, Device gpu, std::uintptr_t other) {
            self.run_before(gpu, stream_at(other));
          },
          "gpu"_a, "stream"_a);
}

}  // namespace tallfit::python
