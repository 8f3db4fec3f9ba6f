// A thread's least items, kept in order in registers by sorting networks.
#pragma once

#include "gpu/block/merge_sort.h"

namespace hipsort::gpu {

// A key of up to 16 bits above its position, so that one instruction takes the lesser of two.
struct PackedItem {
  uint32_t bits;

  static HIPSORT_DEVICE PackedItem of(uint32_t key, uint32_t index) { return {key << 16 | index}; }
  static HIPSORT_DEVICE PackedItem last() { return {~0U}; }
  HIPSORT_DEVICE uint32_t index() const { return bits & 0xFFFF; }
  HIPSORT_DEVICE bool operator<(PackedItem other) const { return bits < other.bits; }
};

// A NarrowItem as two words. Compilers compare those once for a swap, and whole items twice.
struct SplitItem {
  uint32_t key;
  uint32_t position;

  static HIPSORT_DEVICE SplitItem of(uint32_t key, uint32_t index) { return {key, index}; }
  static HIPSORT_DEVICE SplitItem last() { return {~0U, ~0U}; }
  HIPSORT_DEVICE uint32_t index() const { return position; }
  HIPSORT_DEVICE bool operator<(SplitItem other) const {
    return NarrowItem::of(key, position) < NarrowItem::of(other.key, other.position);
  }
};

template <class Key>
using RegisterItem = std::conditional_t<sizeof(Key) <= 2, PackedItem,
                                        std::conditional_t<sizeof(Key) == 4, SplitItem, WideItem>>;

HIPSORT_DEVICE SplitItem pick(bool condition, SplitItem a, SplitItem b) {
  return {condition ? a.key : b.key, condition ? a.position : b.position};
}
HIPSORT_DEVICE PackedItem pick(bool condition, PackedItem a, PackedItem b) {
  return {condition ? a.bits : b.bits};
}

HIPSORT_DEVICE PackedItem shuffleXor(PackedItem item, unsigned mask) {
  return {vendor::shuffleXor(item.bits, mask)};
}
HIPSORT_DEVICE SplitItem shuffleXor(SplitItem item, unsigned mask) {
  return {vendor::shuffleXor(item.key, mask), vendor::shuffleXor(item.position, mask)};
}
HIPSORT_DEVICE WideItem shuffleXor(WideItem item, unsigned mask) {
  return {vendor::shuffleXor(item.keyLow, mask), vendor::shuffleXor(item.keyHigh, mask),
          vendor::shuffleXor(item.position, mask)};
}

// Sorts items that rise and then fall, or a rotation of such. Their number is a power of two.
template <class T, unsigned kSize>
HIPSORT_DEVICE void sortBitonic(T (&items)[kSize]) {
#pragma unroll
  for (unsigned gap = kSize / 2; gap > 0; gap /= 2) {
#pragma unroll
    for (unsigned i = 0; i < kSize; ++i) {
      if ((i & gap) == 0) putInOrder(items[i], items[i | gap]);
    }
  }
}

// The least items so far, in order.
template <class T, unsigned kKept>
class RunningTopK {
 public:
  HIPSORT_DEVICE RunningTopK() {
#pragma unroll
    for (T& item : items_) item = T::last();
  }

  template <unsigned kBatch>
  HIPSORT_DEVICE void offer(const T (&batch)[kBatch]) {
    constexpr unsigned kRun = kKept < kBatch ? kKept : kBatch;
#pragma unroll
    for (unsigned first = 0; first < kBatch; first += kRun) {
      T run[kRun];
#pragma unroll
      for (unsigned i = 0; i < kRun; ++i) run[i] = batch[first + i];
      sortInThread(run);
      if (first == 0 && isEmpty_) {
#pragma unroll
        for (unsigned i = 0; i < kRun; ++i) items_[i] = run[i];
      } else {
        merge(run);
      }
    }
    isEmpty_ = false;
  }

  // Leaves each of `lanes` neighbours with the least of them all. The whole subgroup calls it.
  HIPSORT_DEVICE void unite(unsigned lanes) {
    for (unsigned mask = 1; mask < lanes; mask *= 2) {
      T others[kKept];
#pragma unroll
      for (unsigned i = 0; i < kKept; ++i) others[i] = shuffleXor(items_[i], mask);
      merge(others);
    }
  }

  HIPSORT_DEVICE T operator[](unsigned rank) const { return items_[rank]; }

 private:
  // A bitonic merge that keeps the lower half.
  template <unsigned kRun>
  HIPSORT_DEVICE void merge(const T (&run)[kRun]) {
#pragma unroll
    for (unsigned i = 0; i < kRun; ++i) {
      T& own = items_[kKept - 1 - i];
      own = pick(run[i] < own, run[i], own);
    }
    sortBitonic(items_);
  }

  T items_[kKept];
  bool isEmpty_ = true;
};

}  // namespace hipsort::gpu
