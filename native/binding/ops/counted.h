// The arguments of a result whose length depends on the data: `count`, and the `size` option.
#pragma once

#include "binding/arguments.h"
#include "ops/nonzero.h"

namespace hipsort::binding {

struct CountArguments {
  Arguments& call;
  Output count = call.output("out.count");
  std::optional<double> size = call.optionalNumber("size");

  // Makes `count`, for one thing a set bit, and settles the `size` that the other outputs have: the
  // count itself on the host, and otherwise the option or `most`. The caller adds its lists.
  NonZero start(const uint32_t* mask, size_t words, size_t most) const;
};

}  // namespace hipsort::binding
