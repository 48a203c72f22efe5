// On small pages, a large array costs a fault for every 4 KiB, which takes several times as long as
// filling them, and later a TLB miss.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace tallfit::cpu {

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// For memory that has not been touched. It asks only for the huge pages that lie wholly within.
inline void prefer_huge_pages(void* memory, std::size_t bytes) {
  if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
    ::madvise(memory, bytes - bytes % kHugePage, MADV_HUGEPAGE);
  }
}

}  // namespace tallfit::cpu
