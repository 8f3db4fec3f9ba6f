// Sampling's loops are short and inlined in many places, where a GPU compiler would unroll each
// copy.
#pragma once

#include "common/portable.h"

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define HIPSORT_NO_UNROLL _Pragma("unroll 1")
#else
#define HIPSORT_NO_UNROLL
#endif
