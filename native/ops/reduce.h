// One value a segment: sum, mean, argmax and argmin.
#pragma once

#include "ops/mask.h"
#include "ops/segments.h"

namespace hipsort {

enum class Reduction : uint8_t { Sum, Mean, ArgMax, ArgMin };

struct Reduce {
  Segments input;
  Reduction kind;
  void* results;
  bool nanLast = false;           // For argmax and argmin.
  ErrorWord* overflow = nullptr;  // Needed for a sum of 64-bit integers.
  IndexedMask valid{};            // The elements to reduce. Only a mean needs the index.
};

}  // namespace hipsort
