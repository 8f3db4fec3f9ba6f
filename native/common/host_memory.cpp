#include "common/host_memory.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "common/portable.h"
#include "common/thread_pool.h"

namespace hipsort {

size_t hostMemoryBytes() {
  return static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

void copyOnHost(void* to, const void* from, size_t bytes) {
  constexpr size_t kPieceBytes = size_t{512} << 10;
  constexpr size_t kMaxCopyThreads = 16;
  if (bytes < 4 * kPieceBytes) {
    if (bytes > 0) std::memcpy(to, from, bytes);
    return;
  }
  const size_t workers = std::min(threadCount(), kMaxCopyThreads);
  parallelFor(ceilDiv(bytes, kPieceBytes), workers, [&](size_t piece, size_t /*worker*/) {
    const size_t at = piece * kPieceBytes;
    std::memcpy(static_cast<std::byte*>(to) + at, static_cast<const std::byte*>(from) + at,
                std::min(kPieceBytes, bytes - at));
  });
}

}  // namespace hipsort
