#include "gpu/operations.h"

#include "gpu/decoding/operations.h"
#include "gpu/pipelines/operations.h"
#include "gpu/row_operations.h"

namespace hipsort::gpu {

Task prepare(const Operation& operation, const Target& target) {
  return std::visit([&](const auto& family) { return prepareFamily(family, target); }, operation);
}

}  // namespace hipsort::gpu
