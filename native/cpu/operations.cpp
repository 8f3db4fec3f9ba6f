#include "cpu/operations.h"

#include "cpu/decoding/operations.h"
#include "cpu/kernels.h"
#include "cpu/pipelines/operations.h"

namespace hipsort::cpu {

Task prepareFamily(const RowOperation& operation) {
  const Plan made = plan(operation);
  return {made.scratchBytes, [=](std::byte* scratch) { run(operation, made, scratch); }};
}

Task prepare(const Operation& operation) {
  return std::visit([](const auto& family) { return prepareFamily(family); }, operation);
}

}  // namespace hipsort::cpu
