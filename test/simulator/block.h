// Runs one block. Its threads are fibers that take turns at barriers and wave operations, in
// shuffled order: nothing is in lockstep, and a wave runs as far ahead of the others as it may.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace simulator {

// Kernels use one dimension only.
struct Dimension {
  unsigned x;
};

inline Dimension threadIdx, blockIdx, blockDim, gridDim;
inline int warpSize;

// Calls `body` in each of blockDim.x threads. Always from the same host thread.
void runBlock(const std::string& kernelName, const std::function<void()>& body);

// `line` tells one barrier from another.
void barrier(int line);
// All `width` lanes of the caller's part of the wave must take part. `source` counts within it.
uint32_t shuffle(uint32_t value, unsigned source, unsigned width);
uint64_t ballot(bool vote);

}  // namespace simulator
