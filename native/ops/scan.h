// Prefix sums: cumsum.
#pragma once

#include "ops/mask.h"
#include "ops/segments.h"

namespace hipsort {

// Elements outside every segment are copied, in the type of the sums.
struct Scan {
  Segments input;
  bool exclusive;
  void* sums;
  ErrorWord* overflow = nullptr;    // Needed for 64-bit integers.
  const uint32_t* valid = nullptr;  // An element whose bit is clear is taken as zero.
};

}  // namespace hipsort
