#pragma once

#include "hipcub/util_type.hpp"
#include "simulator/vendor_sort.h"

namespace hipcub {

struct DeviceSegmentedRadixSort {
  template <class Key>
  static hipError_t SortKeys(void* temporary, size_t& bytes, DoubleBuffer<Key>& keys, int count,
                             int segments, const int* begins, const int* ends, int beginBit,
                             int endBit, hipStream_t stream) {
    return simulator::sort({keys, {}, count, {{segments, begins, ends}}, beginBit, endBit},
                           temporary, bytes, stream);
  }

  template <class Key, class Value>
  static hipError_t SortPairs(void* temporary, size_t& bytes, DoubleBuffer<Key>& keys,
                              DoubleBuffer<Value>& values, int count, int segments,
                              const int* begins, const int* ends, int beginBit, int endBit,
                              hipStream_t stream) {
    return simulator::sort({keys, values, count, {{segments, begins, ends}}, beginBit, endBit},
                           temporary, bytes, stream);
  }

  template <class Key, class Value>
  static hipError_t SortPairs(void* temporary, size_t& bytes, const Key* keys, Key* sortedKeys,
                              const Value* values, Value* sortedValues, int count, int segments,
                              const int* begins, const int* ends, int beginBit, int endBit,
                              hipStream_t stream) {
    return simulator::sort({{keys, sortedKeys},
                            {values, sortedValues},
                            count,
                            {{segments, begins, ends}},
                            beginBit,
                            endBit},
                           temporary, bytes, stream);
  }
};

}  // namespace hipcub
