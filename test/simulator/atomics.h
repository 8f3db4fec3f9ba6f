// Atomics on global or shared memory. Threads take turns only at barriers and wave operations, so
// a plain update will do.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace simulator {

// The integers that HIP and CUDA both take. uint64_t is `unsigned long`, which CUDA doesn't.
template <class T>
concept AtomicWord =
    std::same_as<T, int> || std::same_as<T, unsigned> || std::same_as<T, unsigned long long>;

}  // namespace simulator

#define SIMULATOR_ATOMIC(name, update)               \
  template <simulator::AtomicWord T>                 \
  T name(T* target, std::type_identity_t<T> value) { \
    return std::exchange(*target, update);           \
  }

SIMULATOR_ATOMIC(atomicAdd, *target + value)
SIMULATOR_ATOMIC(atomicSub, *target - value)
SIMULATOR_ATOMIC(atomicAnd, value&* target)
SIMULATOR_ATOMIC(atomicOr, *target | value)
SIMULATOR_ATOMIC(atomicXor, *target ^ value)
SIMULATOR_ATOMIC(atomicExch, value)
SIMULATOR_ATOMIC(atomicMin, value < *target ? value : *target)
SIMULATOR_ATOMIC(atomicMax, *target < value ? value : *target)

inline float atomicAdd(float* target, float value) {
  return std::exchange(*target, *target + value);
}

template <simulator::AtomicWord T>
T atomicCAS(T* target, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return std::exchange(*target, *target == expected ? value : *target);
}
