// Deals a long row into buckets of neighbouring values, which are small enough for the cache.
//
// A grid of equal cells covers the range of a sample. Neighbouring cells make up a bucket, as many
// as it takes to fill it.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>
#include <optional>
#include <span>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {

class Buckets {
 public:
  // No bucket holds more than 1 / kLargestShare of the row.
  static constexpr size_t kLargestShare = 4;

  static constexpr size_t scratchBytes(size_t count) {
    return scratchFor<Histogram>(partsFor(count, kMaxThreadsPerRow)) + scratchFor<uint16_t>(kCells);
  }

  // Nothing if the sample, which is sorted, crowds into one cell.
  static std::optional<Cells> gridFor(std::span<const int64_t> sample) {
    // Leaving out the very ends keeps rare outliers from stretching the cells.
    const size_t outliers = sample.size() / 256;
    const Bounds<int64_t> bounds = {sample[outliers], sample[sample.size() - 1 - outliers]};
    const int rangeBits = std::bit_width(distance(bounds.low, bounds.high));
    const Cells grid = {bounds, std::max(rangeBits - kGridBits, 0)};

    const auto cellOf = [&](int64_t ordinal) {
      return distance(bounds.low, std::clamp(ordinal, bounds.low, bounds.high)) >> grid.cellBits;
    };
    const size_t crowd = sample.size() / (kLargestShare + 1);
    for (size_t i = crowd; i < sample.size(); ++i) {
      if (cellOf(sample[i - crowd]) == cellOf(sample[i])) return std::nullopt;
    }
    return grid;
  }

  Buckets(Keys<uint64_t> keys, Cells grid, Workspace workspace)
      : keys_(keys),
        grid_(grid),
        histograms_(workspace.take<Histogram>(partsFor(keys.count, workspace.threads)),
                    partsFor(keys.count, workspace.threads)),
        bucketOfCell_(workspace.take<uint16_t>(kCells)) {}

  // Returns the buckets, longest first, each in the order of the row. Returns none if one would be
  // too long, or if another thread changed the keys between counting and dealing.
  std::span<const Chunk> deal(int64_t* ordinals, int32_t* positions) {
    countCells();
    const std::span<Chunk> buckets = joinCells();
    std::ranges::sort(buckets, std::greater{}, &Chunk::count);
    if (buckets.front().count > keys_.count / kLargestShare) return {};

    std::atomic<bool> asCounted = true;
    forEachChunk(keys_.count, histograms_.size(), [&](Chunk part) {
      Histogram& histogram = histograms_[part.number];
      dealPart(part, histogram.next.data(), ordinals, positions);
      if (!std::equal(histogram.ends.begin(), histogram.ends.begin() + buckets.size(),
                      histogram.next.begin()))
        asCounted = false;
    });
    return buckets.first(asCounted ? buckets.size() : 0);
  }

 private:
  static constexpr int kGridBits = 14;
  static constexpr size_t kCells = size_t{1} << kGridBits;
  static constexpr size_t kMaxBuckets = 256;

  // One thread's part of the row: its keys in each cell, and its places in each bucket.
  struct Histogram {
    std::array<uint32_t, kCells> cells;
    std::array<uint32_t, kMaxBuckets> next;
    std::array<uint32_t, kMaxBuckets> ends;
  };

  static constexpr size_t partsFor(size_t count, size_t threads) {
    return threadsFor(count, 8 * kCells, threads);
  }

  // Hundreds of places are written in turn, which is more streams than the hardware prefetcher
  // tracks.
  template <class T>
  static void storeAndFetchNext(T* place, T value) {
    *place = value;
    __builtin_prefetch(place + kWidestVectorBytes / sizeof(T), 1);
  }

  // Calls visit(position, ordinal, cell).
  template <class Visit>
  void forEachKey(Chunk part, const Visit& visit) const {
    constexpr size_t kBlock = 256;
    std::array<int64_t, kBlock> ordinals;
    std::array<int64_t, kBlock> cells;
    for (size_t first = part.first; first < part.end(); first += kBlock) {
      const size_t count = std::min(kBlock, part.end() - first);
      isa().locate(keys_.slice(first, count), grid_, ordinals.data(), cells.data());
#pragma GCC unroll 4
      for (size_t i = 0; i < count; ++i) visit(first + i, ordinals[i], cells[i]);
    }
  }

  void countCells() {
    forEachChunk(keys_.count, histograms_.size(), [&](Chunk part) {
      auto& counts = histograms_[part.number].cells;
      counts.fill(0);
      forEachKey(part, [&](size_t, int64_t, int64_t cell) { ++counts[cell]; });
    });
  }

  std::span<Chunk> joinCells() {
    const size_t full = keys_.count / kMaxBuckets + 1;
    Chunk bucket = {};
    for (size_t firstCell = 0, cell = 0; cell < kCells; ++cell) {
      bucketOfCell_[cell] = static_cast<uint16_t>(bucket.number);
      for (const Histogram& histogram : histograms_) bucket.count += histogram.cells[cell];
      if (bucket.count < full && cell + 1 < kCells) continue;

      auto place = static_cast<uint32_t>(bucket.first);
      for (Histogram& histogram : histograms_) {
        histogram.next[bucket.number] = place;
        place +=
            std::reduce(histogram.cells.begin() + firstCell, histogram.cells.begin() + cell + 1);
        histogram.ends[bucket.number] = place;
      }
      buckets_[bucket.number] = bucket;
      bucket = {bucket.number + 1, bucket.end(), 0};
      firstCell = cell + 1;
    }
    return {buckets_.data(), bucket.number};
  }

  void dealPart(Chunk part, uint32_t* next, int64_t* ordinals, int32_t* positions) const {
    const size_t lastPlace = keys_.count - 1;
    forEachKey(part, [=, bucketOf = bucketOfCell_](size_t position, int64_t ordinal, int64_t cell) {
      const size_t place = std::min<size_t>(next[bucketOf[cell]]++, lastPlace);
      storeAndFetchNext(ordinals + place, ordinal);
      storeAndFetchNext(positions + place, static_cast<int32_t>(position));
    });
  }

  Keys<uint64_t> keys_;
  Cells grid_;
  std::span<Histogram> histograms_;
  uint16_t* bucketOfCell_;
  std::array<Chunk, kMaxBuckets> buckets_ = {};
};

}  // namespace hipsort::cpu
