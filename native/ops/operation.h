// Operations as checked values. Validation makes them; backends trust them. Each has at least one
// output element, outputs are dense, and pointers are aligned to their element size only.
#pragma once

#include <variant>

#include "ops/rows.h"
#include "ops/sampling/sample.h"
#include "ops/segments.h"

namespace hipsort {

using Operation = std::variant<RowOperation, DecodingOperation, PipelineOperation>;

}  // namespace hipsort
