#pragma once

#include "gpu/ops/prepare.h"

namespace hipsort::gpu {

Task prepareTask(const PrefixTopK& op, const Target& target);
Task prepareTask(const Sample& op, const Target& target);

inline Task prepareFamily(const DecodingOperation& operation, const Target& target) {
  return std::visit([&](const auto& op) { return prepareTask(op, target); }, operation);
}

}  // namespace hipsort::gpu
