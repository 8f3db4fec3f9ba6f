// Sampling's shared code is inlined into kernels many times over. These keep that short and quick.
#pragma once

#include "common/portable.h"

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define HIPSORT_NO_UNROLL _Pragma("unroll 1")
#else
#define HIPSORT_NO_UNROLL
#endif

// Moves a rare branch out of the way of instruction fetches.
#define HIPSORT_UNLIKELY(condition) __builtin_expect(condition, 0)
