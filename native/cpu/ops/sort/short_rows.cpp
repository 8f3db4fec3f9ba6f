// Orders many short rows. Each step here covers a whole batch of them.
#include <numeric>

#include "cpu/ops/row_kernel.h"
#include "cpu/ops/sort/packed_argsort.h"
#include "cpu/ops/sort/row_batches.h"
#include "cpu/ops/sort/sort.h"

namespace hipsort::cpu {
namespace {

template <class Key>
class ShortRowSorter {
 public:
  ShortRowSorter(const RaggedSort& op, bool sorted)
      : op_(op), sorted_(sorted), order_(KeyOrder<Key>::of(op.input.dtype, op.order, op.zeros)) {}

  void run(Chunk rows, std::byte* room) const {
    const Keys<Key> keys{static_cast<const Key*>(op_.input.data) + rows.first * width_,
                         rows.count * width_, order_};
    if (op_.indices == nullptr && op_.payload == nullptr) return sortKeys(keys, rows, room);

    auto* words = reinterpret_cast<int32_t*>(room);
    int32_t* order = op_.keys == nullptr ? op_.indices + rows.first * width_ : words;
    if (!argsortRisingRows(keys, order)) {
      PackedArgsort<Key, int32_t>(keys.slice(0, width_), keyLoops<Key>().extent(keys))
          .runOnRows(rows.count, op_.filter.mask.words != nullptr ? width_ : kept_, words, order,
                     [&] { sortEachRow(words, rows.count, width_); });
    }
    if (op_.filter.mask.words != nullptr) return writeAllowed(rows, order);
    const size_t stride = sorted_ ? width_ : putInRowOrder(rows.count, order);
    if (op_.k > 0)
      writeEach(rows, order, stride, op_.indices, [](size_t, int32_t index) { return index; });
    const auto permute = [&]<class Value>(const void* from, void* to, Value) {
      writeEach(rows, order, stride, static_cast<Value*>(to), [&](size_t start, int32_t index) {
        return static_cast<const Value*>(from)[start + index];
      });
    };
    if (op_.keys != nullptr) permute(op_.input.data, op_.keys, Key{});
    if (op_.payload == nullptr) return;
    withUnsigned(op_.payloadBytes,
                 [&](auto value) { permute(op_.payload, op_.sortedPayload, value); });
  }

 private:
  // It stops, with false, at the first row that is out of order.
  bool argsortRisingRows(Keys<Key> keys, int32_t* order) const {
    if (width_ <= kWidestSortedBlindly) return false;
    for (size_t first = 0; first < keys.count; first += width_) {
      if (keyLoops<Key>().risingLength(keys.slice(first, width_)) < width_) return false;
      std::iota(order + first, order + first + width_, 0);
    }
    return true;
  }

  void sortKeys(Keys<Key> keys, Chunk rows, std::byte* room) const {
    auto* ordinals = reinterpret_cast<Ordinal<Key>*>(room);
    keyLoops<Key>().encode(keys, ordinals);
    Key* sorted = static_cast<Key*>(op_.keys) + rows.first * width_;
    constexpr size_t kCachedKeys = (size_t{1} << 20) / sizeof(Key);
    const size_t fetchedKeys = op_.input.length > kCachedKeys ? keys.count : 0;
    sortEachRow(ordinals, rows.count, width_, {},
                {keys.data + keys.count, sorted, fetchedKeys * sizeof(Key)});
    keyLoops<Key>().decode(ordinals, keys.count, order_, sorted);
  }

  // Keeps the first k indices of each row, and sorts those. Gives their new stride.
  size_t putInRowOrder(size_t rows, int32_t* order) const {
    const size_t width = width_;
    const size_t k = kept_;
    for (size_t row = 1; row < rows; ++row) {
      for (size_t i = 0; i < k; ++i) order[row * k + i] = order[row * width + i];
    }
    sortEachRow(order, rows, k);
    return k;
  }

  // Stores valueOf(start of the row, index) for the indices that are kept of each row.
  template <class Value, class ValueOf>
  void writeEach(Chunk rows, const int32_t* order, size_t stride, Value* to,
                 const ValueOf& valueOf) const {
    const size_t width = width_;
    const size_t kept = kept_;
    for (size_t row = rows.first; row < rows.end(); ++row, order += stride) {
      for (size_t i = 0; i < kept; ++i) to[row * kept + i] = valueOf(row * width, order[i]);
    }
  }

  // The first k of each row that the mask allows, and then the filler.
  void writeAllowed(Chunk rows, int32_t* order) const {
    const size_t width = width_;
    const size_t k = op_.k;
    const Mask mask = op_.filter.mask;
    for (size_t row = rows.first; row < rows.end(); ++row, order += width) {
      size_t found = 0;
      for (size_t i = 0; i < width && found < k; ++i) {
        order[found] = order[i];
        found += mask.allows(row, order[i]) ? 1 : 0;
      }
      const Key* keys = static_cast<const Key*>(op_.input.data) + row * width;
      for (size_t i = 0; i < k; ++i) {
        op_.indices[row * k + i] = i < found ? order[i] : -1;
        static_cast<Key*>(op_.keys)[row * k + i] =
            i < found ? keys[order[i]] : static_cast<Key>(op_.filler);
      }
    }
  }

  const RaggedSort& op_;
  bool sorted_;
  KeyOrder<Key> order_;
  size_t width_ = op_.input.longest;
  size_t kept_ = op_.k > 0 ? op_.k : width_;
};

}  // namespace

Task prepareShortRows(const RaggedSort& op, bool sorted) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  const RowBatches batches{op.input.count, op.input.longest};
  return {batches.schedule.scratchBytes(), [=](std::byte* scratch) {
            withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
              const ShortRowSorter<Key> sorter(op, sorted);
              batches.run(scratch, [&](Chunk rows, std::byte* room) { sorter.run(rows, room); });
            });
          }};
}

}  // namespace hipsort::cpu
