// Writes what follows the entries of a result with a count.
#pragma once

#include "gpu/block/item.h"
#include "ops/runs.h"

namespace hipsort::gpu {

// The grid's first `blocks` share the work, and all their threads call each member.
class ListPadder {
 public:
  explicit HIPSORT_DEVICE ListPadder(uint32_t blocks = gridDim.x)
      : thread_(blockIdx.x * blockDim.x + threadIdx.x), threads_(blocks * blockDim.x) {}

  HIPSORT_DEVICE bool isFirstThread() const { return thread_ == 0; }

  template <class T>
  HIPSORT_DEVICE void fill(T* array, size_t first, size_t end, T value) const {
    constexpr uint32_t kPerVector = kVectorBytes / sizeof(T);
    if (first >= end) return;
    // Vectors fill all but the two ends.
    if (thread_ < lesser<size_t>(end - first, kPerVector)) {
      array[first + thread_] = array[end - 1 - thread_] = value;
    }
    using Bits = std::make_unsigned_t<T>;
    const uint64_t repeated = ~uint64_t{0} / static_cast<Bits>(~Bits{0}) * static_cast<Bits>(value);
    const auto low = static_cast<uint32_t>(repeated);
    const auto high = static_cast<uint32_t>(repeated >> 32);
    // Each subgroup's stores start on a multiple of their size.
    const size_t skew = reinterpret_cast<uintptr_t>(array + first) %
                        (size_t{kVectorBytes} * vendor::kSubgroupLanes) / sizeof(T);
    auto* const vectors = reinterpret_cast<uint4*>(array + first - skew);
#pragma unroll 1
    for (size_t i = thread_; i < (end - first + skew) / kPerVector; i += threads_) {
      if (i > skew / kPerVector) vectors[i] = uint4{low, high, low, high};
    }
  }

  // Pads the positions, and reports their number.
  HIPSORT_DEVICE void endPositions(const NonZero& op, uint32_t total) const {
    if (op.indices != nullptr) fill(op.indices, total, op.slots, op.fillValue());
#pragma unroll 1
    for (uint32_t word = thread_; word < op.entryWords(); word += threads_) {
      op.storeEntries(word, total);
    }
    if (isFirstThread()) op.report(total);
  }

  template <class Picked>
  HIPSORT_DEVICE void endRuns(const RunLists& lists, uint32_t total, size_t size) const {
    fill(lists.counts, total, size, 0);
    fill(static_cast<Picked*>(lists.picked), total, size, static_cast<Picked>(lists.filler));
  }

 private:
  uint32_t thread_;
  uint32_t threads_;
};

}  // namespace hipsort::gpu
