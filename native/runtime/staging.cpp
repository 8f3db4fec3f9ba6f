#include "runtime/staging.h"

namespace hipsort {

std::shared_ptr<Allocation> Staging::borrow(size_t totalBytes) {
  // Small pieces overlap the host's copy with the device's. A large one is copied by many threads.
  Ring& ring = totalBytes <= 12 * small_.blockBytes ? small_ : large_;
  std::shared_ptr<Allocation> allocation;
  {
    const std::lock_guard lock(mutex_);
    const bool full = ring.allocations.size() >= ring.mostBlocks;
    if (full || (!ring.allocations.empty() && ring.allocations.front()->idle())) {
      allocation = std::move(ring.allocations.front());
      ring.allocations.pop_front();
    }
  }
  if (!allocation) allocation = pinned_.acquire(ring.blockBytes, nullptr);
  return {allocation.get(), [this, &ring, allocation](Allocation* /*lent*/) {
            const std::lock_guard lock(mutex_);
            ring.allocations.push_back(allocation);
          }};
}

void Staging::trim() {
  const std::lock_guard lock(mutex_);
  small_.allocations.clear();
  large_.allocations.clear();
}

}  // namespace hipsort
