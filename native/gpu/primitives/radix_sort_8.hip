#include "gpu/primitives/radix_sort.h"

namespace hipsort::gpu {

template struct RadixSort<uint8_t>;
template vendor::Status BareSort::radix<uint8_t>(Temporary&, vendor::Stream) const;

}  // namespace hipsort::gpu
