// argmax and argmin, as the first place of the least ordinal.
#include <array>

#include "cpu/ops/reduce.h"

namespace hipsort::cpu {
namespace {

template <class Key>
class BestReducer {
 public:
  using T = Ordinal<Key>;

  // The stretch that holds the least ordinal so far.
  struct Partial {
    T least;
    size_t first;
    size_t count;
  };

  BestReducer(const Reduce& op, Order order)
      : op_(op), order_(KeyOrder<Key>::of(op.input.dtype, order, Zeros::Equal)) {}

  // Finding only the least ordinal of a group is quicker than finding its place too.
  Partial of(Chunk block) const {
    constexpr size_t kGroup = 1024;
    const size_t first = firstSetBit(op_.valid.words, block.first, block.end());
    const size_t groups = (block.end() - first) / kGroup;
    // Integers of 32 or 64 bits are searched as quickly in one pass.
    const bool isPlain = sizeof(Key) == sizeof(T) && order_.floatMask == 0;
    if (groups < 4 || (isPlain && op_.valid.words == nullptr))
      return search(first, block.end() - first);
    // The first key that counts stands in for those that don't, since no later tie can beat it.
    const Keys<Key> keys = keysAt(first, groups * kGroup);
    std::array<T, kBlockElements / kGroup> least;
    keyLoops<Key>().leastOfGroups(keys, {op_.valid.words, first, *keys.data}, kGroup, least.data());
    const T* best = std::min_element(least.data(), least.data() + groups);
    const size_t rest = first + keys.count;
    return join({*best, first + (best - least.data()) * kGroup, kGroup},
                search(rest, block.end() - rest));
  }

  static Partial join(Partial earlier, Partial later) {
    return later.least < earlier.least ? later : earlier;
  }

  void write(Chunk segment, Partial best) const {
    store(segment, best.count > 1 ? search(best.first, best.count).first : best.first);
  }

  void reduceRows(const Segments& input, Chunk rows) const {
    int32_t* columns = static_cast<int32_t*>(op_.results);
    keyLoops<Key>().firstLeast(keysAt(0, input.length), op_.valid.words, rangeOf(input, rows),
                               columns + rows.first);
    if (input.offsets == nullptr && op_.valid.words == nullptr) return;
    for (size_t row = rows.first; row < rows.end(); ++row) {
      const Chunk segment = segmentOf(input, row);
      store(segment, segment.first + static_cast<uint32_t>(columns[row]));
    }
  }

 private:
  Keys<Key> keysAt(size_t first, size_t count) const {
    return {static_cast<const Key*>(op_.input.data) + first, count, order_};
  }

  Partial search(size_t first, size_t count) const {
    int32_t column = 0;
    const T least = keyLoops<Key>().firstLeast(keysAt(0, op_.input.length), op_.valid.words,
                                               {first, count}, &column);
    return {least, first + column, 1};
  }

  // An element that doesn't count wins only where all that do have the worst value too.
  void store(Chunk segment, size_t best) const {
    const size_t found = firstSetBit(op_.valid.words, best, segment.end());
    const size_t index = found - (op_.input.offsets == nullptr ? segment.first : 0);
    static_cast<int32_t*>(op_.results)[segment.number] =
        found == segment.end() ? -1 : static_cast<int32_t>(index);
  }

  Reduce op_;
  KeyOrder<Key> order_;
};

}  // namespace

Task prepareArgBest(const Reduce& op) {
  return withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
    const Order order{.descending = op.kind == Reduction::ArgMax, .nanLast = op.nanLast};
    return reduceTask(op.input, BestReducer<Key>(op, order));
  });
}

}  // namespace hipsort::cpu
