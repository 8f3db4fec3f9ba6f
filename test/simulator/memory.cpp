// Device memory is the host's heap, in exact sizes, so that AddressSanitizer guards both ends.
#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <new>

#include "simulator/device.h"
#include "simulator/settings.h"
#include "simulator/streams.h"

namespace {

class Heap {
 public:
  hipError_t allocate(void** data, size_t bytes) {
    simulator::refuseUnderCapture("an allocation");
    const std::lock_guard lock(mutex_);
    if (bytes > free_) return simulator::remember(hipErrorOutOfMemory);
    *data = operator new(bytes, kAlignment);
    simulator::poison(*data, std::min(bytes, kMostPoisoned));
    sizes_[*data] = bytes;
    free_ -= bytes;
    return hipSuccess;
  }

  hipError_t release(void* data) {
    simulator::refuseUnderCapture("freeing memory");
    simulator::drainDevice();
    const std::lock_guard lock(mutex_);
    const auto entry = sizes_.extract(data);
    if (!entry) simulator::violation("freeing memory of another kind, or twice");
    free_ += entry.mapped();
    operator delete(data, kAlignment);
    return hipSuccess;
  }

  size_t freeBytes() {
    const std::lock_guard lock(mutex_);
    return free_;
  }

 private:
  static constexpr std::align_val_t kAlignment{256};
  static constexpr size_t kMostPoisoned = 64 << 20;  // Tests of memory limits never touch the rest.

  std::mutex mutex_;
  std::map<void*, size_t> sizes_;
  size_t free_ = simulator::kMemoryBytes;
};

Heap& deviceHeap = *new Heap;
Heap& pinnedHeap = *new Heap;

}  // namespace

hipError_t hipMalloc(void** data, size_t bytes) { return deviceHeap.allocate(data, bytes); }
hipError_t hipFree(void* data) { return deviceHeap.release(data); }

hipError_t hipHostMalloc(void** data, size_t bytes, unsigned /*flags*/) {
  return pinnedHeap.allocate(data, bytes);
}
hipError_t hipHostFree(void* data) { return pinnedHeap.release(data); }

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  *free = deviceHeap.freeBytes();
  *total = simulator::kMemoryBytes;
  return hipSuccess;
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind /*kind*/,
                          hipStream_t stream) {
  simulator::enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  return hipSuccess;
}

hipError_t hipMemsetAsync(void* data, int value, size_t bytes, hipStream_t stream) {
  simulator::enqueue(stream, [=] { std::memset(data, value, bytes); });
  return hipSuccess;
}
