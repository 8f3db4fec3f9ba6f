#include "runtime/staging.h"

namespace hipsort {

std::shared_ptr<Block> Staging::borrow(size_t totalBytes) {
  Ring& ring = totalBytes <= 8 * small_.blockBytes ? small_ : large_;
  std::shared_ptr<Block> block;
  {
    const std::lock_guard lock(mutex_);
    const bool full = ring.blocks.size() >= ring.mostBlocks;
    if (full || (!ring.blocks.empty() && ring.blocks.front()->idle())) {
      block = std::move(ring.blocks.front());
      ring.blocks.pop_front();
    }
  }
  if (!block) block = pinned_.acquire(ring.blockBytes, nullptr);
  return {block.get(), [this, &ring, block](Block* /*lent*/) {
            const std::lock_guard lock(mutex_);
            ring.blocks.push_back(block);
          }};
}

void Staging::trim() {
  const std::lock_guard lock(mutex_);
  small_.blocks.clear();
  large_.blocks.clear();
}

}  // namespace hipsort
