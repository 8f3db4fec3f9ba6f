#include "cpu/decoding/operations.h"

#include "core/error.h"

namespace hipsort::cpu {

Task prepareFamily(const DecodingOperation& /*operation*/) {
  fail(ErrorCode::InvalidArgValue, "lengths are not supported yet");
}

}  // namespace hipsort::cpu
