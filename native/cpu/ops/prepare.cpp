#include "cpu/ops/prepare.h"

#include "cpu/ops/sampling/prepare.h"
#include "cpu/ops/sort/prepare.h"
#include "cpu/runtime/task.h"

namespace hipsort::cpu {

Task prepareFamily(const RowOperation& operation) {
  const Plan made = plan(operation);
  return {made.scratchBytes, [=](std::byte* scratch) { run(operation, made, scratch); }};
}

Task prepare(const Operation& operation) {
  return std::visit([](const auto& family) { return prepareFamily(family); }, operation);
}

}  // namespace hipsort::cpu
