// Touching fresh memory 4 KiB at a time can take as long as sorting it.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace hipsort::cpu {

// Advice for memory that is about to be written all over. The system is free to ignore it.
inline void preferHugePages([[maybe_unused]] void* data, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, data, bytes) != nullptr) {
    madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace hipsort::cpu
