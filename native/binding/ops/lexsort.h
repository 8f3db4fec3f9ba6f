// lexsort as a piece of another operation.
#pragma once

#include <span>

#include "binding/call.h"
#include "common/key_order.h"

namespace hipsort::binding {

// The columns have one shape, and aren't empty.
void runLexSort(Call& call, std::span<const View> columns, std::span<const Order> orders,
                int32_t* indices);

}  // namespace hipsort::binding
