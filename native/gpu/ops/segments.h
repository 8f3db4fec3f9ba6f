// Reports bad offsets, for the kernels that find their segments through `Parts`.
#pragma once

#include "gpu/block/item.h"
#include "gpu/runtime/queue.h"
#include "ops/parts.h"

namespace hipsort::gpu {

void checkOffsets(Queue& queue, const Segments& segments);

}  // namespace hipsort::gpu
