// Orders each segment as a row of its own, except the tiny ones, which cost less than a row's
// start.
#include <array>
#include <cstring>
#include <numeric>
#include <variant>

#include "cpu/ops/segments.h"
#include "cpu/ops/sort/sort.h"
#include "cpu/ops/topk/topk.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {
namespace {

constexpr size_t kLongestTiny = 16;

const std::byte* elementAt(const void* data, size_t index, size_t bytes) {
  return static_cast<const std::byte*>(data) + index * bytes;
}
std::byte* elementAt(void* data, size_t index, size_t bytes) {
  return static_cast<std::byte*>(data) + index * bytes;
}

// Where a segment's results go.
Chunk resultsOf(const RaggedSort& op, Chunk segment) {
  if (op.k == 0) return segment;
  return {segment.number, segment.number * op.k, std::min(op.k, segment.count)};
}

std::variant<TopK, ArgSort, Sort, SortPairs> asRow(const RaggedSort& op, Chunk segment) {
  const size_t bytes = bytesOf(op.input.dtype);
  const Rows row{elementAt(op.input.data, segment.first, bytes), op.input.dtype, 1, segment.count,
                 segment.count};
  const Chunk to = resultsOf(op, segment);
  if (op.keys == nullptr) return ArgSort{row, op.order, op.indices + to.first};
  void* keys = elementAt(op.keys, to.first, bytes);
  if (op.k > 0) return TopK{row, to.count, op.order, true, keys, op.indices + to.first};
  if (op.payload == nullptr) return Sort{row, op.order, keys};
  return SortPairs{row,
                   op.order,
                   elementAt(op.payload, segment.first, op.payloadBytes),
                   op.payloadBytes,
                   keys,
                   elementAt(op.sortedPayload, to.first, op.payloadBytes)};
}

Plan planFor(const RaggedSort& op, size_t longest) {
  if (longest <= kLongestTiny) return {1, 0};
  return std::visit([](const auto& row) { return planUpTo(row); }, asRow(op, {0, 0, longest}));
}

template <class Key>
class RaggedKernel {
 public:
  explicit RaggedKernel(const RaggedSort& op)
      : op_(op),
        order_(KeyOrder<Key>::of(op.input.dtype, op.order, op.zeros)),
        input_(static_cast<const Key*>(op.input.data)),
        keys_(static_cast<Key*>(op.keys)) {}

  void order(Chunk segment, const Plan& rowPlan, std::byte* scratch) const {
    const Chunk to = resultsOf(op_, segment);
    if (segment.count <= kLongestTiny) {
      orderTiny(segment, to);
    } else {
      orderAsRow(segment, to, rowPlan, scratch);
    }
    for (size_t i = to.end(); i < to.first + op_.k; ++i) {
      keys_[i] = static_cast<Key>(op_.filler);
      op_.indices[i] = -1;
    }
  }

  void leaveInPlace(size_t first, size_t end) const {
    if (keys_ != nullptr && keys_ != input_) std::copy(input_ + first, input_ + end, keys_ + first);
    if (op_.indices != nullptr) std::iota(op_.indices + first, op_.indices + end, first);
    if (op_.payload != nullptr) copyPayload(first, first, end - first);
  }

 private:
  // Inlined, it would slow the loop over tiny segments.
  [[gnu::noinline]] void orderAsRow(Chunk segment, Chunk to, const Plan& rowPlan,
                                    std::byte* scratch) const {
    std::visit([&](const auto& row) { run(row, rowPlan, scratch); }, asRow(op_, segment));
    if (op_.indices != nullptr && op_.input.offsets != nullptr) {
      const auto start = static_cast<int32_t>(segment.first);
      for (size_t i = to.first; i < to.end(); ++i) op_.indices[i] += start;
    }
  }

  // An element's rank is the number that come before it, which takes no branch to count.
  void orderTiny(Chunk segment, Chunk to) const {
    std::array<Key, kLongestTiny> bits;
    std::array<Key, kLongestTiny> encoded;
    std::array<uint32_t, kLongestTiny> ranks;
    for (size_t i = 0; i < segment.count; ++i) {
      bits[i] = input_[segment.first + i];
      encoded[i] = order_.encode(bits[i]);
      uint32_t rank = 0;
      for (size_t earlier = 0; earlier < i; ++earlier) {
        const uint32_t passes = encoded[i] < encoded[earlier] ? 1 : 0;
        ranks[earlier] += passes;
        rank += 1 - passes;
      }
      ranks[i] = rank;
    }
    const size_t base = op_.input.offsets != nullptr ? segment.first : 0;
    for (size_t i = 0; i < segment.count; ++i) {
      if (ranks[i] >= to.count) continue;
      const size_t at = to.first + ranks[i];
      const bool quieted = op_.zeros == Zeros::Signed && order_.isNan(bits[i]);
      if (keys_ != nullptr) keys_[at] = quieted ? order_.quietNan : bits[i];
      if (op_.indices != nullptr) op_.indices[at] = static_cast<int32_t>(base + i);
      if (op_.payload != nullptr) copyPayload(segment.first + i, at, 1);
    }
  }

  void copyPayload(size_t from, size_t to, size_t count) const {
    withUnsigned(op_.payloadBytes, [&]<class Value>(Value) {
      std::memcpy(static_cast<Value*>(op_.sortedPayload) + to,
                  static_cast<const Value*>(op_.payload) + from, count * sizeof(Value));
    });
  }

  const RaggedSort& op_;
  KeyOrder<Key> order_;
  const Key* input_;
  Key* keys_;
};

}  // namespace

Task prepare(const RaggedSort& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  const SegmentSchedule schedule = SegmentSchedule::of(op.input, kSortedKeysPerThread);
  const size_t aloneBytes = planFor(op, schedule.longestShort).scratchBytes;
  const Plan together = planFor(op, op.input.longest);
  const size_t scratchBytes = std::max(schedule.threads * aloneBytes, together.scratchBytes);
  return segmentedTask(op.input, scratchBytes, [=](const Segments& segments, std::byte* scratch) {
    withUnsigned(bytesOf(segments.dtype), [&]<class Key>(Key) {
      const RaggedKernel<Key> kernel(op);
      if (op.k == 0) {
        forEachOutside(segments,
                       [&](size_t first, size_t end) { kernel.leaveInPlace(first, end); });
      }
      schedule.run(
          segments,
          [&](Chunk segment, size_t worker) {
            kernel.order(segment, kAlone, scratch + worker * aloneBytes);
          },
          [&](Chunk segment) { kernel.order(segment, together, scratch); });
    });
  });
}

}  // namespace hipsort::cpu
