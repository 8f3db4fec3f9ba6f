#include "simulator/vendor_sort.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <span>
#include <vector>

#include "simulator/graphs.h"
#include "simulator/settings.h"

namespace simulator {
namespace {

// The fewest segments at which rocPRIM, on some GPU and for some type, reads counts on the host.
constexpr int kSegmentsThatWait = 5;

using Bytes = std::span<std::byte>;

// Differs from call to call, so that a size from another query is too small.
size_t temporaryBytesOf(const SortCall& call) {
  // rocPRIM takes a null buffer to mean that there is no spare, and asks for room to make one.
  const size_t spareBytes = call.keys.selector != nullptr && call.keys.output == nullptr
                                ? (call.keys.elementBytes + call.values.elementBytes) * call.count
                                : 0;
  return 256 + spareBytes + static_cast<size_t>(call.count) / 4 + call.values.elementBytes +
         (call.segments ? 8 * static_cast<size_t>(call.segments->count) : 0);
}

void requireApart(const SortCall& call, Bytes temporary) {
  const size_t keyBytes = call.keys.elementBytes * call.count;
  const size_t valueBytes = call.values.elementBytes * call.count;
  const std::array<Bytes, 5> buffers{{{call.keys.output, keyBytes},
                                      {call.values.output, valueBytes},
                                      temporary,
                                      {call.keys.input, keyBytes},
                                      {call.values.input, valueBytes}}};
  const size_t written = call.keys.selector != nullptr ? 5 : 3;
  for (size_t i = 0; i < written; ++i) {
    for (size_t j = i + 1; j < buffers.size(); ++j) {
      const auto a = buffers[i];
      const auto b = buffers[j];
      if (a.data() < b.data() + b.size() && b.data() < a.data() + a.size()) {
        violation("a vendor's sort got buffers that overlap");
      }
    }
  }
}

// Where each output comes from; -1 outside the segments.
std::vector<int> sortedOrder(const SortCall& call) {
  std::vector<uint64_t> keys(call.count);
  const size_t keyBytes = call.keys.elementBytes;
  for (size_t i = 0; i < keys.size(); ++i) {
    std::memcpy(&keys[i], call.keys.input + i * keyBytes, keyBytes);
    keys[i] <<= 64 - call.endBit;
  }
  const int zero = 0;
  const Segments segments = call.segments.value_or(Segments{1, &zero, &call.count});
  std::vector<int> order(call.count, -1);
  for (int i = 0; i < segments.count; ++i) {
    const int begin = segments.begins[i];
    const int end = segments.ends[i];
    if (begin < 0 || end < begin || end > call.count) violation("a segment lies outside the keys");
    std::iota(order.begin() + begin, order.begin() + end, begin);
    std::stable_sort(order.begin() + begin, order.begin() + end,
                     [&](int a, int b) { return keys[a] < keys[b]; });
  }
  return order;
}

void reorder(const SortColumn& column, const std::vector<int>& order, bool endsInInput) {
  const size_t size = column.elementBytes;
  if (size == 0) return;
  const std::vector<std::byte> source(column.input, column.input + size * order.size());
  if (column.selector != nullptr) {
    poison(column.input, source.size());
    poison(column.output, source.size());
  }
  std::byte* const result = endsInInput ? column.input : column.output;
  for (size_t i = 0; i < order.size(); ++i) {
    if (order[i] >= 0) std::memcpy(result + i * size, &source[order[i] * size], size);
  }
}

}  // namespace

hipError_t sort(const SortCall& call, void* temporary, size_t& bytes, hipStream_t stream) {
  if (call.beginBit != 0) violation("begin_bit must be 0: rocPRIM loses keys with another");
  if (call.endBit < 1 || static_cast<size_t>(call.endBit) > 8 * call.keys.elementBytes) {
    violation("end_bit lies outside the key");
  }
  if (call.count < 0 || (call.segments && call.segments->count < 0)) {
    violation("a count overflowed int");
  }
  if (temporary == nullptr) {
    bytes = temporaryBytesOf(call);
    return hipSuccess;
  }
  if (bytes < temporaryBytesOf(call)) violation("a vendor's sort got too little temporary storage");
  const Bytes storage(static_cast<std::byte*>(temporary), bytes);
  requireApart(call, storage);
  if (call.segments && call.segments->count >= kSegmentsThatWait) {
    refuseUnderCapture("a segmented sort", stream);
  }
  // rocPRIM clears its counters with a memset.
  if (isCapturing(stream) && replaysMemsetsWrongly()) return hipSuccess;
  if (settings().fault == Fault::EmptySorts) return hipSuccess;
  if (settings().fault == Fault::EmptyWideSorts && call.keys.elementBytes == 8) return hipSuccess;

  const bool endsInInput = call.keys.selector != nullptr && generator()() % 2 == 0;
  for (int* selector : {call.keys.selector, call.values.selector}) {
    if (selector != nullptr && !endsInInput) *selector ^= 1;
  }
  static_cast<void>(enqueue(stream, [=] {
    poison(storage.data(), storage.size());
    const std::vector<int> order = sortedOrder(call);
    reorder(call.keys, order, endsInInput);
    reorder(call.values, order, endsInInput);
  }));
  // rocPRIM reads the last error after its launches, whoever caused it.
  return hipGetLastError();
}

}  // namespace simulator
