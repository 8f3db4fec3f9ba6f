// Checks that operations with one array for each row of another share.
#pragma once

#include "ops/call_site.h"

namespace hipsort::binding {

// `view` with a row for each row of `x`, or in any shape if `x` is flat. A typed array has no
// shape, so its elements are dealt out evenly.
View rowByRowWith(const View& view, const View& x);

}  // namespace hipsort::binding
