// Each operation as work on one row. kernels.cpp shares the rows among threads.
//
//   usefulThreads(rows)    how many threads that many rows can keep busy
//   scratchBytes(threads)  for one row
//   run(row, workspace)
#pragma once

#include <algorithm>
#include <atomic>

#include "cpu/ops/gather.h"
#include "cpu/ops/sort/argsort_row.h"
#include "cpu/ops/sort/sort_row.h"
#include "cpu/ops/topk/topk_row.h"
#include "ops/rows.h"

namespace hipsort::cpu {

template <class Op, class Key>
struct RowKernel;

template <class Key>
Keys<Key> keysOf(const Rows& rows, size_t row, const KeyOrder<Key>& order) {
  return {static_cast<const Key*>(rows.data) + row * rows.stride, rows.width, order};
}

// A row costs about as much to start as this many keys do to sort.
inline constexpr size_t kRowOverhead = 16;

constexpr size_t sortingThreads(size_t rows, size_t width) {
  return rows * (width + kRowOverhead) / kSortedKeysPerThread;
}

template <class Key>
struct RowKernel<TopK, Key> {
  const TopK& op;
  KeyOrder<Key> order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Equal);
  RowTopK<Key> topK = {op.input.width, op.k};

  size_t usefulThreads(size_t rows) const {
    return rows * op.input.width * sizeof(Key) / kStreamedBytesPerThread +
           sortingThreads(rows, op.k);
  }
  size_t scratchBytes(size_t /*threads*/) const { return topK.scratchBytes(); }
  void run(size_t row, Workspace workspace) const {
    topK.run(keysOf(op.input, row, order), op.sorted, static_cast<Key*>(op.values) + row * op.k,
             op.indices + row * op.k, workspace);
  }
};

template <class Key>
struct RowKernel<ArgSort, Key> {
  const ArgSort& op;
  KeyOrder<Key> order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Equal);

  size_t usefulThreads(size_t rows) const { return sortingThreads(rows, op.input.width); }
  size_t scratchBytes(size_t /*threads*/) const {
    return argsortRowScratch(op.input.width, sizeof(Key));
  }
  void run(size_t row, Workspace workspace) const {
    argsortRow(keysOf(op.input, row, order), op.indices + row * op.input.width, workspace);
  }
};

template <class Key>
struct RowKernel<Sort, Key> {
  const Sort& op;
  KeyOrder<Key> order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Signed);

  size_t usefulThreads(size_t rows) const { return sortingThreads(rows, op.input.width); }
  size_t scratchBytes(size_t threads) const { return sortRowScratch<Key>(op.input.width, threads); }
  void run(size_t row, Workspace workspace) const {
    sortRow(keysOf(op.input, row, order), static_cast<Key*>(op.values) + row * op.input.width,
            workspace);
  }
};

template <class Key>
struct RowKernel<SortPairs, Key> {
  const SortPairs& op;
  KeyOrder<Key> order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Equal);

  size_t usefulThreads(size_t rows) const { return sortingThreads(rows, op.input.width); }
  size_t scratchBytes(size_t /*threads*/) const {
    return scratchFor<int32_t>(op.input.width) + argsortRowScratch(op.input.width, sizeof(Key));
  }
  void run(size_t row, Workspace workspace) const {
    const size_t width = op.input.width;
    auto* ranks = workspace.take<int32_t>(width);
    argsortRow(keysOf(op.input, row, order), ranks, workspace);
    forEachChunk(width, workspace.threads, [&](Chunk chunk) {
      const auto permute = [&]<class Value>(const void* from, void* to, Value) {
        gatherRow<Value>({static_cast<const Value*>(from) + row * width, width},
                         {ranks + chunk.first, chunk.count},
                         static_cast<Value*>(to) + row * width + chunk.first);
      };
      permute(op.input.data, op.sortedKeys, Key{});
      withUnsigned(op.payloadBytes,
                   [&](auto value) { permute(op.payload, op.sortedPayload, value); });
    });
  }
};

template <class Value>
struct RowKernel<Gather, Value> {
  const Gather& op;

  size_t usefulThreads(size_t rows) const {
    return rows * op.indicesPerRow / (2 * kSortedKeysPerThread);
  }
  size_t scratchBytes(size_t /*threads*/) const { return 0; }
  void run(size_t row, Workspace workspace) const {
    const Value* from = static_cast<const Value*>(op.input.data) + row * op.input.stride;
    forEachChunk(op.indicesPerRow, workspace.threads, [&](Chunk chunk) {
      const size_t first = row * op.indicesPerRow + chunk.first;
      const ErrorWord error =
          gatherRow<Value>({from, op.input.width}, {op.indices + first, chunk.count},
                           static_cast<Value*>(op.values) + first);
      if (error != 0) std::atomic_ref(*op.error).store(error, std::memory_order_relaxed);
    });
  }
};

template <class Key>
struct RowKernel<ReadOnce, Key> {
  const ReadOnce& op;

  size_t usefulThreads(size_t rows) const {
    return rows * op.input.width * sizeof(Key) / kStreamedBytesPerThread;
  }
  size_t scratchBytes(size_t /*threads*/) const { return 0; }
  // The loop is called through a pointer, so the reads can't be optimised away.
  void run(size_t row, Workspace workspace) const {
    const auto* bytes =
        static_cast<const std::byte*>(op.input.data) + row * op.input.stride * sizeof(Key);
    forEachChunk(op.input.width * sizeof(Key), workspace.threads,
                 [&](Chunk chunk) { isa().readOnce(bytes + chunk.first, chunk.count); });
  }
};

}  // namespace hipsort::cpu
