#pragma once

#include <array>
#include <bit>

#include "hip/hip_runtime.h"

namespace hipcub {

// Joins in rocPRIM's order, which decides how floats round: within each 16 lanes, and then across.
template <class T, int kLanes>
class WarpScan {
  static_assert(kLanes == 32, "Any other size needs storage, or is too wide for RDNA.");

 public:
  struct TempStorage {};

  explicit WarpScan(TempStorage& /*storage*/) {}

  template <class Join>
  void InclusiveScan(T input, T& output, Join join) {
    const unsigned lane = threadIdx.x % kLanes;
    output = input;
    for (unsigned distance = 1; distance < 16; distance *= 2) {
      const T earlier = from(output, lane - distance);
      if (lane % 16 >= distance) output = join(earlier, output);
    }
    const T firstHalf = from(output, 15);
    if (lane >= 16) output = join(firstHalf, output);
  }

  template <class Join>
  void InclusiveScan(T input, T& output, Join join, T& aggregate) {
    InclusiveScan(input, output, join);
    aggregate = from(output, kLanes - 1);
  }

 private:
  static T from(T value, unsigned lane) {
    auto words = std::bit_cast<std::array<uint32_t, sizeof(T) / 4>>(value);
    for (uint32_t& word : words) word = simulator::shuffle(word, lane % kLanes, kLanes);
    return std::bit_cast<T>(words);
  }
};

}  // namespace hipcub
