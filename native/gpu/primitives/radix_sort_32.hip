#define HIPSORT_WITH_CUB
#include "gpu/primitives/radix_sort.h"

namespace hipsort::gpu {

template struct RadixSort<uint32_t>;
template vendor::Status BareSort::radix<uint32_t>(Temporary&, vendor::Stream) const;

}  // namespace hipsort::gpu
