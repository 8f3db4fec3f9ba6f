#pragma once

#include "cpu/ops/prepare.h"

namespace hipsort::cpu {

Task prepareTask(const PrefixTopK& op);
Task prepareTask(const Sample& op);

inline Task prepareFamily(const DecodingOperation& operation) {
  return std::visit([](const auto& op) { return prepareTask(op); }, operation);
}

}  // namespace hipsort::cpu
