// The order of the API, worked out from the numbers themselves and not from common/key_order.h.
#pragma once

#include <algorithm>
#include <cmath>
#include <compare>
#include <numeric>
#include <span>
#include <vector>

#include "common/dtype.h"
#include "common/key_order.h"

namespace hipsort::test {

// Wide enough to hold any 64-bit integer exactly, on x86-64 and on aarch64.
using Number = long double;

inline Number floatValue(uint64_t bits, int width, int fractionBits) {
  const int exponentBits = width - 1 - fractionBits;
  const int maxExponent = (1 << exponentBits) - 1;
  const auto exponent = static_cast<int>(bits >> fractionBits & maxExponent);
  const uint64_t fraction = bits & ((uint64_t{1} << fractionBits) - 1);
  const uint64_t significand = exponent == 0 ? fraction : fraction | uint64_t{1} << fractionBits;
  double magnitude = std::ldexp(static_cast<double>(significand),
                                std::max(exponent, 1) - maxExponent / 2 - fractionBits);
  if (exponent == maxExponent) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >> (width - 1) != 0 ? -magnitude : magnitude;
}

template <class Key>
Number valueOf(Key bits, DType dtype) {
  switch (dtype) {
    case DType::Float16:
      return floatValue(bits, 16, 10);
    case DType::BFloat16:
      return floatValue(bits, 16, 7);
    case DType::Float32:
      return floatValue(bits, 32, 23);
    case DType::Float64:
      return floatValue(bits, 64, 52);
    default:
      if (infoOf(dtype).kind == NumberKind::Unsigned) return bits;
      return static_cast<std::make_signed_t<Key>>(bits);
  }
}

template <class Key>
std::vector<int32_t> referenceArgsort(std::span<const Key> row, DType dtype, Order order) {
  std::vector<std::pair<Number, int32_t>> numbers;
  std::vector<int32_t> indices;
  for (size_t i = 0; i < row.size(); ++i) {
    const Number value = valueOf(row[i], dtype);
    if (std::isnan(value)) {
      indices.push_back(static_cast<int32_t>(i));
    } else {
      numbers.emplace_back(order.descending ? -value : value, static_cast<int32_t>(i));
    }
  }
  std::ranges::stable_sort(numbers, {}, &std::pair<Number, int32_t>::first);
  const auto nans = static_cast<ptrdiff_t>(indices.size());
  for (const auto& number : numbers) indices.push_back(number.second);
  if (!order.descending || order.nanLast) std::ranges::rotate(indices, indices.begin() + nans);
  return indices;
}

// Turns keys in argsort order into what `sort` gives: one NaN pattern, and zeros by their sign.
template <class Key>
void canonicalise(std::span<Key> sorted, DType dtype, Order order) {
  if (infoOf(dtype).kind != NumberKind::Float) return;
  const auto isZero = [](Key bits) { return static_cast<Key>(bits << 1) == 0; };
  const auto zeros = std::ranges::find_if(sorted, isZero);
  std::partition(zeros, std::find_if_not(zeros, sorted.end(), isZero),
                 [&](Key bits) { return (bits == 0) == order.descending; });
  std::ranges::replace_if(
      sorted, [&](Key bits) { return std::isnan(valueOf(bits, dtype)); },
      static_cast<Key>(infoOf(dtype).quietNanBits));
}

}  // namespace hipsort::test
