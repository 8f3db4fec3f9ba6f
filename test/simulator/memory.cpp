#include "simulator/memory.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <new>

#include "simulator/controls/state.h"
#include "simulator/errors.h"
#include "simulator/graphs.h"
#include "simulator/settings.h"

namespace simulator {
namespace {

constexpr size_t kPageBytes = 4096;
constexpr size_t kMostPoisoned = 64 << 20;  // Tests of memory limits never touch the rest.

std::mutex& mutex = *new std::mutex;
auto& allocations = *new std::map<const void*, Allocation>;
std::atomic<size_t> usedBytes[3];

std::atomic<size_t>& usedBy(Kind kind) { return usedBytes[static_cast<size_t>(kind)]; }

size_t wholePages(size_t bytes) { return (bytes / kPageBytes + 1) * kPageBytes; }

void mapPages(const Allocation& allocation, int file) {
  const int flags = MAP_FIXED | (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
  if (mmap(allocation.data, wholePages(allocation.bytes), PROT_READ | PROT_WRITE, flags, file, 0) ==
      MAP_FAILED) {
    violation("can't map shared memory");
  }
}

hipError_t allocateOrFail(void** data, size_t bytes, Kind kind) {
  refuseUnderCapture("an allocation");
  if (const hipError_t error = admitAllocation()) return error;
  if (bytes > kMemoryBytes || usedBy(kind) > kMemoryBytes - bytes) {
    return remember(hipErrorOutOfMemory);
  }
  *data = allocate(bytes, kind).data;
  poison(*data, std::min(bytes, kMostPoisoned));
  return hipSuccess;
}

}  // namespace

std::optional<Allocation> allocationAround(const void* address) {
  const std::lock_guard lock(mutex);
  const auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return {};
  const Allocation& found = std::prev(next)->second;
  return address < found.data + found.bytes ? std::optional(found) : std::nullopt;
}

Allocation allocate(size_t bytes, Kind kind, int file) {
  auto* data =
      static_cast<std::byte*>(operator new(wholePages(bytes), std::align_val_t{kPageBytes}));
  const Allocation allocation{data, bytes, kind, file};
  if (file >= 0) mapPages(allocation, file);
  __asan_poison_memory_region(data + bytes, wholePages(bytes) - bytes);
  usedBy(kind) += bytes;
  ++controls().allocations;
  const std::lock_guard lock(mutex);
  return allocations[data] = allocation;
}

void release(void* data, Kind kind) {
  refuseUnderCapture("freeing memory");
  drainDevice();
  const std::lock_guard lock(mutex);
  const auto entry = allocations.extract(data);
  if (!entry || entry.mapped().kind != kind) violation("freeing memory of another kind, or twice");
  if (entry.mapped().file >= 0) {
    mapPages(entry.mapped(), -1);
    close(entry.mapped().file);
  }
  usedBy(kind) -= entry.mapped().bytes;
  --controls().allocations;
  operator delete(data, std::align_val_t{kPageBytes});
}

int share(const Allocation& allocation) {
  int file = -1;
  runAlone([&] {
    const std::lock_guard lock(mutex);
    int& kept = allocations.at(allocation.data).file;
    if (kept < 0) {
      kept = memfd_create("device memory", MFD_CLOEXEC);
      if (write(kept, allocation.data, allocation.bytes) < 0 ||
          ftruncate(kept, static_cast<off_t>(wholePages(allocation.bytes))) < 0) {
        violation("can't make shared memory");
      }
      mapPages(allocation, kept);
    }
    file = kept;
  });
  return file;
}

}  // namespace simulator

using namespace simulator;

hipError_t hipMalloc(void** data, size_t bytes) {
  return allocateOrFail(data, bytes, Kind::Device);
}

hipError_t hipHostMalloc(void** data, size_t bytes, unsigned /*flags*/) {
  return allocateOrFail(data, bytes, Kind::Pinned);
}

hipError_t hipFree(void* data) {
  release(data, Kind::Device);
  return deviceStatus();
}

hipError_t hipHostFree(void* data) {
  release(data, Kind::Pinned);
  return deviceStatus();
}

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  if (const hipError_t error = admitCall()) return error;
  *free = kMemoryBytes - usedBy(Kind::Device);
  *total = kMemoryBytes;
  return hipSuccess;
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind /*kind*/,
                          hipStream_t stream) {
  return enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

hipError_t hipMemsetAsync(void* data, int value, size_t bytes, hipStream_t stream) {
  if (isCapturing(stream) && replaysMemsetsWrongly()) value = ~value;
  return enqueue(stream, [=] { std::memset(data, value, bytes); });
}
