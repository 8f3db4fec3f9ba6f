#pragma once

#include "simulator/vendor_sort.h"

namespace hipcub {

struct DeviceSegmentedSort {
  template <class Key, class Value>
  static hipError_t StableSortPairs(void* temporary, size_t& bytes, const Key* keys,
                                    Key* sortedKeys, const Value* values, Value* sortedValues,
                                    int count, int segments, const int* begins, const int* ends,
                                    hipStream_t stream) {
    return simulator::sort({{keys, sortedKeys},
                            {values, sortedValues},
                            count,
                            {{segments, begins, ends}},
                            0,
                            8 * sizeof(Key)},
                           temporary, bytes, stream);
  }
};

}  // namespace hipcub
