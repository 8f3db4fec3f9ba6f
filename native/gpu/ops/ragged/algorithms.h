// The algorithms for segments and masked rows, one per file.
#pragma once

#include "gpu/runtime/task.h"
#include "ops/sort.h"

namespace hipsort::gpu {

// raggedSelect ranks its winners by counting, which takes time quadratic in k.
inline constexpr size_t kMostRaggedSelected = 256;

Task raggedSelect(const RaggedSort& op, const Hardware& hardware);
Task raggedSort(const RaggedSort& op, const Hardware& hardware);

}  // namespace hipsort::gpu
