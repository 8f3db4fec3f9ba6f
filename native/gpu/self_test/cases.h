// The self-test's cases. They run whenever an AMD device opens, so keep their inputs small.
#pragma once

#include "gpu/self_test/trial.h"

namespace hipsort::gpu {

void tryPlannedAlgorithms(Trial& trial);
void tryOrdering(Trial& trial);
void tryColumns(Trial& trial);
void trySampling(Trial& trial);

}  // namespace hipsort::gpu
