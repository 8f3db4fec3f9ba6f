// Elements in another dtype, and the arithmetic of that for every backend.
#pragma once

#include <algorithm>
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
        least_(static_cast<From>(-std::min<uint64_t>(from_.sign, to_.sign))),
        span_(static_cast<From>(std::min<uint64_t>(highestOf(from_), highestOf(to_)) - least_)),
        below_(below(-static_cast<Real>(to_.sign))),
        above_(2 * static_cast<Real>((highestOf(to_) >> 1) + 1)) {}

  // Calls visit(fromFloat, toFloat) with constants, for a loop that should test neither.
  template <class Visit>
  auto withKinds(const Visit& visit) const {
    constexpr std::bool_constant<(sizeof(From) > 1)> kFromFloat;
    constexpr std::bool_constant<(sizeof(To) > 1)> kToFloat;
    constexpr std::false_type kInteger;
    if (from_.isFloat())
      return to_.isFloat() ? visit(kFromFloat, kToFloat) : visit(kFromFloat, kInteger);
    return to_.isFloat() ? visit(kInteger, kToFloat) : visit(kInteger, kInteger);
  }

  // Clears `fits` at a value that doesn't.
  HIPSORT_ALWAYS_INLINE To operator()(From bits, bool& fits) const {
    return convert(bits, from_.isFloat(), to_.isFloat(), fits);
  }

  // Each way is free of branches, and no wider than it must be, so that its loop is vectorised.
  HIPSORT_ALWAYS_INLINE To convert(From bits, bool fromFloat, bool toFloat, bool& fits) const {
    if (fromFloat) {
      const Real value = from_.real(bits);
      if (toFloat) return std::isnan(value) ? quietNan_ : rounded(value);
      return truncated(value, fits);
    }
    if (toFloat) return floatOf(bits);
    fits = static_cast<From>(bits - least_) <= span_;
    return fits ? static_cast<To>(from_.extended(bits)) : to_.sign;
  }

  // Whether truncatedToSigned() may stand in for convert().
  bool truncatesToSigned() const {
    return from_.isFloat() && !to_.isFloat() && to_.sign != 0 && !wholeOnly_;
  }

  // The same result in a third of the steps, unless it clears `fits`.
  HIPSORT_ALWAYS_INLINE To truncatedToSigned(From bits, bool& fits) const {
    const Real value = from_.real(bits);
    fits = std::abs(value) < above_;
    return static_cast<To>(static_cast<Whole>(fits ? value : 0));
  }

 private:
  using Whole = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
  using Real = typename NumberFormat<From>::Real;

  template <class Bits>
  static Bits highestOf(NumberFormat<Bits> format) {
    return static_cast<Bits>(~format.sign);
  }

  // The greatest value that is cut off to less than `lowest`. Taking 1 leaves a large one as it is.
  static Real below(Real lowest) {
    return std::min(lowest - 1, std::nextafter(lowest, 2 * lowest));
  }

  HIPSORT_ALWAYS_INLINE To truncated(Real value, bool& fits) const {
    constexpr Whole kTopBit = Whole{1} << (8 * sizeof(Whole) - 1);
    // Vectors convert only to signed integers, so an unsigned one's top bit is set aside.
    const bool hasTopBit = sizeof(To) >= 4 && value >= -static_cast<Real>(kTopBit);
    const bool inRange = (value > below_) & (value < above_);
    const Real rest = inRange ? (hasTopBit ? value + static_cast<Real>(kTopBit) : value) : 0;
    const auto whole = static_cast<Whole>(rest);
    fits = inRange && (!wholeOnly_ || static_cast<Real>(whole) == rest);
    return fits ? static_cast<To>(hasTopBit ? whole ^ kTopBit : whole) : to_.sign;
  }

  HIPSORT_ALWAYS_INLINE To floatOf(From bits) const {
    if constexpr (sizeof(From) <= 2) {
      return rounded(static_cast<float>(static_cast<int32_t>(from_.extended(bits))));
    } else {
      using Float = std::conditional_t<sizeof(To) == 4, float, double>;
      if constexpr (sizeof(To) <= 2) bits = withStickyBit(bits);
      return rounded(from_.sign != 0
                         ? static_cast<Float>(static_cast<std::make_signed_t<From>>(bits))
                         : static_cast<Float>(bits));
    }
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
  From least_;  // The integers that fit, and how far they go on from there.
  From span_;
  Real below_;  // The floats that fit lie between these.
  Real above_;
};

template <class Visit>
auto withConverter(const Cast& op, const Visit& visit) {
  return withUnsigned(bytesOf(op.from), [&]<class From>(From) {
    return withUnsigned(bytesOf(op.to),
                        [&](auto to) { return visit(Converter<From, decltype(to)>(op)); });
  });
}

}  // namespace hipsort
