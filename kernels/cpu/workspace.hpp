// Scratch memory of one thread.
#pragma once

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cstddef>
#include <new>

#include "kernels/cpu/huge_pages.hpp"
#include "tallfit/view.hpp"

namespace tallfit::cpu {

/// Aligned and uninitialised. Make it before a parallel region, which an exception must not
/// leave, and clear it inside, so that its pages lie near the thread that uses them.
class Workspace {
 public:
  explicit Workspace(Index doubles)
      : size_(doubles),
        memory_(hwy::AllocateAligned<double>(static_cast<std::size_t>(doubles) + 1)) {
    if (!memory_) throw std::bad_alloc();
    prefer_huge_pages(data(), doubles * sizeof(double));
  }

  double* data() const { return memory_.get(); }
  template <class T>
  T* as() const {
    return static_cast<T*>(static_cast<void*>(data()));
  }
  void fill(double value) const { std::fill_n(data(), size_, value); }
  void clear() const { fill(0); }

 private:
  Index size_;
  hwy::AlignedFreeUniquePtr<double[]> memory_;
};

}  // namespace tallfit::cpu
