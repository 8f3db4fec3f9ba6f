#pragma once

#include "gpu/operations.h"

namespace hipsort::gpu {

Task prepareFamily(const DecodingOperation& operation, const Target& target);

}  // namespace hipsort::gpu
