// Casts as a piece of another operation.
#pragma once

#include "binding/call.h"

namespace hipsort::binding {

// `view` in `dtype`: itself, or a temporary copy.
View castTo(Call& call, const View& view, DType dtype);

}  // namespace hipsort::binding
