// Small host arrays, lent to a backend.
#pragma once

#include <span>
#include <type_traits>

#include "src/core/backend.hpp"
#include "tallfit/buffer.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

/// What the host array holds when it is lent.
enum class Contents { values, zeros };

/// A host array as a backend sees it: the array itself on the CPU, and a copy on a GPU.
template <class T>
class Resident {
 public:
  Resident(Backend& backend, std::span<T> host, Contents contents = Contents::values)
      : backend_(&backend), host_(host) {
    if (!backend.device().is_cuda()) return;
    copy_ = Storage(backend, host.size(), sizeof(T));
    if (contents == Contents::zeros) {
      backend.zero(copy_.data(), host.size_bytes());
    } else {
      backend.upload(copy_.data(), host.data(), host.size_bytes());
    }
  }

  T* data() const { return is_copy() ? static_cast<T*>(copy_.data()) : host_.data(); }

  /// Brings the backend's changes to the host array.
  void fetch() const
    requires(!std::is_const_v<T>)
  {
    if (is_copy()) backend_->download(host_.data(), copy_.data(), host_.size_bytes());
  }

 private:
  bool is_copy() const { return copy_.data() != nullptr; }

  Backend* backend_;
  std::span<T> host_;
  Storage copy_;
};

/// The same for a matrix, or a range of its rows.
class ResidentMatrix : public Resident<double> {
 public:
  ResidentMatrix(Backend& backend, Matrix& host, Contents contents = Contents::values)
      : Resident(backend, host.values(), contents), rows_(host.rows()), cols_(host.cols()) {}

  ResidentMatrix(Backend& backend, Matrix& host, Index first_row, Index rows)
      : Resident(backend, host.values().subspan(first_row * host.cols(), rows * host.cols())),
        rows_(rows),
        cols_(host.cols()) {}

  Dense dense() const { return {data(), rows_, cols_}; }

 private:
  Index rows_;
  Index cols_;
};

}  // namespace tallfit
