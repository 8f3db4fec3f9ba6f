// Binary searches without branches, a batch at a time, so that their cache misses overlap.
#include "ops/searchsorted.h"

#include <array>

#include "cpu/ops/row_kernel.h"

namespace hipsort::cpu {

template <class Key>
struct SearchSortedKernel {
  using T = Ordinal<Key>;
  static constexpr size_t kBatch = 64;

  const SearchSorted& op;
  KeyOrder<Key> order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Equal);
  // Where many searches share a row, that pays for encoding it once.
  bool encodesRow = op.valuesPerRow >= op.input.width / 16;

  size_t usefulThreads(size_t rows) const { return 4 * sortingThreads(rows, op.valuesPerRow); }
  size_t scratchBytes(size_t /*threads*/) const {
    return encodesRow ? scratchFor<T>(op.input.width) : 0;
  }

  void run(size_t row, Workspace workspace) const {
    const Keys<Key> sorted = keysOf(op.input, row, order).slice(0, op.lengthOf(row));
    if (!encodesRow) {
      return search(row, sorted.count, workspace.threads,
                    [&](size_t i) { return ordinalOf(sorted.data[i], order); });
    }
    T* ordinals = workspace.take<T>(sorted.count);
    streamChunks<T>(sorted.count, workspace.threads, [&](Chunk chunk) {
      keyLoops<Key>().encode(sorted.slice(chunk.first, chunk.count), ordinals + chunk.first);
    });
    search(row, sorted.count, workspace.threads, [ordinals](size_t i) { return ordinals[i]; });
  }

  template <class OrdinalAt>
  void search(size_t row, size_t length, size_t threads, const OrdinalAt& ordinalAt) const {
    forEachChunk(op.valuesPerRow, threads, [&](Chunk chunk) {
      for (size_t done = 0; done < chunk.count; done += kBatch) {
        const size_t first = row * op.valuesPerRow + chunk.first + done;
        searchBatch({static_cast<const Key*>(op.values) + first,
                     std::min(kBatch, chunk.count - done), order},
                    length, ordinalAt, op.positions + first);
      }
    });
  }

  template <class OrdinalAt>
  void searchBatch(Keys<Key> values, size_t length, const OrdinalAt ordinalAt,
                   int32_t* positions) const {
    constexpr T kLeast = Bounds<T>{}.low;
    std::array<T, kBatch> sought;
    std::array<uint32_t, kBatch> found{};
    keyLoops<Key>().encode(values, sought.data());
    // A search counts what is at most its limit. On the left side, that is one below the value.
    std::array<T, kBatch> limits;
    for (size_t i = 0; i < values.count; ++i) {
      limits[i] = op.right || sought[i] == kLeast ? sought[i] : sought[i] - 1;
    }
    for (auto places = static_cast<uint32_t>(length) + 1; places > 1;) {
      const uint32_t half = places / 2;
#pragma GCC unroll 4
      for (size_t i = 0; i < values.count; ++i) {
        found[i] += half & -static_cast<uint32_t>(ordinalAt(found[i] + half - 1) <= limits[i]);
      }
      places -= half;
    }
    for (size_t i = 0; i < values.count; ++i) {
      positions[i] = op.right || sought[i] != kLeast ? static_cast<int32_t>(found[i]) : 0;
    }
  }
};

Task prepare(const SearchSorted& op) { return rowTask<SearchSortedKernel>(op); }

}  // namespace hipsort::cpu
