// How the sample sort draws its samples.
#pragma once

#include <atomic>
#include <random>

#include "gpu/block/item.h"

namespace hipsort::gpu {

// The result doesn't depend on the seed. A fresh one keeps any fixed input from always being slow.
inline uint32_t nextSeed() {
  static std::atomic<uint32_t> seed = std::random_device{}();
  return seed += 0x9E3779B9U;
}

HIPSORT_DEVICE uint32_t scramble(uint32_t value) {
  value = (value ^ value >> 16) * 0x9E3779B1U;
  value = (value ^ value >> 15) * 0x85EBCA77U;
  return value ^ value >> 16;
}

// Draws one place at random from each of `count` equal stretches of a segment.
class SamplePlaces {
 public:
  HIPSORT_DEVICE SamplePlaces(uint32_t size, uint32_t count, uint32_t seed)
      : step_(uint64_t{size / count} << 16 | ((size % count) << 16) / count), seed_(seed) {}

  HIPSORT_DEVICE uint32_t of(uint32_t sample) const {
    const uint32_t length = startOf(sample + 1) - startOf(sample);
    return startOf(sample) +
           static_cast<uint32_t>(uint64_t{scramble(sample + seed_)} * length >> 32);
  }

 private:
  HIPSORT_DEVICE uint32_t startOf(uint32_t sample) const {
    return static_cast<uint32_t>(sample * step_ >> 16);
  }

  uint64_t step_;  // With 16 bits of fraction.
  uint32_t seed_;
};

// Copies of one item, drawn at random, from each stretch of a row's grouped tiles. They lie close
// together, so the next level reads them far sooner than it could from the tiles.
template <class Key>
struct TileSamples {
  Item<Key>* items;  // Null in the last level.
  uint32_t perRow;
  uint32_t strideLog2;
  uint32_t seed;

  HIPSORT_DEVICE Item<Key>* ofRow(uint32_t row) const { return items + size_t{row} * perRow; }
  // Its high bits choose the position. The others are free for further draws.
  HIPSORT_DEVICE uint32_t drawOf(uint32_t number) const { return scramble(number + seed); }
  HIPSORT_DEVICE uint32_t positionOf(uint32_t number) const {
    return number << strideLog2 | drawOf(number) >> (32 - strideLog2);
  }
};

}  // namespace hipsort::gpu
