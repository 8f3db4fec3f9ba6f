// Maps any dtype and direction onto unsigned keys that sort ascending, so that kernels exist for
// four key widths instead of every type, direction and NaN rule.
#pragma once

#include <type_traits>

#include "common/dtype.h"
#include "common/portable.h"

namespace hipsort {

struct Order {
  bool descending = false;
  bool nanLast = false;  // Otherwise NaN is the greatest value.
};

// `sort` puts -0 before +0. Everything that returns or carries positions holds them equal.
enum class Zeros : uint8_t { Equal, Signed };

// The default value leaves unsigned integers as they are.
template <class Key>
struct KeyOrder {
  static_assert(std::is_unsigned_v<Key>);
  static constexpr Key kLast = static_cast<Key>(~Key{0});
  static constexpr Key kMagnitude = kLast >> 1;
  static constexpr Key kSign = static_cast<Key>(~kMagnitude);

  Key floatMask = 0;          // All ones for floats.
  Key flip = 0;               // Turns signed into unsigned order, and applies the direction.
  Key zeroShift = 0;          // 1 moves negative floats up a step, so that -0 meets +0.
  Key infinity = kMagnitude;  // Greater magnitudes are NaN.
  Key nanKey = 0;
  Key quietNan = 0;

  static constexpr KeyOrder of(DType dtype, Order order, Zeros zeros) {
    const DTypeInfo& info = infoOf(dtype);
    KeyOrder result;
    result.flip = static_cast<Key>((info.kind == NumberKind::Unsigned ? 0 : kSign) ^
                                   (order.descending ? kLast : 0));
    if (info.kind == NumberKind::Float) {
      result.floatMask = kLast;
      result.zeroShift = zeros == Zeros::Equal ? 1 : 0;
      result.infinity = static_cast<Key>(info.infinityBits);
      result.nanKey = order.descending && !order.nanLast ? 0 : kLast;
      result.quietNan = static_cast<Key>(info.quietNanBits);
    }
    return result;
  }

  HIPSORT_ALWAYS_INLINE constexpr bool isNan(Key bits) const {
    return (bits & kMagnitude) > infinity;
  }

  HIPSORT_ALWAYS_INLINE constexpr Key encode(Key bits) const {
    const Key negative = negativeMask(bits);
    const auto ordered =
        static_cast<Key>((bits ^ (negative & kMagnitude)) + (negative & zeroShift));
    return isNan(bits) ? nanKey : static_cast<Key>(ordered ^ flip);
  }

  // Every NaN comes back as the default quiet NaN, and -0 as +0 under Zeros::Equal.
  HIPSORT_ALWAYS_INLINE constexpr Key decode(Key key) const {
    if (floatMask != 0 && key == nanKey) return quietNan;
    const auto ordered = static_cast<Key>(key ^ flip);
    const Key negative = negativeMask(ordered);
    return static_cast<Key>((ordered - (negative & zeroShift)) ^ (negative & kMagnitude));
  }

  // Whether a caller that owes the input's own bits must read them again rather than decode.
  HIPSORT_ALWAYS_INLINE constexpr bool losesBits(Key key) const {
    return zeroShift != 0 && (key == nanKey || key == flip);
  }

 private:
  HIPSORT_ALWAYS_INLINE constexpr Key negativeMask(Key bits) const {
    using Signed = std::make_signed_t<Key>;
    return static_cast<Key>(static_cast<Signed>(bits) >> (8 * sizeof(Key) - 1)) & floatMask;
  }
};

}  // namespace hipsort
