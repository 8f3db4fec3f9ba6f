// Scores of one query.
#pragma once

#include "gpu/runtime/task.h"
#include "ops/scores.h"

namespace hipsort::gpu {

// `norm` is the query's, or null where the scores need none.
void scoreOneQuery(Queue& queue, const Scores& op, const Norm* norm, const Hardware& hardware);

}  // namespace hipsort::gpu
