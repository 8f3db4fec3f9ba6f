// The arithmetic of sums, for every backend: integers add up in 64 bits, and floats in float64.
#pragma once

#include <type_traits>

#include "common/half.h"
#include "common/key_order.h"
#include "ops/reduce.h"

namespace hipsort {

constexpr DType sumTypeOf(DType dtype) {
  const NumberKind kind = infoOf(dtype).kind;
  if (kind == NumberKind::Float) return dtype == DType::Float64 ? dtype : DType::Float32;
  return kind == NumberKind::Signed ? DType::Int64 : DType::Uint64;
}

constexpr DType meanTypeOf(DType dtype) {
  return infoOf(dtype).kind == NumberKind::Float ? sumTypeOf(dtype) : DType::Float64;
}

// Terms turn an element's Bits into a Sum. A running sum is stored as a Total.
template <class Element>
struct IntegerTerms {
  using Bits = Element;
  using Sum = uint64_t;
  using Total = uint64_t;
  Bits sign;  // Zero for an unsigned type.

  HIPSORT_PORTABLE Sum operator()(Bits bits) const { return static_cast<Sum>(bits ^ sign) - sign; }
};

template <class Element, class Float>
struct FloatTerms {
  using Bits = Element;
  using Sum = double;
  using Total = Float;

  HIPSORT_PORTABLE Sum operator()(Bits bits) const { return __builtin_bit_cast(Float, bits); }
};

struct HalfTerms {
  using Bits = uint16_t;
  using Sum = double;
  using Total = float;
  HalfFormat format;

  HIPSORT_PORTABLE Sum operator()(Bits bits) const { return format(bits); }
};

// The exact sum of up to 2^31 integers of 64 bits. It needs no carries, so its loop uses vectors.
struct WideSum {
  uint64_t wrapped;  // The sum modulo 2^64.
  int64_t uppers;    // The sum of the terms' upper halves.

  HIPSORT_PORTABLE WideSum operator+(WideSum other) const {
    return {wrapped + other.wrapped, uppers + other.uppers};
  }
  HIPSORT_PORTABLE WideSum& operator+=(WideSum other) { return *this = *this + other; }

  // The sum divided by 2^32, rounded down.
  HIPSORT_PORTABLE int64_t upper() const {
    const uint64_t lowers = wrapped - (static_cast<uint64_t>(uppers) << 32);
    return uppers + static_cast<int64_t>(lowers >> 32);
  }
};

struct WideIntegerTerms {
  using Bits = uint64_t;
  using Sum = WideSum;
  Bits sign;  // Zero for an unsigned type.

  HIPSORT_PORTABLE Sum operator()(Bits bits) const {
    return {bits, static_cast<int64_t>(((bits ^ sign) >> 32) - (sign >> 32))};
  }
};

// Whether a step of a running sum left its dtype's range. Only 64-bit terms can do that.
template <class Terms, class Sum>
HIPSORT_PORTABLE bool overflowed(const Terms& terms, Sum before, Sum after) {
  if constexpr (std::is_same_v<Terms, IntegerTerms<uint64_t>>) {
    // The carry out of the top bit, which for a signed type must equal the carry into it.
    const Sum term = after - before;
    const Sum carryOut = (before & term) | ((before | term) & ~after);
    return (carryOut ^ ((before ^ term ^ after) & terms.sign)) >> 63 != 0;
  } else {
    return false;
  }
}

template <class Visit>
auto withSumTerms(DType dtype, const Visit& visit) {
  if (isHalf(dtype)) return visit(HalfTerms{HalfFormat::of(dtype)});
  if (dtype == DType::Float32) return visit(FloatTerms<uint32_t, float>{});
  if (dtype == DType::Float64) return visit(FloatTerms<uint64_t, double>{});
  const bool isSigned = infoOf(dtype).kind == NumberKind::Signed;
  return withUnsigned(bytesOf(dtype), [&]<class Bits>(Bits) {
    return visit(IntegerTerms<Bits>{isSigned ? KeyOrder<Bits>::kSign : Bits{0}});
  });
}

// For Reduction::Sum and Reduction::Mean.
template <class Visit>
auto withTerms(const Reduce& op, const Visit& visit) {
  return withSumTerms(op.input.dtype, [&]<class Terms>(Terms terms) {
    if constexpr (std::is_same_v<Terms, IntegerTerms<uint64_t>>) {
      return visit(WideIntegerTerms{terms.sign});
    } else {
      return visit(terms);
    }
  });
}

// Stores a segment's sum, or the mean that follows from it.
struct SumWriter {
  void* results;
  bool isMean;
  DType sumType;
  ErrorWord* overflow;

  static SumWriter of(const Reduce& op) {
    return {op.results, op.kind == Reduction::Mean, sumTypeOf(op.input.dtype), op.overflow};
  }

  HIPSORT_PORTABLE void write(size_t segment, double sum, size_t length) const {
    const double result = isMean ? sum / static_cast<double>(length) : sum;
    if (sumType == DType::Float32) {
      static_cast<float*>(results)[segment] = static_cast<float>(result);
    } else {
      static_cast<double*>(results)[segment] = result;
    }
  }

  HIPSORT_PORTABLE void write(size_t segment, uint64_t sum, size_t length) const {
    if (isMean) {
      // Up to 2^31 narrower integers add up to less than 2^63.
      write(segment, static_cast<double>(static_cast<int64_t>(sum)), length);
    } else {
      static_cast<uint64_t*>(results)[segment] = sum;
    }
  }

  HIPSORT_PORTABLE bool overflows(WideSum sum) const {
    const int64_t least = sumType == DType::Int64 ? INT32_MIN : 0;
    return static_cast<uint64_t>(sum.upper()) - least > UINT32_MAX;
  }

  HIPSORT_PORTABLE void write(size_t segment, WideSum sum, size_t length) const {
    if (isMean) {
      const auto lower = static_cast<uint32_t>(sum.wrapped);
      return write(segment, static_cast<double>(sum.upper()) * 0x1p32 + lower, length);
    }
    if (overflows(sum)) reportError(overflow, errorWordOf(0));
    write(segment, sum.wrapped, length);
  }
};

}  // namespace hipsort
