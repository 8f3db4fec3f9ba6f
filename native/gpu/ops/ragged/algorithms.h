// The algorithms for segments, one per file.
#pragma once

#include "gpu/runtime/task.h"
#include "ops/sort.h"

namespace hipsort::gpu {

// raggedSelect keeps k of each piece of about 4,000, so a larger k would rule out too little.
inline constexpr size_t kMostRaggedSelected = 1024;
inline constexpr size_t kSurelyRaggedSelected = 256;

Task raggedSelect(const RaggedSort& op, const Hardware& hardware);
Task raggedSort(const RaggedSort& op, const Hardware& hardware);

}  // namespace hipsort::gpu
