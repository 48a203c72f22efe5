// The inside of a context: its backends, and the choice among them.
#pragma once

#include <map>
#include <memory>

#include "src/core/backend.hpp"
#include "src/core/call.hpp"
#include "tallfit/context.hpp"

namespace tallfit {

class Context::Backends {
 public:
  explicit Backends(const ContextOptions& options);

  /// The backend for `flops_per_row` of work on each of `rows`, after checking that every view is
  /// in the memory that it names.
  Backend& choose(const Call& call, const Rows& rows, double flops_per_row,
                  const MatrixView& out = {});
  /// The owner of memory on `device`.
  Backend& of(Device device);
  /// Where a buffer goes.
  Backend& for_buffers() { return of(options_.device.value_or(Device::cuda())); }

  void synchronize();

 private:
  bool gpu_gains(const Rows& rows, double flops_per_row) const;

  ContextOptions options_;
  std::shared_ptr<Backend> cpu_;
  std::map<int, std::shared_ptr<Backend>> gpus_;
};

}  // namespace tallfit
