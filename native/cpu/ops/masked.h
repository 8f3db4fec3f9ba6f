// How the CPU's loops read an array in which only some elements count.
#pragma once

#include <array>
#include <bit>
#include <span>

#include "cpu/simd/dispatch.h"
#include "ops/masked.h"

namespace hipsort::cpu {

// Calls visit(position) for each set bit from `first` to `end`, or with `inverted` each clear one.
template <class Visit>
void forEachSetBit(const uint32_t* mask, size_t first, size_t end, const Visit& visit,
                   bool inverted = false) {
  constexpr size_t kStep = 2 * kMaskBits;  // The loop over bits ends in a mispredicted branch.
  for (; first < end; first += kStep) {
    uint64_t bits = 0;
    for (size_t at = first; at < std::min(end, first + kStep); at += kMaskBits) {
      const size_t count = std::min(kMaskBits, end - at);
      bits |= uint64_t{bitsAt(mask, at, count) ^ (inverted ? lowBits(count) : 0)} << (at - first);
    }
    for (; bits != 0; bits &= bits - 1) visit(first + std::countr_zero(bits));
  }
}

// The first set bit from `first` on, or else `end`.
inline size_t firstSetBit(const uint32_t* mask, size_t first, size_t end) {
  for (; mask != nullptr && first < end; first += kMaskBits) {
    const uint32_t bits = bitsAt(mask, first, std::min(kMaskBits, end - first));
    if (bits != 0) return first + std::countr_zero(bits);
  }
  return std::min(first, end);
}

// Gives an array in pieces that stay in the cache, with a filler for the elements that don't count.
template <class Key>
class MaskedKeys {
 public:
  static constexpr size_t kPiece = 1024;
  using Buffer = std::array<Key, kPiece>;

  MaskedKeys(const void* data, const uint32_t* valid, uint64_t filler)
      : data_(static_cast<const Key*>(data)), valid_(valid), filler_(static_cast<Key>(filler)) {
    if (valid != nullptr) isa();  // A bad HIPSORT_CPU_ISA must throw here.
  }

  // At most kPiece keys. Without a mask they are the array's own.
  const Key* read(size_t first, size_t count, Buffer& buffer) const {
    if (valid_ == nullptr) return data_ + first;
    keyLoops<Key>().fill(data_ + first, count, {valid_, first, filler_}, buffer.data());
    return buffer.data();
  }

  // Calls visit(span) for one piece after another. Without a mask there is only one.
  template <class Visit>
  [[gnu::always_inline]] void forEachPiece(size_t first, size_t end, const Visit& visit) const {
    Buffer buffer;
    // Short pieces let the next one be fetched during the work on this one.
    const size_t most = valid_ == nullptr ? end : kPiece / 4;
    for (; first < end; first += most) {
      const size_t count = std::min(most, end - first);
      visit(std::span(read(first, count, buffer), count));
    }
  }

  // The position after the last element before `end` that counts, or else `first`.
  size_t validEnd(size_t first, size_t end) const {
    while (valid_ != nullptr && first < end) {
      const size_t count = std::min(kMaskBits, end - first);
      end -= count;
      if (const uint32_t bits = bitsAt(valid_, end, count)) return end + std::bit_width(bits);
    }
    return end;
  }

 private:
  const Key* data_;
  const uint32_t* valid_;
  Key filler_;
};

}  // namespace hipsort::cpu
