// Keeps freed allocations for reuse, since a GPU runtime's own allocator is slow and stalls the
// device.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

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
  // `trimAll` empties this cache and all others. It is the last resort before a refusal.
  MemoryCache(backend::Driver& driver, backend::Memory memory, size_t limitBytes,
              std::function<void()> trimAll);

  // Uninitialised memory that `stream` will write first; for null, memory that the host may write.
  std::shared_ptr<Allocation> acquire(size_t bytes, const Stream* stream);

  // Waits for the jobs that still use cached allocations.
  void trim();
  void setLimit(size_t bytes);
  MemoryUse use();

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Entry {
    std::unique_ptr<Allocation> allocation;
    uint64_t arrival;
  };
  using Cached = std::multimap<size_t, Entry>;
  using Surplus = std::vector<std::shared_ptr<Allocation>>;

  std::unique_ptr<Allocation> reuse(size_t bytes, const Stream* stream);
  std::unique_ptr<Allocation> allocate(size_t bytes, Lock& lock);
  std::unique_ptr<Allocation> take(Cached::iterator entry);
  void evictDownTo(size_t cachedBytes, Lock& lock);
  Surplus takeSurplus();
  void evictSurplus(const Surplus& surplus) noexcept;
  void recycle(Allocation* allocation);
  [[noreturn]] void failOutOfMemory(size_t bytes) const;

  backend::Driver& driver_;
  backend::Memory memory_;
  std::function<void()> trimAll_;
  std::mutex mutex_;
  Cached cached_;
  uint64_t arrivals_ = 0;
  MemoryUse use_;
  size_t surplusBytes_ = 0;  // The part of use_.cachedBytes that another thread is freeing.
};

}  // namespace hipsort
