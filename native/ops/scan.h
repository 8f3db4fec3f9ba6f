// Prefix sums: cumsum.
#pragma once

#include "ops/segments.h"

namespace hipsort {

// Elements outside every segment are copied, in the type of the sums.
struct Scan {
  Segments input;
  bool exclusive;
  void* sums;
};

}  // namespace hipsort
