#include "gpu/decoding/operations.h"

#include "core/error.h"

namespace hipsort::gpu {

Task prepareFamily(const DecodingOperation& /*operation*/, const Target& /*target*/) {
  fail(ErrorCode::InvalidArgValue, "lengths are not supported yet");
}

}  // namespace hipsort::gpu
