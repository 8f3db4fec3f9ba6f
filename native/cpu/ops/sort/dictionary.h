// A small hash table that numbers the distinct ordinals of some keys, in the order of their
// arrival.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {

inline constexpr size_t kNoSlot = ~size_t{0};

template <class T>
class Dictionary {
 public:
  static constexpr size_t kMostValues = 4096;

  Dictionary() = default;
  // `mostValues` is a power of two. Each takes 40 bytes of scratch.
  Dictionary(size_t mostValues, Workspace& workspace)
      : mostValues_(mostValues),
        shift_(64 - std::countr_zero(kSpread * mostValues)),
        values_(workspace.take<T>(entries())),
        numbers_(workspace.take<uint16_t>(entries())) {}

  size_t size() const { return size_; }

  // Writes each key's number. Stops early, with false, if the values don't fit.
  template <class Key>
  bool number(Keys<Key> keys, uint16_t* numbers) {
    constexpr size_t kBatch = 256;
    // Free entries hold the first value, which is never looked for there. So one test finds a
    // match.
    const T one = ordinalOf(keys.data[0], keys.order);
    std::fill_n(values_, entries(), one);
    earliest_.fill(one);
    std::fill_n(numbers_, entries(), kFree);
    insert(one);
    for (size_t at = 0; at < keys.count && !full_; at += kBatch) {
      forEachEncoded(keys.slice(at, std::min(kBatch, keys.count - at)),
                     [&](size_t first, std::span<const T> block) {
                       if (size_ > kMostCompared || !compareEach(block, numbers + at + first))
                         lookUpEach(block, numbers + at + first);
                     });
    }
    return !full_;
  }

  // The value's number, or else kNoSlot.
  size_t numberOf(T value) const {
    const size_t entry = find(value);
    return entry < entries() && numbers_[entry] != kFree ? numbers_[entry] : kNoSlot;
  }

  void copyValues(T* to) const {
    for (size_t entry = 0; entry < entries(); ++entry) {
      if (numbers_[entry] != kFree) to[numbers_[entry]] = values_[entry];
    }
  }

 private:
  static constexpr size_t kSpread = 4;
  // A search ends after this many collisions, so that no input can make it slow.
  static constexpr size_t kMostProbes = 24;
  static constexpr uint16_t kFree = 0xFFFF;
  // Up to this many values, comparing a vector of keys with each is quicker than hashing.
  static constexpr size_t kMostCompared = 8;

  // False if a key has a new value.
  bool compareEach(std::span<const T> given, uint16_t* numbers) const {
    return vectorized([&] {
      const auto known = earliest_;
      const std::span<const T> block = given;
      uint16_t* const to = numbers;
      T seen = 0;
      for (size_t i = 0; i < block.size(); ++i) {
        T number = kMostCompared;
#pragma GCC unroll 8
        for (T j = kMostCompared - 1; j >= 0; --j) number = block[i] == known[j] ? j : number;
        to[i] = static_cast<uint16_t>(number);
        seen |= number;
      }
      return seen < T{kMostCompared};
    });
  }

  void lookUpEach(std::span<const T> block, uint16_t* numbers) {
    const Dictionary table = *this;  // No store can change a copy.
#pragma GCC unroll 4
    for (const T value : block) {
      const size_t home = table.homeOf(value);
      *numbers++ = table.values_[home] == value ? table.numbers_[home] : insert(value);
    }
  }

  size_t entries() const { return kSpread * mostValues_ + kMostProbes; }

  size_t homeOf(T value) const {
    const auto bits = static_cast<uint64_t>(value);
    return (sizeof(T) == 8 ? bits ^ bits >> 32 : bits) * 0x9E3779B97F4A7C15U >> shift_;
  }

  // The entry that holds the value, else one that is free, else entries().
  size_t find(T value) const {
    const size_t home = homeOf(value);
    for (size_t entry = home; entry < home + kMostProbes; ++entry) {
      if (values_[entry] == value || numbers_[entry] == kFree) return entry;
    }
    return entries();
  }

  [[gnu::cold, gnu::noinline]] uint16_t insert(T value) {
    const size_t entry = find(value);
    if (entry < entries() && numbers_[entry] != kFree) return numbers_[entry];
    full_ |= entry == entries() || size_ == mostValues_;
    if (full_) return 0;
    values_[entry] = value;
    if (size_ < kMostCompared) earliest_[size_] = value;
    return numbers_[entry] = static_cast<uint16_t>(size_++);
  }

  size_t mostValues_;
  int shift_;
  T* values_;
  uint16_t* numbers_;
  std::array<T, kMostCompared> earliest_{};
  size_t size_ = 0;
  bool full_ = false;
};

}  // namespace hipsort::cpu
