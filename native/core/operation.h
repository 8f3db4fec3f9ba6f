// Operations as checked values. Validation makes them; backends trust them. Each has at least one
// output element, outputs are dense, and pointers are aligned to their element size only.
#pragma once

#include <variant>

#include "core/decoding/operations.h"
#include "core/pipelines/operations.h"
#include "core/row_operations.h"

namespace hipsort {

using Operation = std::variant<RowOperation, DecodingOperation, PipelineOperation>;

}  // namespace hipsort
