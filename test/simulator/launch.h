// Checks a launch against AMD's limits, and runs its blocks one at a time in shuffled order.
#pragma once

#include <cstddef>
#include <functional>

#include "hip/hip_runtime_api.h"

namespace simulator {

inline constexpr size_t kMostThreads = 1024;

struct Launch {
  const void* kernel;
  unsigned blocks;
  unsigned threads;
  size_t dynamicSharedBytes;
  std::function<void()> body;
};

void launch(Launch work, hipStream_t stream);

// Exactly the size that the running launch asked for.
void* dynamicShared();

}  // namespace simulator
