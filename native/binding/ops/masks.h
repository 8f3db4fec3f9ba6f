// Checks an argument that is a mask.
#pragma once

#include <algorithm>

#include "common/error.h"
#include "common/portable.h"
#include "ops/call_site.h"

namespace hipsort::binding {

inline void requireMaskWords(const View& mask) {
  if (mask.dtype == DType::Int32) return;
  requireDType(mask, DType::Uint32, "; a mask has 32 bits a word, as compare() gives it");
}

// A mask's row covers the elements that count, or all that a padded row has.
inline size_t maskStride(const View& mask, const Rows& input) {
  if (mask.dtype != DType::Uint32) {
    requireDType(mask, DType::Int32, "; pack it into int32 or uint32 words, one bit an element");
  }
  const size_t words = mask.shape.length();
  const size_t least = ceilDiv<size_t>(input.width, 32);
  const auto fits = [&](size_t count) {
    return count >= least && count <= ceilDiv<size_t>(input.stride, 32);
  };
  if (input.count == 0 ? words == 0 : words % input.count == 0 && fits(words / input.count)) {
    return words / std::max<size_t>(input.count, 1);
  }
  if (fits(words)) return 0;
  fail(ErrorCode::InvalidArgValue, "mask must have ", least, " words, one bit an element",
       input.count > 1 ? concat(", or that many for each of the ", input.count, " rows") : "",
       ", but has ", words);
}

}  // namespace hipsort::binding
