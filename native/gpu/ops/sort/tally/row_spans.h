// Divides the row of a tally among blocks. Even a short row gets many, since their time is mostly
// latency.
#pragma once

#include "gpu/ops/sort/tile_spans.h"

namespace hipsort::gpu {

struct RowSpans {
  uint32_t length;
  uint32_t each;
  uint32_t count;

  static RowSpans of(size_t length, size_t mostSpans, size_t multiple = kSpanThreads) {
    const size_t each = roundUp(ceilDiv(length, mostSpans), multiple);
    return {static_cast<uint32_t>(length), static_cast<uint32_t>(each),
            static_cast<uint32_t>(ceilDiv(length, each))};
  }

  static RowSpans of(size_t length, const Hardware& hardware) {
    return of(length, size_t{kSpansPerUnit} * hardware.computeUnits);
  }

  Grid grid(size_t sharedBytes = 0) const { return {count, kSpanThreads, sharedBytes}; }

  HIPSORT_DEVICE Range<uint32_t> at(size_t number) const {
    const uint32_t first = static_cast<uint32_t>(number) * each;
    return {first, first + lesser(each, length - first)};
  }
};

// A thread's elements of the tile that starts a span. The block takes neighbours in each turn.
template <unsigned kTurns>
struct StripedShare {
  static constexpr uint32_t kTile = kTurns * kSpanThreads;

  Range<uint32_t> span;

  HIPSORT_DEVICE uint32_t position(unsigned turn) const {
    return span.least + threadIdx.x + turn * kSpanThreads;
  }
  HIPSORT_DEVICE bool has(unsigned turn) const { return position(turn) < span.most; }
  HIPSORT_DEVICE bool anyHas(unsigned turn) const {
    return span.least + turn * kSpanThreads < span.most;
  }
  HIPSORT_DEVICE uint32_t turns() const {
    return lesser(ceilDiv(span.most - lesser(span.most, position(0)), kSpanThreads), kTurns);
  }
  HIPSORT_DEVICE void advance() { span.least += kTile; }

  // Turns past the end hold any key.
  template <class Key>
  HIPSORT_DEVICE void read(Word<Key> (&keys)[kTurns], const KeyArray<Key>& array) const {
    const Key* const own = array.data + position(0);
    const uint32_t count = turns();
#pragma unroll
    for (unsigned i = 0; i < kTurns; ++i) keys[i] = i < count ? own[i * kSpanThreads] : Key{0};
    array.encode(keys);
  }
};

}  // namespace hipsort::gpu
