// Arrays and streams that belong to another addon or process, and lending ours.
#pragma once

#include "runtime/device.h"

namespace hipsort {

// Throws for the CPU. `what` names the call.
backend::Interop& interopOf(Device& device, std::string_view what);

Array wrapMemory(Device& device, uint64_t pointer, DType dtype, const Shape& shape);
Array openSharedMemory(Device& device, const backend::SharedHandle& handle, size_t byteOffset,
                       DType dtype, const Shape& shape);
// The handle names the whole allocation, in which the array starts at its offset.
backend::SharedHandle shareMemory(const Array& array);
std::shared_ptr<Stream> wrapStream(Device& device, uint64_t handle);

}  // namespace hipsort
