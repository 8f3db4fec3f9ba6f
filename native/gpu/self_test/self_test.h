// Runs the kernels on small known inputs before a device's first use. A build that doesn't suit the
// GPU can have kernels that do nothing and report success.
#pragma once

#include "runtime/backend.h"

namespace hipsort::gpu {

// Throws DeviceUnavailable unless every answer is right.
void requireRightAnswers(backend::Driver& driver);

}  // namespace hipsort::gpu
