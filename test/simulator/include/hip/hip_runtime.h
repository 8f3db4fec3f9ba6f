// HIP's kernel language, for the host's compiler.
#pragma once

#include <bit>

#include "hip/hip_runtime_api.h"
#include "simulator/atomics.h"
#include "simulator/block.h"
#include "simulator/launch.h"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
// One block runs at a time. kernel_symbols.h finds these variables, to count and poison them.
#define __shared__ static
#define HIP_DYNAMIC_SHARED(type, name) \
  type* const name = static_cast<type*>(simulator::dynamicShared());

using dim3 = simulator::Dimension;
using simulator::blockDim;
using simulator::blockIdx;
using simulator::gridDim;
using simulator::threadIdx;
using simulator::warpSize;

struct alignas(16) uint4 {
  uint32_t x, y, z, w;
};

inline uint4 make_uint4(uint32_t x, uint32_t y, uint32_t z, uint32_t w) { return {x, y, z, w}; }

template <class... Parameters, class... Arguments>
void hipLaunchKernelGGL(void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t sharedBytes,
                        hipStream_t stream, Arguments... arguments) {
  simulator::launch({reinterpret_cast<const void*>(kernel), grid.x, block.x, sharedBytes,
                     [=] { kernel(arguments...); }},
                    stream);
}

inline void __syncthreads(int line = __builtin_LINE()) { simulator::barrier(line); }
inline void __threadfence() {}

inline uint32_t __shfl(uint32_t value, int lane, int width = warpSize) {
  return simulator::shuffle(value, lane & (width - 1), width);
}
inline uint32_t __shfl_xor(uint32_t value, int mask, int width = warpSize) {
  const unsigned lane = threadIdx.x & (width - 1);
  return simulator::shuffle(value, mask < width ? lane ^ mask : lane, width);
}
inline uint32_t __shfl_up(uint32_t value, unsigned distance, int width = warpSize) {
  const unsigned lane = threadIdx.x & (width - 1);
  return simulator::shuffle(value, lane >= distance ? lane - distance : lane, width);
}
inline unsigned long long __ballot(int predicate) { return simulator::ballot(predicate != 0); }

inline unsigned __popc(uint32_t bits) { return std::popcount(bits); }
inline unsigned __popcll(unsigned long long bits) { return std::popcount(bits); }
inline int __clz(int bits) { return std::countl_zero(static_cast<uint32_t>(bits)); }
inline int __clzll(long long bits) { return std::countl_zero(static_cast<uint64_t>(bits)); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) >> shift % 32);
}
inline unsigned __ffs(int bits) { return __builtin_ffs(bits); }
inline unsigned __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline uint32_t __float_as_uint(float value) { return std::bit_cast<uint32_t>(value); }
inline float __uint_as_float(uint32_t bits) { return std::bit_cast<float>(bits); }
