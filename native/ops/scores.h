// How near each vector is to each query, and the arithmetic that the backends share.
#pragma once

#include <type_traits>

#include "common/half.h"
#include "ops/mask.h"
#include "ops/rows.h"

namespace hipsort {

enum class Metric : uint8_t { Dot, Cosine, L2, Hamming };

// Every backend reads the vectors once for up to this many queries.
inline constexpr unsigned kQueriesPerRead = 8;

constexpr bool isDistance(Metric metric) { return metric >= Metric::L2; }

// A score depends on its vector and its query, and not on their places, neighbours or alignment.
struct Scores {
  Rows vectors;  // At least one element wide.
  Rows queries;  // In float32, or in the vectors' dtype.
  Metric metric;
  Mask mask;      // A row for each query. A score that it rules out is unspecified.
  float* scores;  // A row for each query.

  // Integers on both sides are summed as integers.
  HIPSORT_ALWAYS_INLINE bool exact() const {
    return queries.dtype == DType::Int8 || queries.dtype == DType::Uint8;
  }

  HIPSORT_ALWAYS_INLINE bool needsNorms() const {
    return metric == Metric::Cosine || (metric == Metric::L2 && exact());
  }

  // Which of the 32 vectors from 32 × `word` on count for any of these queries.
  HIPSORT_ALWAYS_INLINE uint32_t liveVectors(size_t word, size_t firstQuery, size_t count) const {
    if (32 * word >= vectors.count) return 0;
    const size_t left = vectors.count - 32 * word;
    const uint32_t present = left < 32 ? (1U << left) - 1 : ~0U;
    if (mask.words == nullptr) return present;
    uint32_t live = 0;
    for (size_t i = 0; i < (mask.stride == 0 ? 1 : count); ++i) {
      live |= mask.words[(firstQuery + i) * mask.stride + word];
    }
    return live & present;
  }
};

// Element `i` of vectors or queries, counted from the start of the first.
HIPSORT_ALWAYS_INLINE float elementOf(const void* data, DType dtype, HalfFormat half, size_t i) {
  switch (dtype) {
    case DType::Float32:
      return static_cast<const float*>(data)[i];
    case DType::Int8:
      return static_cast<const int8_t*>(data)[i];
    case DType::Uint8:
      return static_cast<const uint8_t*>(data)[i];
    default:
      return half(static_cast<const uint16_t*>(data)[i]);
  }
}

// The sum of a vector's squares, in the two forms that scores need.
struct Norm {
  double squares;
  // What a cosine's dot product is multiplied by. It is NaN for a vector so short or so long that
  // its products may underflow or overflow a float32, and 0 for one that is known to be all zeros.
  float inverse;

  template <class Total>
  static HIPSORT_ALWAYS_INLINE Norm of(Total squares) {
    if (std::is_same_v<Total, double> && squares == 0) return {0, 0};
    const auto rounded = static_cast<float>(squares);
    const bool isSafe = rounded >= 0x1p-80F && rounded <= 0x1p120F;
    return {squares, isSafe ? 1 / __builtin_sqrtf(rounded) : __builtin_nanf("")};
  }
};

// Rounding could leave a cosine just outside its range. NaN passes.
HIPSORT_ALWAYS_INLINE float clampedCosine(float cosine) {
  return cosine > 1 ? 1 : cosine < -1 ? -1 : cosine;
}

// NaN where float32 is not enough, and the backend must call wideCosine().
HIPSORT_ALWAYS_INLINE float cosineOf(float dot, Norm vector, Norm query) {
  if (vector.inverse == 0 || query.inverse == 0) return 0;
  return clampedCosine(dot * vector.inverse * query.inverse);
}

// The cosine in float64, which holds any product of two float32. It is slow, but rarely needed.
// `dtype` is the vectors', for callers that know it at compile time.
HIPSORT_ALWAYS_INLINE float wideCosine(const Scores& op, DType dtype, size_t row, size_t query,
                                       Norm queryNorm) {
  const HalfFormat half = HalfFormat::of(dtype);
  const size_t width = op.vectors.width;
  const auto vectorAt = [&](size_t i) __attribute__((always_inline)) {
    return elementOf(op.vectors.data, dtype, half, row * width + i);
  };
  // Rows of zeros are common, and this loop is far quicker than the next.
  uint32_t bits = 0;
  for (size_t i = 0; i < width; ++i) bits |= __builtin_bit_cast(uint32_t, vectorAt(i));
  if (bits << 1 == 0) return 0;
  double dot = 0;
  double squares = 0;
  for (size_t i = 0; i < width; ++i) {
    const double x = vectorAt(i);
    dot += x * elementOf(op.queries.data, op.queries.dtype, half, query * op.queries.stride + i);
    squares += x * x;
  }
  return clampedCosine(static_cast<float>(dot / __builtin_sqrt(squares * queryNorm.squares)));
}

// Exact sums lose nothing to cancellation, so their distance comes from the quicker dot product.
HIPSORT_ALWAYS_INLINE float exactL2Of(double dot, Norm vector, Norm query) {
  return static_cast<float>(vector.squares + query.squares - 2 * dot);
}

// For the scores that need norms.
template <class Total>
HIPSORT_ALWAYS_INLINE float scoreOf(Metric metric, Total dot, Norm vector, Norm query) {
  if (std::is_same_v<Total, double> && metric == Metric::L2) return exactL2Of(dot, vector, query);
  return cosineOf(static_cast<float>(dot), vector, query);
}

// What a backend's inner loop adds up, and from what. Each is one instance of that loop.
enum class Term : uint8_t { Product, SquaredDifference, ExactProduct, DifferentBits };

template <DType Element, Term Summed>
struct ScoreKind {
  static constexpr DType kElement = Element;
  static constexpr Term kTerm = Summed;
  static constexpr size_t kElementBytes = bytesOf(Element);
  static constexpr bool kExact = Summed >= Term::ExactProduct;
  static constexpr bool kHasNorms = Summed == Term::Product || Summed == Term::ExactProduct;
  using Sum = std::conditional_t<kExact, int32_t, float>;   // Of a stretch that can't overflow it.
  using Total = std::conditional_t<kExact, double, float>;  // Of a row. Integers stay below 2^53.
};

// Calls `visit` with the ScoreKind of these dtypes and this metric.
template <class Visit>
inline __attribute__((always_inline)) auto withScoreKind(const Scores& op, const Visit& visit) {
  using enum DType;
  using enum Term;
  if (op.metric == Metric::Hamming) return visit(ScoreKind<Uint8, DifferentBits>{});
  if (op.queries.dtype == Int8) return visit(ScoreKind<Int8, ExactProduct>{});
  const bool l2 = op.metric == Metric::L2;
  switch (op.vectors.dtype) {
    case Float16:
      return l2 ? visit(ScoreKind<Float16, SquaredDifference>{})
                : visit(ScoreKind<Float16, Product>{});
    case BFloat16:
      return l2 ? visit(ScoreKind<BFloat16, SquaredDifference>{})
                : visit(ScoreKind<BFloat16, Product>{});
    case Int8:
      return l2 ? visit(ScoreKind<Int8, SquaredDifference>{}) : visit(ScoreKind<Int8, Product>{});
    default:
      return l2 ? visit(ScoreKind<Float32, SquaredDifference>{})
                : visit(ScoreKind<Float32, Product>{});
  }
}

}  // namespace hipsort
