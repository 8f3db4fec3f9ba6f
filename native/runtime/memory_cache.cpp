#include "runtime/memory_cache.h"

#include <algorithm>
#include <bit>

#include "common/error.h"
#include "common/portable.h"

namespace hipsort {
namespace {

// 32 sizes for each doubling waste at most 3%.
size_t sizeClassOf(size_t bytes) {
  const size_t step = std::max(backend::kAlignment, std::bit_floor(bytes) / 32);
  return roundUp(std::max<size_t>(bytes, 1), step);
}

}  // namespace

MemoryCache::MemoryCache(backend::Driver& driver, backend::Memory memory, size_t limitBytes)
    : driver_(driver), memory_(memory) {
  use_.limitBytes = limitBytes;
}

std::shared_ptr<Allocation> MemoryCache::acquire(size_t bytes, const Stream* stream) {
  const size_t rounded = sizeClassOf(bytes);
  Lock lock(mutex_);
  std::unique_ptr<Allocation> allocation = reuse(rounded, stream);
  if (!allocation) allocation = allocate(rounded, lock);
  if (!allocation) failOutOfMemory(bytes);
  use_.liveBytes += allocation->bytes;
  use_.peakBytes = std::max(use_.peakBytes, use_.liveBytes);
  lock.unlock();
  return {allocation.release(), [this](Allocation* released) { recycle(released); }};
}

std::unique_ptr<Allocation> MemoryCache::reuse(size_t bytes, const Stream* stream) {
  // Asking whether an allocation is free may poll the device. The oldest of a size come first.
  constexpr int kMostTries = 16;
  const auto end = cached_.upper_bound(bytes + bytes / 8);
  auto entry = cached_.lower_bound(bytes);
  for (int tries = 0; entry != end && tries < kMostTries; ++entry, ++tries) {
    if (entry->second->freeFor(stream)) return take(entry);
  }
  return nullptr;
}

std::unique_ptr<Allocation> MemoryCache::allocate(size_t bytes, Lock& lock) {
  const auto fits = [&] { return use_.liveBytes + bytes <= use_.limitBytes; };
  evictIdleSurplus();
  // Evicting lets go of the lock, so look again after it.
  while (fits() && use_.liveBytes + use_.cachedBytes + bytes > use_.limitBytes) {
    evictDownTo(use_.limitBytes - use_.liveBytes - bytes, lock);
  }
  if (!fits()) return nullptr;
  auto allocation = std::make_unique<Allocation>();
  void* data = driver_.allocate(memory_, bytes);
  if (data == nullptr) {
    evictDownTo(0, lock);
    if (fits()) data = driver_.allocate(memory_, bytes);
  }
  if (data == nullptr) return nullptr;
  allocation->data = static_cast<std::byte*>(data);
  allocation->bytes = bytes;
  return allocation;
}

std::unique_ptr<Allocation> MemoryCache::take(Cached::iterator entry) {
  use_.cachedBytes -= entry->first;
  return std::move(cached_.extract(entry).mapped());
}

void MemoryCache::evictDownTo(size_t cachedBytes, Lock& lock) {
  while (use_.cachedBytes > cachedBytes) {
    const std::unique_ptr<Allocation> allocation = take(std::prev(cached_.end()));
    lock.unlock();
    allocation->waitUntilIdle();
    driver_.release(memory_, allocation->data);
    lock.lock();
  }
}

// Sizes that keep growing, as a context does, would otherwise leave an allocation of each behind.
void MemoryCache::evictIdleSurplus() {
  constexpr size_t kAlwaysAllowed = size_t{64} << 20;
  const size_t allowed = kAlwaysAllowed + 2 * use_.peakBytes;
  for (auto entry = cached_.begin(); entry != cached_.end() && use_.cachedBytes > allowed;) {
    const auto current = entry++;
    if (current->second->idle()) driver_.release(memory_, take(current)->data);
  }
}

void MemoryCache::recycle(Allocation* allocation) {
  std::unique_ptr<Allocation> owned(allocation);
  if (owned->shared) return;  // Its memory stays allocated, and counts as live.
  owned->errors.clear();
  const size_t bytes = owned->bytes;
  const std::lock_guard lock(mutex_);
  use_.liveBytes -= bytes;
  use_.cachedBytes += bytes;
  cached_.emplace(bytes, std::move(owned));
}

void MemoryCache::trim() {
  Lock lock(mutex_);
  evictDownTo(0, lock);
}

void MemoryCache::setLimit(size_t bytes) {
  Lock lock(mutex_);
  if (bytes < use_.liveBytes) {
    fail(ErrorCode::OutOfRange, "the memory limit must be at least the ", use_.liveBytes,
         " bytes that are live, but got ", bytes, "; dispose of arrays first");
  }
  use_.limitBytes = bytes;
  evictDownTo(bytes - use_.liveBytes, lock);
}

MemoryUse MemoryCache::use() {
  const std::lock_guard lock(mutex_);
  return use_;
}

void MemoryCache::failOutOfMemory(size_t bytes) const {
  const bool pinned = memory_ == backend::Memory::Pinned;
  size_t free = use_.limitBytes - use_.liveBytes;
  if (!pinned) free = std::min(free, driver_.freeBytes() + use_.cachedBytes);
  fail(ErrorCode::OutOfMemory, "out of ", pinned ? "pinned host" : "device", " memory: wanted ",
       bytes, " bytes, with ", use_.liveBytes, " live and ", free, " free under a limit of ",
       use_.limitBytes, "; dispose of arrays, or work in smaller pieces");
}

}  // namespace hipsort
