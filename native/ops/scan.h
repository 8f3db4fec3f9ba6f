// Prefix sums: cumsum.
#pragma once

#include "ops/segments.h"

namespace hipsort {

// Elements outside every segment are copied, in the type of the sums.
struct Scan {
  Segments input;
  bool exclusive;
  void* sums;
  ErrorWord* overflow = nullptr;  // Needed for 64-bit integers.
};

}  // namespace hipsort
