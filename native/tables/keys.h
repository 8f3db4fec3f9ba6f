// Normalised keys: the fields of a row become unsigned integers that sort ascending, each in as few
// bits as its values need, and are packed into words. A device then gets little to copy and to
// sort.
#pragma once

#include "common/packed_range.h"
#include "tables/selection.h"

namespace hipsort::tables {

enum class Reading : uint8_t {
  Number,
  Bit,
  // An interval, with 30 days to a month and 24 hours to a day: its whole days, and the rest.
  IntervalDays,
  IntervalNanoseconds,
};

// At most 64 bits of a key. All its nulls are equal.
struct Field {
  Rows rows;
  Reading reading = Reading::Number;
  DType dtype = DType::Uint64;  // Of a number, which starts at byte `at` of its row.
  size_t at = 0;
  bool descending = false;
  bool nanFirst = false;
};

PackedRange measureField(const Tasks& tasks, const Field& field);

struct PackedField {
  Field field;
  PackedRange range;
};

// Packs fields of at most 64 bits in all, the first highest, into uint32 or uint64 `words`. With a
// `stride`, they go that many words apart and big-endian, so that rows of several sort as strings.
void packFields(const Tasks& tasks, std::span<const PackedField> fields, const Buffer& words,
                size_t stride);

}  // namespace hipsort::tables
