// Quantiles, of sorted segments or by selection, and their arithmetic for every backend.
#pragma once

#include <cmath>

#include "common/key_order.h"
#include "ops/mask.h"
#include "ops/number_format.h"
#include "ops/segments.h"

namespace hipsort {

enum class QuantileMethod : uint8_t { Linear, Lower, Higher, Nearest };

// Two places in sorted order, counted from 0, and how far a quantile lies from one to the other.
struct QuantilePlace {
  uint32_t lower;
  uint32_t upper;
  double fraction;
};

// For a < b, and a fraction above 0 and below 1. The result lies between the two.
HIPSORT_PORTABLE inline double interpolate(double a, double b, double fraction) {
  const double value = a + (b - a) * fraction;
  if (std::isfinite(value)) return value;
  if (std::isinf(a) && std::isinf(b)) return fraction == 0.5 ? 0 : fraction < 0.5 ? a : b;
  // One is infinite, or their difference is. This form rounds worse, but needs no difference.
  return a * (1 - fraction) + b * fraction;
}

// `numbers` is always how many of a row's elements aren't NaN.
struct Quantiles {
  // Each fraction is from 0 to 1. A few are held here, which spares a GPU a copy to its memory.
  static constexpr size_t kMostHeld = 12;
  double held[kMostHeld];
  const double* many;  // Null if they are held, and otherwise those are zero.
  size_t count;
  QuantileMethod method;
  bool omitsNan;
  double* values;  // `count` a row.

  HIPSORT_PORTABLE double fractionAt(size_t which) const {
    // A sum, since a choice of address makes AMD's compiler copy the whole struct to the stack.
    return held[which < kMostHeld ? which : 0] + (many != nullptr ? many[which] : 0);
  }

  HIPSORT_PORTABLE QuantilePlace placeOf(size_t which, size_t numbers) const {
    const double exact = fractionAt(which) * static_cast<double>(numbers > 0 ? numbers - 1 : 0);
    const auto below = static_cast<uint32_t>(exact);
    const double fraction = exact - below;
    const uint32_t above = fraction > 0 ? below + 1 : below;
    if (method == QuantileMethod::Linear) return {below, above, fraction};
    const bool nearerAbove = fraction > 0.5 || (fraction == 0.5 && below % 2 == 1);
    const bool goesUp =
        method == QuantileMethod::Nearest ? nearerAbove : method == QuantileMethod::Higher;
    return {goesUp ? above : below, goesUp ? above : below, 0};
  }

  // `valueAt(place, isUpper)` gives the number at one of placeOf()'s two places.
  template <class ValueAt>
  HIPSORT_PORTABLE void store(size_t row, size_t which, size_t length, size_t numbers,
                              const ValueAt& valueAt) const {
    store(row, which, length, numbers, placeOf(which, numbers), valueAt);
  }

  template <class ValueAt>
  HIPSORT_PORTABLE void store(size_t row, size_t which, size_t length, size_t numbers,
                              QuantilePlace place, const ValueAt& valueAt) const {
    // Each backend's arithmetic makes a NaN with other bits.
    double result = __builtin_bit_cast(double, uint64_t{0x7FF8000000000000});
    if (numbers > 0 && (omitsNan || numbers == length)) {
      result = valueAt(place.lower, false);
      if (place.upper != place.lower) {
        const double next = valueAt(place.upper, true);
        if (next != result) result = interpolate(result, next, place.fraction);
      }
    }
    values[row * count + which] = result;
  }
};

// A dtype's elements as quantiles order and read them.
template <class Key>
struct QuantileKeys {
  KeyOrder<Key> order;
  NumberFormat<Key> format;

  static QuantileKeys of(DType dtype) {
    return {KeyOrder<Key>::of(dtype, {}, Zeros::Signed), NumberFormat<Key>::of(dtype)};
  }
};

// Of segments that are sorted already.
struct PickQuantiles {
  Segments sorted;
  Quantiles wanted;
  IndexedMask valid{};  // Before the sort, which has put these elements first in each segment.

  template <class Key>
  HIPSORT_PORTABLE void pick(size_t segment, size_t which, size_t first, size_t end,
                             const QuantileKeys<Key>& keys) const {
    const size_t length = valid.count(first, end);
    const Key* own = static_cast<const Key*>(sorted.data) + first;
    size_t numbers = length;
    if (length > 0 && keys.order.isNan(own[length - 1])) {
      for (size_t low = 0; low < numbers;) {
        const size_t middle = low + (numbers - low) / 2;
        if (keys.order.isNan(own[middle])) {
          numbers = middle;
        } else {
          low = middle + 1;
        }
      }
    }
    wanted.store(segment, which, length, numbers, [&](uint32_t place, bool /*isUpper*/) {
      return keys.format.toDouble(own[place]);
    });
  }
};

// Without a sort. The CPU takes only rows.
struct SelectQuantiles {
  // For more quantiles, a sort is as quick.
  static constexpr size_t kMostQuantiles = Quantiles::kMostHeld;

  static constexpr bool suitsCpu(const Segments& input, size_t quantiles) {
    return quantiles <= kMostQuantiles && input.offsets == nullptr && input.longest > 0;
  }

  Segments input;
  Quantiles wanted;
  IndexedMask valid{};

  HIPSORT_PORTABLE size_t lengthOf(size_t row) const {
    return valid.count(input.boundary(row), input.boundary(row + 1));
  }
};

}  // namespace hipsort
