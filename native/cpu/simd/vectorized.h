// Compiles a plain loop once for each instruction set, and runs the one in use. The compiler may
// not reorder or fuse arithmetic, so all of them give the same bits.
#pragma once

#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {

// All that `body` calls is inlined into these. What can't be stays at the baseline, which is safe.
#ifdef HIPSORT_X86_ISAS
template <class Body>
[[gnu::target("avx2,bmi,bmi2,popcnt"), gnu::flatten]] auto runWithAvx2(const Body& body) {
  return body();
}

template <class Body>
[[gnu::target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl"), gnu::flatten]] auto
runWithAvx512(const Body& body) {
  return body();
}
#endif

// Call isa() while preparing, since a bad HIPSORT_CPU_ISA must throw there.
template <class Body>
auto vectorized(const Body& body) {
#ifdef HIPSORT_X86_ISAS
  if (isa().name == "avx512") return runWithAvx512(body);
  if (isa().name == "avx2") return runWithAvx2(body);
#endif
  return body();
}

}  // namespace hipsort::cpu
