// A row's mask, addressed by the positions of its AlignedRow.
#pragma once

#include "gpu/block/aligned_row.h"
#include "ops/mask.h"

namespace hipsort::gpu {

// The default one allows everything.
class RowMask {
 public:
  RowMask() = default;

  // The row's first element has bit `firstBit` of `words`, which may be null.
  template <class Key>
  HIPSORT_DEVICE RowMask(const uint32_t* words, size_t firstBit, AlignedRow<Key> row)
      : words_(words != nullptr ? words + firstBit / kMaskBits : nullptr),
        shift_(static_cast<uint32_t>(firstBit % kMaskBits) - row.begin),
        lastWord_((row.end - 1 + shift_) / kMaskBits) {}

  template <class Key>
  HIPSORT_DEVICE RowMask(const Mask& mask, size_t number, AlignedRow<Key> row)
      : RowMask(mask.words, number * mask.stride * kMaskBits, row) {}

  // Whether there is a mask. The hint moves the code for masks off the usual path, since a short
  // kernel spends much of its time fetching instructions.
  HIPSORT_DEVICE bool any() const { return __builtin_expect(words_ != nullptr, 0) != 0; }

  HIPSORT_DEVICE bool allows(uint32_t position) const {
    return !any() || isSet(words_, position + shift_);
  }

  // The bits of 32 positions, of which those outside the row are arbitrary. There must be a mask,
  // and the row must not be empty.
  HIPSORT_DEVICE uint32_t bitsFrom(uint32_t position) const {
    const uint32_t bit = position + shift_;  // Just below zero, for a position before the row.
    const uint32_t next = (bit + uint32_t{kMaskBits}) / kMaskBits;
    const uint64_t pair = uint64_t{words_[lesser(next, lastWord_)]} << kMaskBits |
                          words_[lesser(next - 1, lastWord_)];
    return static_cast<uint32_t>(pair >> bit % kMaskBits);
  }

 private:
  const uint32_t* words_ = nullptr;
  uint32_t shift_ = 0;  // From a position to its bit, modulo 2^32.
  uint32_t lastWord_ = 0;
};

}  // namespace hipsort::gpu
