// Elements in another dtype, and the arithmetic of that for every backend.
#pragma once

#include <cmath>

#include "common/error_word.h"
#include "ops/mask.h"
#include "ops/number_format.h"

namespace hipsort {

// A value that doesn't fit an integer type becomes that type's lowest, and sets `error`.
struct Cast {
  const void* data;
  DType from;
  size_t length;
  DType to;
  void* values;
  bool wholeOnly;  // A fraction doesn't fit an integer either, rather than being cut off.
  ErrorWord* error;
  const uint32_t* valid = nullptr;  // An element whose bit is clear sets no error.

  // The word names the element's position, which may pass 2^32.
  static HIPSORT_PORTABLE ErrorWord errorAt(size_t position) {
    return position + (ErrorWord{1} << 32);
  }
  static size_t positionIn(int32_t value, uint32_t kind) {
    return errorWordOf(value, kind) - errorAt(0);
  }
};

template <class From, class To>
class Converter {
 public:
  using Input = From;
  using Output = To;

  explicit Converter(const Cast& op)
      : from_(NumberFormat<From>::of(op.from)),
        to_(NumberFormat<To>::of(op.to)),
        toFloat16_(op.to == DType::Float16),
        wholeOnly_(op.wholeOnly),
        quietNan_(static_cast<To>(infoOf(op.to).quietNanBits)),
        highest_(static_cast<To>(~to_.sign)),
        lowestReal_(-static_cast<Real>(to_.sign)),
        limitReal_(2 * static_cast<Real>((highest_ >> 1) + 1)) {}

  // Clears `fits` at a value that doesn't.
  HIPSORT_ALWAYS_INLINE To operator()(From bits, bool& fits) const {
    if (from_.isFloat()) {
      const Real value = from_.real(bits);
      if (to_.isFloat()) return std::isnan(value) ? quietNan_ : rounded(value);
      return truncated(value, fits);
    }
    if (to_.isFloat()) {
      return rounded(from_.toDouble(sizeof(To) < 8 ? withStickyBit(bits) : bits));
    }
    const uint64_t value = from_.extended(bits);
    fits = from_.isNegative(bits) ? ~value < to_.sign : value <= highest_;
    return fits ? static_cast<To>(value) : to_.sign;
  }

 private:
  using Real = typename NumberFormat<From>::Real;

  HIPSORT_ALWAYS_INLINE To truncated(Real value, bool& fits) const {
    // Taking 1 from a large bound may leave it as it is.
    fits = (value >= lowestReal_ || value > lowestReal_ - 1) && value < limitReal_;
    if (!fits) return to_.sign;
    if (sizeof(To) == 8 && value >= Real{0x1p63}) return static_cast<To>(value);
    const auto whole = static_cast<int64_t>(value);
    fits = !wholeOnly_ || static_cast<Real>(whole) == value;
    return fits ? static_cast<To>(whole) : to_.sign;
  }

  // Rounding twice is right only if the first step rounds to odd, as this and toOdd() do.
  HIPSORT_ALWAYS_INLINE From withStickyBit(From bits) const {
    if constexpr (sizeof(From) == 8) {
      const From magnitude = from_.isNegative(bits) ? -bits : bits;
      if (magnitude >> 53 != 0 && (bits & 0x7FF) != 0) return (bits & ~From{0x7FF}) | 0x800;
    }
    return bits;
  }

  static HIPSORT_ALWAYS_INLINE uint32_t toOdd(float value) {
    return __builtin_bit_cast(uint32_t, value);
  }
  static HIPSORT_ALWAYS_INLINE uint32_t toOdd(double value) {
    const auto nearest = static_cast<float>(value);
    const auto bits = __builtin_bit_cast(uint32_t, nearest);
    if (nearest == value) return bits;
    return (bits - ((nearest > value) == (value > 0) ? 1 : 0)) | 1;
  }

  static HIPSORT_ALWAYS_INLINE uint32_t shiftToEven(uint32_t value, unsigned shift) {
    return (value + (1U << (shift - 1)) - 1 + (value >> shift & 1)) >> shift;
  }

  static HIPSORT_ALWAYS_INLINE uint32_t toFloat16(uint32_t magnitude) {
    constexpr uint32_t kRebias = (127 - 15) << 23;
    // Beside 0.5, a float32's last place is a subnormal float16's.
    const float beside = __builtin_bit_cast(float, magnitude) + 0.5F;
    if (magnitude < kRebias + (1 << 23)) return __builtin_bit_cast(uint32_t, beside) - 0x3F000000;
    const uint32_t normal = shiftToEven(magnitude - kRebias, 13);
    return normal < 0x7C00 ? normal : 0x7C00;
  }

  template <class Float>
  HIPSORT_ALWAYS_INLINE To rounded(Float value) const {
    if constexpr (sizeof(To) <= 2) {
      const uint32_t bits = toOdd(value);
      const uint32_t magnitude = bits & 0x7FFFFFFF;
      return static_cast<To>((bits >> 16 & 0x8000) |
                             (toFloat16_ ? toFloat16(magnitude) : shiftToEven(magnitude, 16)));
    } else {
      const auto nearest = static_cast<typename NumberFormat<To>::Real>(value);
      return __builtin_bit_cast(To, nearest);
    }
  }

  NumberFormat<From> from_;
  NumberFormat<To> to_;
  bool toFloat16_;
  bool wholeOnly_;
  To quietNan_;
  To highest_;
  Real lowestReal_;
  Real limitReal_;  // One above the highest.
};

template <class Visit>
auto withConverter(const Cast& op, const Visit& visit) {
  return withUnsigned(bytesOf(op.from), [&]<class From>(From) {
    return withUnsigned(bytesOf(op.to),
                        [&](auto to) { return visit(Converter<From, decltype(to)>(op)); });
  });
}

}  // namespace hipsort
