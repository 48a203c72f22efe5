#include "tallfit/buffer.hpp"

#include <limits>

#include "src/core/backends.hpp"
#include "src/core/call.hpp"

namespace tallfit {

void Storage::Release::operator()(void* memory) const noexcept { backend->deallocate(memory); }

Storage::Storage(Context& context, std::size_t count, std::size_t element_size)
    : Storage(context.backends().for_buffers(), count, element_size) {}

Storage::Storage(Backend& backend, std::size_t count, std::size_t element_size)
    : memory_(nullptr, Release{backend.shared_from_this()}), bytes_(count * element_size) {
  Call("allocate")
      .require(count <= std::numeric_limits<std::ptrdiff_t>::max() / element_size,
               "{} elements of {} bytes are more than any memory holds", count, element_size);
  if (bytes_ != 0) memory_.reset(backend.allocate(bytes_));
}

Device Storage::device() const {
  const auto& backend = memory_.get_deleter().backend;
  return backend ? backend->device() : Device::cpu();
}

void Storage::upload(std::span<const std::byte> host) {
  Call("upload").require(host.size() == bytes(), "the source has {} bytes but the buffer has {}",
                         host.size(), bytes());
  if (host.empty()) return;
  Backend& backend = *memory_.get_deleter().backend;
  backend.upload(data(), host.data(), host.size());
  backend.synchronize();
}

void Storage::download(std::span<std::byte> host) const {
  Call("download")
      .require(host.size() == bytes(), "the destination has {} bytes but the buffer has {}",
               host.size(), bytes());
  if (!host.empty()) memory_.get_deleter().backend->download(host.data(), data(), host.size());
}

Array::Array(Backend& backend, DType type, Index rows, Index cols)
    : storage_(backend, rows * cols, size_of(type)),
      view_{storage_.data(), type, rows, cols, Layout::row_major, cols, backend.device()} {}

void Array::require_type(DType wanted) const {
  Call("download")
      .require(wanted == type(), "the array holds {}, not {}", to_string(type()),
               to_string(wanted));
}

}  // namespace tallfit
