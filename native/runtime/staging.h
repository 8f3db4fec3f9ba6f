// A bounded set of pinned allocations that transfers pass through.
#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "runtime/memory_cache.h"

namespace hipsort {

// Safe to use from any thread. It must outlive the allocations that it lends.
class Staging {
 public:
  explicit Staging(MemoryCache& pinned) : pinned_(pinned) {}

  // Lends an allocation for one piece of a transfer of `totalBytes`. Once the set is full, that is
  // the allocation lent longest ago, which jobs may still be using.
  std::shared_ptr<Allocation> borrow(size_t totalBytes);

  // Hands the allocations that aren't lent back to the cache.
  void trim();

 private:
  struct Ring {
    size_t blockBytes;
    size_t mostBlocks;
    std::deque<std::shared_ptr<Allocation>> allocations;
  };

  MemoryCache& pinned_;
  std::mutex mutex_;
  Ring small_{size_t{256} << 10, 64, {}};
  Ring large_{size_t{16} << 20, 4, {}};
};

}  // namespace hipsort
