// Division by a number that the host knows, as a multiplication. A GPU has no integer divider.
#pragma once

#include <bit>

#include "gpu/vendor/vendor.h"

namespace hipsort::gpu {

class Divisor {
 public:
  explicit Divisor(size_t value)
      : shift_(std::bit_width(value - 1)),
        multiplier_(static_cast<uint64_t>((__uint128_t{1} << (63 + shift_)) / value + 1)) {}

  // Exact for a dividend below 2^63.
  HIPSORT_DEVICE size_t quotientOf(size_t dividend) const {
    return static_cast<size_t>(__uint128_t{2 * dividend} * multiplier_ >> 64) >> shift_;
  }

 private:
  unsigned shift_;
  uint64_t multiplier_;
};

}  // namespace hipsort::gpu
