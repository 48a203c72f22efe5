#include "src/core/backends.hpp"

#include <array>
#include <utility>

namespace tallfit {

std::optional<Rates> first_gpu_rates() {
  return count_gpus().count > 0 ? std::optional(gpu_rates(0)) : std::nullopt;
}

Context::Backends::Backends(const ContextOptions& options) : options_(options) {
  const Call call("Context");
  call.require(options.threads >= 0, "threads must not be negative, but is {}", options.threads);
  call.require(!options.stream || (options.device && options.device->is_cuda()),
               "a stream needs the CUDA device that it belongs to");
  call.require(!options.allocator || (options.device && options.device->is_cuda()),
               "an allocator needs the CUDA device that it belongs to");
  cpu_ = make_cpu_backend(options_.threads);
  if (options.device) of(*options.device);
}

Backend& Context::Backends::of(Device device) {
  if (!device.is_cuda()) return *cpu_;
  if (const auto found = gpus_.find(device.index); found != gpus_.end()) return *found->second;

  const GpuCount gpus = count_gpus();
  if (device.index < 0 || device.index >= gpus.count) {
    throw DeviceError(fmt::format(
        "cannot use {}: {}", to_string(device),
        gpus.count == 0 ? gpus.why_none : fmt::format("the GPUs are 0 to {}", gpus.count - 1)));
  }
  std::shared_ptr<Backend> backend = make_cuda_backend(device.index, options_);
  return *gpus_.emplace(device.index, std::move(backend)).first->second;
}

Backend& Context::Backends::choose(const Call& call, const Rows& rows, double flops_per_row,
                                   const MatrixView& out, Waits waits) {
  const Device data = rows.x.device.is_cuda() ? rows.x.device : out.device;
  const GpuState state = gpus_.contains(0) ? GpuState::warm : GpuState::cold;
  Device device = data;
  if (options_.device) {
    device = *options_.device;
    call.require(!data.is_cuda() || data == device, "the data are on {} but the context is for {}",
                 to_string(data), to_string(device));
  } else if (!data.is_cuda() &&
             gpu_gains(rows, flops_per_row, cpu_->rates(), state, first_gpu_rates) &&
             has_gpu_algebra()) {
    device = Device::cuda();
  }
  Backend& backend = of(device);

  // Once a GPU is in use it can vouch for host pointers too; a mistake there would be a crash.
  Backend& judge = device.is_cuda() || gpus_.empty() ? backend : *gpus_.begin()->second;
  const std::array<std::pair<const char*, MatrixView>, 5> views{{{"X", rows.x},
                                                                 {"y", rows.y},
                                                                 {"weights", rows.weights},
                                                                 {"labels", rows.labels},
                                                                 {"the output", out}}};
  for (const auto& [name, view] : views) {
    call.check_place(judge, name, view);
  }
  backend.set_monitor(waits == Waits::yes ? monitor_ : Monitor());
  if (waits == Waits::yes) {
    backend.report_faults();
    if (!rows.x.device.is_cuda()) backend.look_at_free_memory();
  }
  return backend;
}

Backend& Context::Backends::watched(Device device) {
  Backend& backend = of(device);
  backend.set_monitor(monitor_);
  return backend;
}

Backend& Context::Backends::for_algebra() {
  Backend& backend = watched(options_.device.value_or(Device::cpu()));
  backend.report_faults();
  return backend;
}

Deferred& Context::Backends::deferred_on(const Call& call, Device gpu) {
  call.require(gpu.is_cuda(), "the CPU has no stream");
  call.require(options_.device.value_or(gpu) == gpu, "the data are on {} but the context is for {}",
               to_string(gpu), to_string(options_.device.value_or(gpu)));
  return *of(gpu).deferred();
}

void Context::Backends::synchronize() {
  for (const auto& [index, gpu] : gpus_) {
    gpu->report_faults();
    gpu->synchronize();
  }
}

}  // namespace tallfit
