#pragma once

#include "gpu/ops/sort/algorithms.h"
#include "ops/runs.h"

namespace hipsort::gpu {

SkippableTask listRuns(const ListRuns& op, const Hardware& hardware);

}  // namespace hipsort::gpu
