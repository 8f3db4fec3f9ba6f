// How the sample sort stores items between its steps. Each tile of a segment is grouped by bucket
// on its own, and stays where it was. So a bucket lies in fragments, one in each tile, and its
// reader gathers them. That needs no pass to count the items first.
#pragma once

#include "gpu/block/block_scan.h"
#include "gpu/ops/sort/samples.h"
#include "gpu/vendor/instructions.h"

namespace hipsort::gpu {

// How much of each index is stored.
enum class IndexBits : uint8_t {
  None,  // No result needs the index, so the item's position stands in for it.
  Near,  // Index minus position, in 16 bits. It fits until the item leaves its input tile.
  All,
};

// Items as an array of encoded keys and one of indices.
template <class Key>
struct ItemPlanes {
  Key* keys;
  std::byte* indices;
  IndexBits indexBits;

  HIPSORT_PORTABLE size_t indexBytes() const {
    return sizeof(uint16_t) * static_cast<size_t>(indexBits);
  }

  HIPSORT_DEVICE ItemPlanes from(size_t first) const {
    return {vendor::keptInRegisters(keys + first),
            vendor::keptInRegisters(indices + first * indexBytes()), indexBits};
  }

  // The planes must start where the row does.
  template <unsigned kCount>
  HIPSORT_DEVICE void read(Item<Key> (&items)[kCount], const uint32_t (&positions)[kCount]) const {
    const auto readWith = [&](const auto& indexAt) {
#pragma unroll
      for (unsigned i = 0; i < kCount; ++i) {
        items[i] = Item<Key>::of(keys[positions[i]], indexAt(positions[i]));
      }
    };
    if (indexBits == IndexBits::All) {
      readWith([&](uint32_t at) { return reinterpret_cast<const uint32_t*>(indices)[at]; });
    } else if (indexBits == IndexBits::Near) {
      readWith([&](uint32_t at) { return at + reinterpret_cast<const int16_t*>(indices)[at]; });
    } else {
      readWith([](uint32_t at) { return at; });
    }
  }

  // Calls use(store), where store(at, position, item) puts an item at `at`, which is `position` in
  // its row.
  template <class Use>
  HIPSORT_DEVICE void withStore(const Use& use) const {
    const auto useWith = [&](const auto& storeIndex) {
      use([&](uint32_t at, uint32_t position, Item<Key> item) {
        keys[at] = static_cast<Key>(item.key());
        storeIndex(at, position, item.index());
      });
    };
    if (indexBits == IndexBits::All) {
      useWith([&](uint32_t at, uint32_t /*position*/, uint32_t index) {
        reinterpret_cast<uint32_t*>(indices)[at] = index;
      });
    } else {
      useWith([&](uint32_t at, uint32_t position, uint32_t index) {
        if (indexBits == IndexBits::None) return;
        reinterpret_cast<uint16_t*>(indices)[at] = static_cast<uint16_t>(index - position);
      });
    }
  }
};

// One bucket, or a few neighbours. Positions count within the row.
struct alignas(16) Bucket {
  uint32_t row;
  uint32_t segmentFirst;
  uint32_t firstOffset;  // Where its entries start in GroupedTiles::offsets.
  uint16_t tiles;        // Zero in a list's unused entries.
  uint16_t parts;        // How many neighbouring buckets it covers.
};

// Where a bucket's items lie in one tile.
struct Fragment {
  uint32_t position;
  uint32_t offset;  // In the tile, and so the number of its items in lesser buckets.
  uint32_t size;

  // Summed over the fragments, these give the bucket's first rank in its segment, and its size.
  HIPSORT_DEVICE uint64_t sums() const { return uint64_t{offset} << 32 | size; }
};

// What a level leaves for the readers of its buckets.
template <class Key>
struct GroupedTiles {
  ItemPlanes<Key> planes;
  // Where each fragment starts in its tile: [segment][bucket, and one more][tile].
  uint16_t* offsets;
  uint32_t tileItems;
  uint32_t width;
  TileSamples<Key> samples;

  HIPSORT_DEVICE ItemPlanes<Key> rowOf(uint32_t row) const {
    return planes.from(size_t{row} * width);
  }

  // Past the bucket's last tile, the fragment is empty.
  HIPSORT_DEVICE Fragment fragmentOf(Bucket bucket, uint32_t tile) const {
    if (tile >= bucket.tiles) return {};
    const uint32_t offset = offsets[bucket.firstOffset + tile];
    const uint32_t end = offsets[bucket.firstOffset + uint32_t{bucket.parts} * bucket.tiles + tile];
    return {bucket.segmentFirst + tile * tileItems + offset, offset, end - offset};
  }
};

// A slot is a place for one item in a block's registers, and each subgroup has a stretch of
// consecutive slots. A partly filled stretch is padded with Item::last(). An empty one is left
// unwritten.
template <unsigned kPer>
struct Stretch {
  static constexpr uint32_t kSlots = kPer * kSubgroupLanes;

  static HIPSORT_DEVICE uint32_t first() { return threadIdx.x / kSubgroupLanes * kSlots; }
  static HIPSORT_DEVICE uint32_t slot(unsigned i) {
    return first() + threadIdx.x % kSubgroupLanes + i * kSubgroupLanes;
  }
  static HIPSORT_DEVICE bool isFull(uint32_t count) { return first() + kSlots <= count; }
};

// Maps a block's slots to the positions of the fragments that fill them, in shared memory. A bit
// marks the slot at which each fragment starts. The whole block passes a barrier between any two of
// the constructor, add() and read().
template <unsigned kPer>
class FragmentMap {
 public:
  static constexpr size_t kBytesPerThread = (kPer + 1) * sizeof(uint32_t);

  explicit HIPSORT_DEVICE FragmentMap(std::byte* shared)
      : starts_(reinterpret_cast<uint32_t*>(shared)), shifts_(starts_ + blockDim.x) {
    starts_[threadIdx.x] = 0;
  }

  // Maps the slots from `first` to before `end` to consecutive positions, starting at `source`.
  HIPSORT_DEVICE void add(uint32_t first, uint32_t end, uint32_t source) const {
    if (first >= end) return;
    atomicOr(&starts_[first / kSubgroupLanes], 1U << first % kSubgroupLanes);
    // read() looks for a fragment's start only within the slot's own word of bits. So the shift is
    // stored again at the start of each further word.
    for (uint32_t slot = first; slot < end; slot = (slot | (kSubgroupLanes - 1)) + 1) {
      shifts_[slot] = source - first;
    }
  }

  // Reads the first `count` slots, as Stretch says.
  template <class T, class Planes>
  HIPSORT_DEVICE void read(T (&items)[kPer], const Planes& planes, uint32_t count) const {
    if (Stretch<kPer>::first() >= count) return;
    const uint32_t* const starts = starts_ + threadIdx.x / kSubgroupLanes * kPer;
    const uint32_t* const shifts = shifts_ + Stretch<kPer>::first();
    const uint32_t upToOwn = ~0U >> (kSubgroupLanes - 1 - threadIdx.x % kSubgroupLanes);
    uint32_t sources[kPer];
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      const unsigned start = bitWidth((starts[i] & upToOwn) | 1U) - 1;
      sources[i] = Stretch<kPer>::slot(i) + shifts[i * kSubgroupLanes + start];
    }
    if (Stretch<kPer>::isFull(count)) return planes.read(items, sources);
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i)
      sources[i] = Stretch<kPer>::slot(i) < count ? sources[i] : 0;
    planes.read(items, sources);
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      items[i] = pick(Stretch<kPer>::slot(i) < count, items[i], T::last());
    }
  }

 private:
  uint32_t* starts_;
  uint32_t* shifts_;  // From a slot to its position.
};

}  // namespace hipsort::gpu
