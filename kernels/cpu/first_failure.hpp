// Carries an exception out of an OpenMP region, which nothing may be thrown across.
#pragma once

#include <atomic>
#include <exception>

namespace tallfit::cpu {

class FirstFailure {
 public:
  /// Skips the work if any has failed.
  template <class Work>
  void attempt(Work work) noexcept {
    try {
      if (!failed_) work();
    } catch (...) {
      if (!failed_.exchange(true)) exception_ = std::current_exception();
    }
  }

  /// Call after the region.
  void rethrow() const {
    if (exception_) std::rethrow_exception(exception_);
  }

 private:
  std::atomic<bool> failed_ = false;
  std::exception_ptr exception_;
};

}  // namespace tallfit::cpu
