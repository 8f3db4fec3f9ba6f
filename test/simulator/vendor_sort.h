// Stands in for hipCUB's sorts. It refuses each call that rocPRIM gets wrong or doesn't check, and
// spoils all that a real sort may spoil.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>

#include "hip/hip_runtime_api.h"
#include "hipcub/util_type.hpp"

namespace simulator {

struct SortColumn {
  std::byte* input = nullptr;
  std::byte* output = nullptr;
  size_t elementBytes = 0;
  int* selector = nullptr;  // A double buffer's. The sort may then end in either half.

  SortColumn() = default;

  template <class T>
  SortColumn(const T* from, T* to)
      : input(reinterpret_cast<std::byte*>(const_cast<T*>(from))),
        output(reinterpret_cast<std::byte*>(to)),
        elementBytes(sizeof(T)) {}

  template <class T>
  SortColumn(hipcub::DoubleBuffer<T>& buffer) : SortColumn(buffer.Current(), buffer.Alternate()) {
    selector = &buffer.selector;
  }
};

// Unsigned only: hipCUB's versions differ on half types, and order NaNs by their bits.
struct KeyColumn : SortColumn {
  template <std::unsigned_integral T>
  KeyColumn(const T* from, T* to) : SortColumn(from, to) {}

  template <std::unsigned_integral T>
  KeyColumn(hipcub::DoubleBuffer<T>& buffer) : SortColumn(buffer) {}
};

struct Segments {
  int count;
  const int* begins;
  const int* ends;
};

struct SortCall {
  KeyColumn keys;
  SortColumn values;
  int count;
  std::optional<Segments> segments;
  int beginBit;
  int endBit;
};

// With null `temporary`, only sets `bytes`.
hipError_t sort(const SortCall& call, void* temporary, size_t& bytes, hipStream_t stream);

}  // namespace simulator
