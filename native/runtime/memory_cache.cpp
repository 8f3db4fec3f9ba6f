#include "runtime/memory_cache.h"

#include <algorithm>
#include <bit>

#include "common/error.h"
#include "common/portable.h"
#include "common/serial_thread.h"

namespace hipsort {
namespace {

constexpr size_t kAlwaysCached = size_t{64} << 20;
// The system can neither swap pinned memory out nor give it to another process.
constexpr size_t kMostCachedPinned = size_t{256} << 20;

// 32 sizes for each doubling waste at most 3%.
size_t sizeClassOf(size_t bytes) {
  const size_t step = std::max(backend::kAlignment, std::bit_floor(bytes) / 32);
  return roundUp(std::max<size_t>(bytes, 1), step);
}

}  // namespace

MemoryCache::MemoryCache(backend::Driver& driver, backend::Memory memory, size_t limitBytes,
                         std::function<void()> trimAll)
    : driver_(driver), memory_(memory), trimAll_(std::move(trimAll)) {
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
  allocation->externalMemory.emplace(allocation->bytes);
  return {allocation.release(), [this](Allocation* released) { recycle(released); }};
}

std::unique_ptr<Allocation> MemoryCache::reuse(size_t bytes, const Stream* stream) {
  // Asking whether an allocation is free may poll the device. The oldest of a size come first.
  constexpr int kMostTries = 16;
  const auto end = cached_.upper_bound(bytes + bytes / 8);
  auto entry = cached_.lower_bound(bytes);
  for (int tries = 0; entry != end && tries < kMostTries; ++entry, ++tries) {
    if (entry->second.allocation->freeFor(stream)) return take(entry);
  }
  return nullptr;
}

std::unique_ptr<Allocation> MemoryCache::allocate(size_t bytes, Lock& lock) {
  const auto fits = [&] { return use_.liveBytes + bytes <= use_.limitBytes; };
  // Evicting lets go of the lock, so look again after it.
  while (fits() && use_.liveBytes + use_.cachedBytes + bytes > use_.limitBytes) {
    evictDownTo(use_.limitBytes - use_.liveBytes - bytes, lock);
  }
  if (!fits()) return nullptr;
  auto allocation = std::make_unique<Allocation>();
  void* data = driver_.allocate(memory_, bytes);
  if (data == nullptr) {
    lock.unlock();
    trimAll_();
    lock.lock();
    if (fits()) data = driver_.allocate(memory_, bytes);
  }
  if (data == nullptr) return nullptr;
  allocation->data = static_cast<std::byte*>(data);
  allocation->bytes = bytes;
  allocation->pinned = memory_ == backend::Memory::Pinned;
  return allocation;
}

std::unique_ptr<Allocation> MemoryCache::take(Cached::iterator entry) {
  use_.cachedBytes -= entry->first;
  return std::move(cached_.extract(entry).mapped().allocation);
}

void MemoryCache::evictDownTo(size_t cachedBytes, Lock& lock) {
  while (use_.cachedBytes > cachedBytes) {
    const auto allocation = cached_.empty() ? nullptr : take(std::prev(cached_.end()));
    lock.unlock();
    if (allocation) {
      allocation->waitUntilIdle();
      driver_.release(memory_, allocation->data);
    } else {
      awaitReleases();
    }
    lock.lock();
  }
}

// Sizes that keep growing, as a model's context does, would otherwise leave an allocation of each
// behind. The oldest go first, and enough of them that this is rare.
MemoryCache::Surplus MemoryCache::takeSurplus() {
  size_t allowed = kAlwaysCached + 2 * use_.peakBytes;
  if (memory_ == backend::Memory::Pinned) allowed = std::min(allowed, kMostCachedPinned);
  if (use_.cachedBytes - surplusBytes_ <= allowed) return {};
  std::map<uint64_t, Cached::iterator> byArrival;
  for (auto entry = cached_.begin(); entry != cached_.end(); ++entry) {
    byArrival.emplace(entry->second.arrival, entry);
  }
  Surplus surplus;
  for (const auto& [arrival, entry] : byArrival) {
    if (use_.cachedBytes - surplusBytes_ <= allowed - allowed / 8) break;
    surplusBytes_ += entry->first;
    surplus.push_back(std::move(cached_.extract(entry).mapped().allocation));
  }
  return surplus;
}

void MemoryCache::evictSurplus(const Surplus& surplus) noexcept {
  for (const auto& allocation : surplus) {
    try {
      allocation->waitUntilIdle();
      driver_.release(memory_, allocation->data);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The device has failed, and may still be using the memory. Its next call reports that.
    }
    const std::lock_guard lock(mutex_);
    surplusBytes_ -= allocation->bytes;
    use_.cachedBytes -= allocation->bytes;
  }
}

void MemoryCache::recycle(Allocation* allocation) {
  std::unique_ptr<Allocation> owned(allocation);
  if (owned->shared) return;  // Its memory stays allocated, and counts as live.
  owned->errors.clear();
  owned->validity.clear();
  owned->viewErrors.reset();
  owned->externalMemory.reset();
  const size_t bytes = owned->bytes;
  Lock lock(mutex_);
  use_.liveBytes -= bytes;
  use_.cachedBytes += bytes;
  cached_.emplace(bytes, Entry{std::move(owned), ++arrivals_});
  Surplus surplus = takeSurplus();
  lock.unlock();
  if (!surplus.empty()) releaseLater([this, all = std::move(surplus)] { evictSurplus(all); });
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
