#define HIPSORT_WITH_CUB
#include "gpu/primitives.h"

namespace hipsort::gpu {

vendor::Status BareSort::segmentedMerge(Temporary& temporary, vendor::Stream stream) const {
  return vendor_cub::DeviceSegmentedSort::StableSortPairs(
      temporary.data, temporary.bytes, static_cast<const uint32_t*>(operation.input.data),
      static_cast<uint32_t*>(operation.sortedKeys), operation.payload, operation.sortedPayload,
      count(), segments(), offsets, ends(), stream);
}

}  // namespace hipsort::gpu
