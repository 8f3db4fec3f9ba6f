// How operations combine their inputs' validity, and make their outputs'.
#pragma once

#include "binding/pipeline.h"

namespace hipsort::binding {

// An element is valid if it is so in both.
Validity bothOf(Pipeline& pipeline, Validity a, Validity b, size_t length);

// The validity of `x`, with what a `mask` option leaves out as nulls.
Validity maskedValidity(Pipeline& pipeline, const View& x, Mask mask);

// A flat mask of rows as users have it: each row starts a new word.
const uint32_t* maskOfRows(Pipeline& pipeline, const uint32_t* flat, const Rows& rows);

// A null mask stays null.
IndexedMask indexed(Pipeline& pipeline, const uint32_t* mask, size_t length);

// The validity of what `gather` takes from an array, whose own is `validity`.
Validity gathered(Pipeline& pipeline, Validity validity, GatheredBits gather);

// Each of `count` elements, `times` times in a row.
Validity repeated(Pipeline& pipeline, Validity validity, size_t count, size_t times);

// For results with one entry a row. A row of nothing but padding, as `take` makes, gives padding.
Validity validityOfRows(Pipeline& pipeline, const View& x, Validity validity);

}  // namespace hipsort::binding
