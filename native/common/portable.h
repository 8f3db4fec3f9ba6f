// Small pieces that host code and GPU kernels share.
#pragma once

#if defined(__CUDACC__) || defined(__HIP__)
#define HIPSORT_PORTABLE __attribute__((host)) __attribute__((device))
#else
#define HIPSORT_PORTABLE
#endif

// For what the CPU's vector loops share too. cpu/simd/vector.h says why that must be inlined.
#define HIPSORT_ALWAYS_INLINE HIPSORT_PORTABLE inline __attribute__((always_inline))

namespace hipsort {

template <class T>
HIPSORT_PORTABLE constexpr T ceilDiv(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
HIPSORT_PORTABLE constexpr T roundUp(T value, T multiple) {
  return ceilDiv(value, multiple) * multiple;
}

}  // namespace hipsort
