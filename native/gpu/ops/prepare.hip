#include "gpu/ops/prepare.h"

#include "gpu/ops/sampling/prepare.h"
#include "gpu/ops/sort/choice.h"
#include "gpu/ops/sort/prepare.h"

namespace hipsort::gpu {

Task prepare(const Operation& operation, const Target& target) {
  return std::visit([&](const auto& family) { return prepareFamily(family, target); }, operation);
}

}  // namespace hipsort::gpu
