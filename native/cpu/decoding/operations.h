#pragma once

#include "cpu/operations.h"

namespace hipsort::cpu {

Task prepareFamily(const DecodingOperation& operation);

}  // namespace hipsort::cpu
