// Keeps freed allocations for reuse, since a GPU runtime's own allocator is slow and stalls the
// device.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "runtime/allocation.h"
#include "runtime/backend.h"

namespace hipsort {

struct MemoryUse {
  size_t liveBytes = 0;
  size_t cachedBytes = 0;
  size_t peakBytes = 0;
  size_t limitBytes = 0;
};

// Safe to use from any thread. It must outlive its allocations.
class MemoryCache {
 public:
  MemoryCache(backend::Driver& driver, backend::Memory memory, size_t limitBytes);

  // Uninitialised memory that `stream` will write first; for null, memory that the host may write.
  std::shared_ptr<Allocation> acquire(size_t bytes, const Stream* stream);

  // Waits for the jobs that still use cached allocations.
  void trim();
  void setLimit(size_t bytes);
  MemoryUse use();

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Cached = std::multimap<size_t, std::unique_ptr<Allocation>>;

  std::unique_ptr<Allocation> reuse(size_t bytes, const Stream* stream);
  std::unique_ptr<Allocation> allocate(size_t bytes, Lock& lock);
  std::unique_ptr<Allocation> take(Cached::iterator entry);
  void evictDownTo(size_t cachedBytes, Lock& lock);
  void evictIdleSurplus();
  void recycle(Allocation* allocation);
  [[noreturn]] void failOutOfMemory(size_t bytes) const;

  backend::Driver& driver_;
  backend::Memory memory_;
  std::mutex mutex_;
  Cached cached_;
  MemoryUse use_;
};

}  // namespace hipsort
