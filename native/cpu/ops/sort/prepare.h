#pragma once

#include "cpu/ops/prepare.h"

namespace hipsort::cpu {

Task prepareTask(const RaggedSort& op);
Task prepareTask(const LexSort& op);
Task prepareTask(const Scan& op);
Task prepareTask(const Reduce& op);

inline Task prepareFamily(const PipelineOperation& operation) {
  return std::visit([](const auto& op) { return prepareTask(op); }, operation);
}

}  // namespace hipsort::cpu
