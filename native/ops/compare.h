// A mask of the elements that stand in some relation to others.
#pragma once

#include "common/key_order.h"
#include "ops/mask.h"
#include "ops/rows.h"

namespace hipsort {

// The outcomes of a comparison that count. With a NaN there is none, so != is an inverted ==.
struct Relation {
  bool less;
  bool equal;
  bool greater;
  bool inverted;
};

struct Compare {
  enum class With : uint8_t {
    Range,  // A comparison with one value has become the elements from `low` to `high`.
    Others,
    Previous,  // Marks where a run of ties starts in one row. All NaNs tie.
  };

  Rows input;
  With with;
  Relation relation;
  uint32_t* mask;
  uint64_t low = 0;  // As bits. -0 lies below +0.
  uint64_t high = 0;
  const void* others = nullptr;
  const uint32_t* joined = nullptr;  // May be `mask` itself.
  bool joinsByAnd = false;
  // Laid out like `mask`. An element whose bit is clear stands in no relation, and with
  // With::Previous it ties with every other such element.
  const uint32_t* valid = nullptr;

  HIPSORT_PORTABLE size_t wordsPerRow() const { return maskWords(input.width); }
  HIPSORT_PORTABLE size_t words() const { return input.count * wordsPerRow(); }

  // Writes one word, from the tests of its `count` elements.
  HIPSORT_PORTABLE void store(size_t word, uint32_t bits, unsigned count) const {
    mask[word] = finished(word, bits, count);
  }

  // Each bit of the result depends on only the same bit of `bits`.
  HIPSORT_PORTABLE uint32_t finished(size_t word, uint32_t bits, unsigned count) const {
    bits = counted(word, bits);
    if (with == With::Previous) {
      if (valid != nullptr)
        bits |= valid[word] ^ (valid[word] << 1 | (word > 0 ? valid[word - 1] >> 31 : 0));
      if (word == 0) bits |= 1;
    }
    return join(word, bits) & ~0U >> (kMaskBits - count);
  }

  HIPSORT_ALWAYS_INLINE uint32_t counted(size_t word, uint32_t bits) const {
    if (relation.inverted) bits = ~bits;
    return valid != nullptr ? bits & valid[word] : bits;
  }

  HIPSORT_ALWAYS_INLINE uint32_t join(size_t word, uint32_t bits) const {
    if (joined == nullptr) return bits;
    return joinsByAnd ? bits & joined[word] : bits | joined[word];
  }
};

// The elements from `low` on to `span` steps above it, once a negative float's `magnitude` is
// flipped.
template <class Key>
struct ValueRange {
  Key magnitude;  // Of a float; otherwise zero.
  Key low;
  Key span;

  // In order, modulo the type's range. The NaNs lie beyond both infinities.
  HIPSORT_ALWAYS_INLINE Key ordered(Key bits) const {
    const auto sign = static_cast<std::make_signed_t<Key>>(bits) >> (8 * sizeof(Key) - 1);
    return bits ^ (static_cast<Key>(sign) & magnitude);
  }

  HIPSORT_ALWAYS_INLINE bool contains(Key bits) const {
    return static_cast<Key>(ordered(bits) - low) <= span;
  }
};

// The tests have no branches, so that their loops are vectorised.
template <class Key>
class Comparer {
 public:
  explicit Comparer(const Compare& op)
      : order_(KeyOrder<Key>::of(op.input.dtype, {}, Zeros::Equal)),
        relation_(op.relation),
        range_{static_cast<Key>(order_.floatMask & order_.kMagnitude), 0, 0} {
    range_.low = range_.ordered(static_cast<Key>(op.low));
    range_.span = range_.ordered(static_cast<Key>(op.high)) - range_.low;
  }

  ValueRange<Key> range() const { return range_; }

  HIPSORT_ALWAYS_INLINE bool inRange(Key bits) const { return range_.contains(bits); }

  HIPSORT_ALWAYS_INLINE bool related(Key left, Key right) const {
    const Key a = order_.encode(left);
    const Key b = order_.encode(right);
    const bool holds =
        ((a < b) & relation_.less) | ((a == b) & relation_.equal) | ((a > b) & relation_.greater);
    const bool leftIsNan = order_.isNan(left);
    const bool rightIsNan = order_.isNan(right);
    return holds & !leftIsNan & !rightIsNan;
  }

  HIPSORT_ALWAYS_INLINE bool differ(Key left, Key right) const {
    const bool bothZero =
        (static_cast<Key>(left | right) & (range_.magnitude | ~order_.floatMask)) == 0;
    const bool leftIsNan = order_.isNan(left);
    const bool rightIsNan = order_.isNan(right);
    return (left != right) & !bothZero & !(leftIsNan & rightIsNan);
  }

 private:
  KeyOrder<Key> order_;
  Relation relation_;
  ValueRange<Key> range_;
};

}  // namespace hipsort
