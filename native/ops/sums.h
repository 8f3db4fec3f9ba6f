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

// For the mean of 64-bit integers, whose sum would wrap.
struct WideIntegerTerms {
  using Bits = uint64_t;
  using Sum = double;
  bool isSigned;

  HIPSORT_PORTABLE Sum operator()(Bits bits) const {
    return isSigned ? static_cast<Sum>(static_cast<int64_t>(bits)) : static_cast<Sum>(bits);
  }
};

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
  const DType dtype = op.input.dtype;
  if (op.kind == Reduction::Mean && (dtype == DType::Int64 || dtype == DType::Uint64)) {
    return visit(WideIntegerTerms{dtype == DType::Int64});
  }
  return withSumTerms(dtype, visit);
}

// Stores a segment's sum, or the mean that follows from it.
struct SumWriter {
  void* results;
  bool isMean;
  DType sumType;

  static SumWriter of(const Reduce& op) {
    return {op.results, op.kind == Reduction::Mean, sumTypeOf(op.input.dtype)};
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
      write(segment, WideIntegerTerms{sumType == DType::Int64}(sum), length);
    } else {
      static_cast<uint64_t*>(results)[segment] = sum;
    }
  }
};

}  // namespace hipsort
