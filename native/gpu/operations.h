// Turns an operation into a task, by way of the planner.
#pragma once

#include <string_view>

#include "core/operation.h"
#include "gpu/context.h"
#include "gpu/plan.h"
#include "gpu/task.h"

namespace hipsort::gpu {

struct Target {
  Context& context;
  Hardware hardware;
  std::string_view forcedAlgorithm;
  bool recorded;
};

Task prepare(const Operation& operation, const Target& target);

}  // namespace hipsort::gpu
