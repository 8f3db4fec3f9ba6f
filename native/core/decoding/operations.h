// The operations of a decode loop. core/operation.h says what a backend may trust.
#pragma once

#include <variant>

#include "core/row_operations.h"

namespace hipsort {

// Top-k of each row's first `lengths[row]` elements, filled up with index -1. k may pass the width.
struct PrefixTopK {
  TopK topk;
  const int32_t* lengths;
  FaultWord* fault;
};

using DecodingOperation = std::variant<PrefixTopK>;

}  // namespace hipsort
