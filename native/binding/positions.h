// Any result fits any input: operations see indices, offsets and lengths as int32.
#pragma once

#include "binding/call.h"

namespace hipsort::binding {

// `view` as int32, from any 32- or 64-bit integer type or from float64. A value that doesn't fit is
// refused now or, if it is resident, fails the call's outputs.
View positionsOf(Call& call, const View& view);

}  // namespace hipsort::binding
