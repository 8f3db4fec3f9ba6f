// Checks an argument that is a mask.
#pragma once

#include "ops/call_site.h"

namespace hipsort::binding {

inline void requireMaskWords(const View& mask) {
  if (mask.dtype == DType::Int32) return;
  requireDType(mask, DType::Uint32, "; a mask has 32 bits a word, as compare() gives it");
}

}  // namespace hipsort::binding
