// The context: where work runs, and what is kept warm between calls.
#pragma once

#include <memory>
#include <optional>

#include "tallfit/device.hpp"

struct CUstream_st;

namespace tallfit {

/// The same type as cudaStream_t.
using CudaStream = CUstream_st*;

struct ContextOptions {
  /// Unset means automatic: device rows are fitted on their own GPU, and host rows go to GPU 0
  /// when there is one and the job is large enough to gain.
  std::optional<Device> device = {};
  /// The stream that orders all work. It needs a CUDA `device`, and must outlive the context and
  /// the buffers made from it. Unset, the context makes its own, which waits for no other stream.
  std::optional<CudaStream> stream = {};
  /// CPU threads for the passes over the rows; 0 follows OpenMP's setting.
  int threads = 0;
};

/// Owns a stream-ordered memory pool and the cuBLAS and cuSOLVER handles, each made on first use.
/// One thread may use a context at a time. No call changes the thread's current CUDA device.
class Context {
 public:
  /// Throws DeviceError, with the reason, if `options.device` is a GPU that cannot be used.
  explicit Context(const ContextOptions& options = {});
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  /// Waits for the work on the context's streams.
  void synchronize();

  class Backends;
  /// For tallfit's own use.
  Backends& backends() { return *backends_; }

 private:
  std::unique_ptr<Backends> backends_;
};

}  // namespace tallfit
