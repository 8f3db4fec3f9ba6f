// Top-k and the three sorts as one job: put each row in order, and write out the first k.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/planner/plan.h"
#include "ops/topk.h"

namespace hipsort::gpu {

struct PartialSort {
  Rows input;
  Order order;
  Zeros zeros;
  size_t k;
  bool sorted = true;

  // Outputs of k elements a row. Null ones aren't wanted.
  void* keys = nullptr;
  int32_t* indices = nullptr;
  void* sortedPayload = nullptr;

  const void* payload = nullptr;
  size_t payloadBytes = 0;

  // `keys` and `indices` already hold each row's winners, lowest index first. A sort then orders
  // those in place, and reads `input` only for bits that a key doesn't keep.
  bool preselected = false;

  bool recorded = false;
  // Elements past a row's length, and masked ones, get the last key, and may be left in the output.
  const int32_t* lengths = nullptr;  // One a row, or null.
  Mask mask{};                       // Only for a sorted top-k.

  static PartialSort of(const TopK& op) {
    return {op.input, op.order, Zeros::Equal, op.k, op.sorted, op.values, op.indices};
  }

  uint32_t lastIndex() const { return static_cast<uint32_t>(input.width - 1); }
  bool isArgsort() const { return keys == nullptr && lengths == nullptr && k == input.width; }
  bool needsIndices() const { return indices != nullptr || payload != nullptr; }

  Problem problem() const {
    const size_t bytes = bytesOf(input.dtype);
    const size_t starts =
        reinterpret_cast<uintptr_t>(input.data) | (input.count > 1 ? input.stride * bytes : 0);
    return {input.count,
            preselected ? k : input.width,
            k,
            bytes,
            sorted,
            needsIndices(),
            starts % kVectorBytes == 0,
            recorded,
            preselected || keys == input.data};
  }
};

}  // namespace hipsort::gpu
