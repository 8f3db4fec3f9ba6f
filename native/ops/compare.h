// A mask of the elements that stand in some relation to others.
#pragma once

#include "common/key_order.h"
#include "ops/rows.h"

namespace hipsort {

inline constexpr size_t kMaskBits = 32;  // In a word.

// The outcomes of a comparison that set an element's bit.
struct Relation {
  bool less;
  bool equal;
  bool greater;
  bool unordered;  // One of the two is NaN.
};

struct Compare {
  enum class With : uint8_t {
    Value,
    Others,
    Previous,  // Marks where a run of ties starts in one row. All NaNs tie.
  };

  Rows input;
  With with;
  Relation relation;
  uint32_t* mask;
  uint64_t valueBits = 0;
  const void* others = nullptr;
  const uint32_t* joined = nullptr;  // May be `mask` itself.
  bool joinsByAnd = false;

  HIPSORT_PORTABLE size_t wordsPerRow() const { return ceilDiv(input.width, size_t{kMaskBits}); }
  HIPSORT_PORTABLE size_t words() const { return input.count * wordsPerRow(); }

  // Writes one word, from its `count` elements' bits.
  HIPSORT_PORTABLE void store(size_t word, uint32_t bits, unsigned count) const {
    if (with == With::Previous && word == 0) bits |= 1;
    if (joined != nullptr) bits = joinsByAnd ? bits & joined[word] : bits | joined[word];
    mask[word] = bits & ~0U >> (kMaskBits - count);
  }
};

template <class Key>
class Comparer {
 public:
  explicit Comparer(const Compare& op)
      : order_(KeyOrder<Key>::of(op.input.dtype, {}, Zeros::Equal)),
        relation_(op.relation),
        hasUnordered_(order_.floatMask != 0 && op.with != Compare::With::Previous) {}

  // Without branches, so that a loop of these is vectorised.
  HIPSORT_ALWAYS_INLINE bool operator()(Key left, Key right) const {
    const Key a = order_.encode(left);
    const Key b = order_.encode(right);
    const bool unordered = hasUnordered_ & ((a == order_.nanKey) | (b == order_.nanKey));
    const bool related =
        ((a < b) & relation_.less) | ((a == b) & relation_.equal) | ((a > b) & relation_.greater);
    return (unordered & relation_.unordered) | (!unordered & related);
  }

 private:
  KeyOrder<Key> order_;
  Relation relation_;
  bool hasUnordered_;
};

}  // namespace hipsort
