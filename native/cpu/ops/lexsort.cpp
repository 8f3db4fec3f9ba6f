// Packs columns into 64-bit keys, each in as few bits as its values need, and sorts stably by one
// such key after another. A long row goes from the last columns to the first. A batch of short rows
// goes the other way, and stops once nothing ties.
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "common/packed_range.h"
#include "cpu/ops/segments.h"
#include "cpu/ops/sort/argsort_row.h"
#include "cpu/ops/sort/row_batches.h"
#include "cpu/ops/sort/sort.h"
#include "cpu/simd/vectorized.h"
#include "ops/lexsort.h"

namespace hipsort::cpu {
namespace {

constexpr size_t kKeyBits = 64;

// Calls visit(keys) with part of a column.
template <class Visit>
auto withKeys(const SortColumn& column, size_t first, size_t count, const Visit& visit) {
  return withUnsigned(bytesOf(column.dtype), [&]<class Key>(Key) {
    const auto order = KeyOrder<Key>::of(column.dtype, column.order, Zeros::Equal);
    return visit(Keys<Key>{static_cast<const Key*>(column.data) + first, count, order});
  });
}

struct Field {
  const SortColumn* column;
  PackedRange range;
};

Field fieldOf(const SortColumn& column, Chunk part, size_t threads) {
  return withKeys(column, part.first, part.count, [&](auto keys) {
    const auto extent = extentOfRow(keys, threads);
    return Field{&column, PackedRange::of(extent.bounds.low, extent.bounds.high, extent.stepBits)};
  });
}

// Puts the field of each key from `first` on below what its word has.
void appendField(const Field& field, size_t first, std::span<uint64_t> words) {
  withKeys(*field.column, first, words.size(), [&](auto keys) {
    vectorized([&] {
      // No store can change these copies.
      const auto* const from = keys.data;
      const auto order = keys.order;
      const PackedRange range = field.range;
      const std::span<uint64_t> to = words;
      // This cuts off the bits that an earlier round had.
      const uint64_t own = ~uint64_t{0} >> (kKeyBits - range.bits);
      for (size_t i = 0; i < to.size(); ++i)
        to[i] =
            to[i] << range.bits % kKeyBits | (range.appendTo(0, ordinalOf(from[i], order)) & own);
    });
  });
}

class RowLexSort {
 public:
  // The keys, the order so far, and the sort's own, which has room for the keys before it starts.
  static size_t scratchBytes(size_t width) {
    return scratchFor<uint64_t>(width) + scratchFor<int32_t>(width) + argsortRowScratch(width);
  }

  RowLexSort(const LexSort& op, Chunk row, Workspace workspace)
      : op_(op), row_(row), indices_(op.indices + row.first), workspace_(workspace) {}

  void run() {
    std::array<Field, kKeyBits> fields;
    size_t count = 0;
    size_t used = 0;
    for (size_t column = op_.columns.size(); column-- > 0;) {
      const Field field = fieldOf(op_.columns[column], row_, workspace_.threads);
      if (field.range.bits == 0) continue;
      if (used + field.range.bits > kKeyBits) {
        sortBy({fields.data(), std::exchange(count, 0)});
        used = 0;
      }
      used += field.range.bits;
      fields[count++] = field;
    }
    sortBy({fields.data(), count});
  }

 private:
  // `fields` go from the last column to the first.
  void pack(std::span<const Field> fields, uint64_t* packed) const {
    constexpr size_t kCachedKeys = 2048;
    streamChunks<uint64_t>(row_.count, workspace_.threads, [&](Chunk chunk) {
      for (size_t first = chunk.first; first < chunk.end(); first += kCachedKeys) {
        const size_t count = std::min(kCachedKeys, chunk.end() - first);
        std::fill_n(packed + first, count, 0);
        for (size_t number = fields.size(); number-- > 0;)
          appendField(fields[number], row_.first + first, {packed + first, count});
      }
    });
  }

  void argsort(const uint64_t* packed, int32_t* order, Workspace workspace) const {
    static constexpr KeyOrder<uint64_t> kUnsigned;
    argsortRow<uint64_t>({packed, row_.count, kUnsigned}, order, workspace);
  }

  // Sets to[i] = from[order[i]]. `to` may be `order`.
  template <class T>
  void permute(const T* from, const int32_t* order, T* to) const {
    const size_t threads = threadsFor(row_.count, kSortedKeysPerThread, workspace_.threads);
    forEachChunk(row_.count, threads, [&](Chunk chunk) {
      for (size_t i = chunk.first; i < chunk.end(); ++i) to[i] = from[order[i]];
    });
  }

  void sortBy(std::span<const Field> fields) {
    Workspace workspace = workspace_;
    auto* keys = workspace.take<uint64_t>(row_.count);
    if (!std::exchange(started_, true)) {
      pack(fields, keys);
      return argsort(keys, indices_, workspace);
    }
    auto* earlier = workspace.take<int32_t>(row_.count);
    std::copy_n(indices_, row_.count, earlier);
    auto* unordered = Workspace(workspace).take<uint64_t>(row_.count);
    pack(fields, unordered);
    permute(unordered, earlier, keys);
    argsort(keys, indices_, workspace);
    permute(earlier, indices_, indices_);
  }

  const LexSort& op_;
  Chunk row_;
  int32_t* indices_;
  Workspace workspace_;
  bool started_ = false;
};

// Sorts words that hold the next bits of the columns above an index. From the second round on, they
// start with the place of the word's run of ties.
class BatchLexSort {
 public:
  static constexpr size_t kWidestRow = kWidestSideBySide / 2;

  BatchLexSort(const LexSort& op, Chunk rows, std::byte* words, std::byte* keys)
      : op_(op),
        rows_(rows),
        words_(reinterpret_cast<int64_t*>(words)),
        keys_(reinterpret_cast<uint64_t*>(keys), batch_.count) {}

  void run() {
    const OrdinalLoops<int64_t>& loops = ordinalLoops<int64_t>();
    packNext(kWordBits - indexBits_);
    startWords();
    sortEachRow(words_, rows_.count, op_.width);
    while (hasBitsLeft() && loops.findTie(words_, batch_.count, indexBits_) < batch_.count) {
      packNext(kWordBits - 2 * indexBits_);
      renewWords();
      sortEachRow(words_, rows_.count, op_.width);
    }
    loops.unpack(words_, batch_.count, indexBits_, op_.indices + batch_.first);
  }

 private:
  static constexpr size_t kWordBits = 63;  // Words compare as signed integers.

  bool hasBitsLeft() const { return field_.range.bits > 0 || nextColumn_ < op_.columns.size(); }

  // A field that doesn't fit gives its leading bits, and keeps the rest for the next round.
  void packNext(size_t room) {
    std::ranges::fill(keys_, 0);
    while (room > 0 && hasBitsLeft()) {
      if (field_.range.bits == 0) field_ = fieldOf(op_.columns[nextColumn_++], batch_, 1);
      Field part = field_;
      part.range.bits = std::min<uint64_t>(field_.range.bits, room);
      field_.range.bits -= part.range.bits;
      part.range.droppedBits += field_.range.bits;
      room -= part.range.bits;
      if (part.range.bits > 0) appendField(part, batch_.first, keys_);
    }
  }

  void startWords() const {
    std::iota(words_, words_ + op_.width, 0);
    for (size_t done = op_.width; done < batch_.count; done *= 2)
      std::copy_n(words_, std::min(done, batch_.count - done), words_ + done);
    vectorized([words = words_, keys = keys_, indexBits = indexBits_] {
      int64_t* const to = words;
      const std::span<const uint64_t> from = keys;
      const int shift = indexBits;
      for (size_t i = 0; i < from.size(); ++i) to[i] |= static_cast<int64_t>(from[i] << shift);
    });
  }

  void renewWords() const {
    const size_t width = op_.width;
    const int indexBits = indexBits_;
    for (size_t first = 0; first < batch_.count; first += width) {
      int64_t tied = -1;
      uint64_t runStart = 0;
      for (size_t i = 0; i < width; ++i) {
        int64_t& word = words_[first + i];
        const uint64_t index = word & ((1 << indexBits) - 1);
        runStart = std::exchange(tied, word >> indexBits) == word >> indexBits ? runStart : i;
        word = static_cast<int64_t>(runStart << (kWordBits - indexBits) |
                                    keys_[first + index] << indexBits | index);
      }
    }
  }

  const LexSort& op_;
  Chunk rows_;
  Chunk batch_{0, rows_.first* op_.width, rows_.count* op_.width};
  int indexBits_ = std::bit_width(op_.width - 1);
  int64_t* words_;
  std::span<uint64_t> keys_;
  Field field_{};  // Its bits are those that no round has had.
  size_t nextColumn_ = 0;
};

Task prepareBatches(const LexSort& op) {
  const RowBatches batches{op.rows, op.width, 2};
  return {batches.schedule.scratchBytes(), [=](std::byte* scratch) {
            batches.run(scratch, [&](Chunk rows, std::byte* room) {
              BatchLexSort(op, rows, room, room + batches.arrayBytes).run();
            });
          }};
}

}  // namespace

Task prepare(const LexSort& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  if (op.rows > 1 && op.width <= widestBatched(BatchLexSort::kWidestRow)) return prepareBatches(op);
  const Segments rows{nullptr, {}, op.rows * op.width, op.rows, op.width, nullptr, nullptr};
  const SegmentSchedule schedule = SegmentSchedule::of(rows, kSortedKeysPerThread);
  const size_t rowBytes = RowLexSort::scratchBytes(op.width);
  const size_t rowsAtOnce = op.width <= schedule.longestShort ? schedule.threads : 1;
  return {
      rowsAtOnce * rowBytes, [=](std::byte* scratch) {
        schedule.run(
            rows,
            [&](Chunk row, size_t worker) {
              RowLexSort(op, row, {1, scratch + worker * rowBytes}).run();
            },
            [&](Chunk row) {
              RowLexSort(op, row, {std::min(schedule.threads, kMaxThreadsPerRow), scratch}).run();
            });
      }};
}

}  // namespace hipsort::cpu
