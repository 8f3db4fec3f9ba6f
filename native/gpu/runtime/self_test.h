// Sorts known keys on a device before its first use. A build that doesn't suit the GPU can have
// kernels that do nothing and report success.
#pragma once

#include "runtime/backend.h"

namespace hipsort::gpu {

// Throws DeviceUnavailable unless every algorithm gives the right answer.
void requireRightAnswers(backend::Driver& driver);

}  // namespace hipsort::gpu
