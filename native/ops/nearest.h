// The steps before and after a top-k of scores in which rows are masked out, or too few. Among
// floats nothing comes behind NaN, so that top-k ranks keys.
#pragma once

#include "common/key_order.h"
#include "ops/mask.h"

namespace hipsort {

// A row of scores for each query.
struct MaskedScores {
  const uint32_t* bits;  // Of float32.
  size_t queries;
  size_t rows;
  Mask mask;
};

// Keys that sort ascending: the numbers from the best on, then NaN, then what the mask rules out.
struct NearestKeys {
  static constexpr uint32_t kMasked = KeyOrder<uint32_t>::kLast;

  MaskedScores scores;
  KeyOrder<uint32_t> order;
  uint32_t* keys;

  static constexpr KeyOrder<uint32_t> orderOf(Order direction) {
    auto order = KeyOrder<uint32_t>::of(DType::Float32, direction, Zeros::Equal);
    order.nanKey = kMasked - 1;
    return order;
  }
};

// Turns the rows with the best keys into results, and fills them up to k with index -1.
struct NearestResults {
  MaskedScores scores;
  const int32_t* winners;
  size_t winnersPerQuery;  // It may be zero.
  size_t k;
  uint32_t filler;
  uint32_t* values;
  int32_t* indices;

  HIPSORT_PORTABLE int32_t indexAt(size_t i) const {
    if (i % k >= winnersPerQuery) return -1;
    const int32_t row = winners[i / k * winnersPerQuery + i % k];
    return scores.mask.allows(i / k, row) ? row : -1;
  }

  HIPSORT_PORTABLE void store(size_t i, int32_t index) const {
    indices[i] = index;
    values[i] = index == -1 ? filler : scores.bits[i / k * scores.rows + index];
  }
};

}  // namespace hipsort
