// Lets several keys share a word: each takes only the bits that the range of its values needs.
#pragma once

#include <bit>
#include <cstdint>

namespace hipsort {

struct PackedRange {
  uint64_t least = 0;
  uint64_t droppedBits = 0;  // The low bits in which all values agree.
  uint64_t bits = 0;         // 0 if all values are equal.

  // Signed values may be cast, since only differences count.
  static PackedRange of(uint64_t least, uint64_t greatest, uint64_t droppedBits) {
    if (least == greatest) return {};
    const auto bits = static_cast<uint64_t>(std::bit_width((greatest - least) >> droppedBits));
    return {least, droppedBits, bits};
  }

  // Puts `value` below the keys that `word` has. A key of 64 bits is alone in its word.
  uint64_t appendTo(uint64_t word, uint64_t value) const {
    return word << bits % 64 | (value - least) >> droppedBits;
  }
};

}  // namespace hipsort
