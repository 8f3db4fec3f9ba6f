#pragma once

#include "gpu/ops/prepare.h"

namespace hipsort::gpu {

Task prepareTask(const RaggedSort& op, const Target& target);
Task prepareTask(const LexSort& op, const Target& target);
Task prepareTask(const Scan& op, const Target& target);
Task prepareTask(const Reduce& op, const Target& target);

inline Task prepareFamily(const PipelineOperation& operation, const Target& target) {
  return std::visit([&](const auto& op) { return prepareTask(op, target); }, operation);
}

}  // namespace hipsort::gpu
