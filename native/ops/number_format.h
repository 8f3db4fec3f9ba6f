// Reads an element's bits as a number. The kind of number is known only at run time, so that loops
// exist for four widths instead of every dtype.
#pragma once

#include <type_traits>

#include "common/half.h"

namespace hipsort {

template <class Bits>
struct NumberFormat {
  // Holds every float of this width exactly.
  using Real = std::conditional_t<sizeof(Bits) == 8, double, float>;

  bool floating;
  Bits sign;  // Zero for an unsigned type.
  HalfFormat half;

  static constexpr NumberFormat of(DType dtype) {
    const NumberKind kind = infoOf(dtype).kind;
    const auto topBit = static_cast<Bits>(Bits{1} << (8 * sizeof(Bits) - 1));
    return {kind == NumberKind::Float, kind == NumberKind::Unsigned ? Bits{0} : topBit,
            HalfFormat::of(dtype)};
  }

  HIPSORT_ALWAYS_INLINE bool isFloat() const { return sizeof(Bits) > 1 && floating; }
  HIPSORT_ALWAYS_INLINE bool isNegative(Bits bits) const { return (bits & sign) != 0; }

  // Of a float.
  HIPSORT_ALWAYS_INLINE Real real(Bits bits) const {
    if constexpr (sizeof(Bits) <= 2) {
      return half(bits);
    } else {
      return __builtin_bit_cast(Real, bits);
    }
  }

  // Of an integer, in two's complement.
  HIPSORT_ALWAYS_INLINE uint64_t extended(Bits bits) const {
    return static_cast<uint64_t>(bits ^ sign) - sign;
  }

  // Exact, except that 64-bit integers round to nearest even.
  HIPSORT_ALWAYS_INLINE double toDouble(Bits bits) const {
    if (isFloat()) return real(bits);
    if (sizeof(Bits) == 8 && sign == 0) return static_cast<double>(bits);
    return static_cast<double>(static_cast<int64_t>(extended(bits)));
  }
};

}  // namespace hipsort
