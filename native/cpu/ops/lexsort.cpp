// Packs columns into 64-bit keys, each in as few bits as its values need, and sorts stably by one
// such key after another, from the last columns to the first.
#include <array>
#include <span>
#include <utility>

#include "common/packed_range.h"
#include "cpu/ops/segments.h"
#include "cpu/ops/sort/argsort_row.h"
#include "cpu/ops/sort/sort.h"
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
      const Field field = fieldOf(op_.columns[column]);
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
  Field fieldOf(const SortColumn& column) const {
    return withKeys(column, row_.first, row_.count, [&](auto keys) {
      const auto extent = extentOfRow(keys, workspace_.threads);
      return Field{&column,
                   PackedRange::of(extent.bounds.low, extent.bounds.high, extent.stepBits)};
    });
  }

  // `fields` go from the last column to the first.
  void pack(std::span<const Field> fields, uint64_t* packed) const {
    constexpr size_t kCachedKeys = 2048;
    streamChunks<uint64_t>(row_.count, workspace_.threads, [&](Chunk chunk) {
      for (size_t first = chunk.first; first < chunk.end(); first += kCachedKeys) {
        const size_t count = std::min(kCachedKeys, chunk.end() - first);
        std::fill_n(packed + first, count, 0);
        for (size_t number = fields.size(); number-- > 0;) {
          const Field& field = fields[number];
          withKeys(*field.column, row_.first + first, count, [&](auto keys) {
            forEachOrdinal(keys, [field, to = packed + first](size_t i, int64_t ordinal) {
              to[i] = field.range.appendTo(to[i], ordinal);
            });
          });
        }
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

}  // namespace

Task prepare(const LexSort& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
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
