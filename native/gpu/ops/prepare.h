// Turns an operation into a task, by way of the planner.
#pragma once

#include <string_view>

#include "gpu/planner/plan.h"
#include "gpu/runtime/context.h"
#include "gpu/runtime/task.h"
#include "ops/operation.h"

namespace hipsort::gpu {

struct Target {
  Context& context;
  Hardware hardware;
  std::string_view forcedAlgorithm;
  bool recorded;
};

Task prepare(const Operation& operation, const Target& target);

}  // namespace hipsort::gpu
