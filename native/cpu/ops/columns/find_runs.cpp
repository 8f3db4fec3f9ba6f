// Finds the runs of ties by sorting, and then comparing each element with the one before it. A
// tally, or an argsort that counts the keys, knows the runs already and marks them itself.
#include "cpu/ops/columns/tally.h"
#include "cpu/ops/masked.h"
#include "cpu/ops/prepare.h"
#include "cpu/ops/row_kernel.h"
#include "cpu/ops/sort/sort.h"
#include "cpu/runtime/workspace.h"
#include "ops/runs.h"

namespace hipsort::cpu {
namespace {

void gatherHeads(const FindRuns& op, size_t threads) {
  withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
    const auto* keys = static_cast<const Key*>(op.input.data);
    streamChunks<uint8_t>(op.input.width, threads, [&](Chunk chunk) {
      forEachSetBit(op.heads, chunk.first, chunk.end(), [&](size_t at) {
        // The order may be the caller's array, which another thread can write to.
        const size_t index =
            std::min<size_t>(static_cast<uint32_t>(op.indices[at]), op.input.width - 1);
        static_cast<Key*>(op.sorted)[at] = keys[index];
      });
    });
  });
}

// A sort counts keys of 8 and 16 bits anyway.
bool tally(const FindRuns& op, size_t threads) {
  const auto run = [&]<class Key>(Key* sorted) {
    const auto order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Equal);
    return Tally<Key>::findRuns(keysOf(op.input, 0, order), op.heads, sorted, threads);
  };
  const size_t bytes = bytesOf(op.input.dtype);
  if (op.input.count > 1 || bytes < 4) return false;
  return bytes == 4 ? run(static_cast<uint32_t*>(op.sorted))
                    : run(static_cast<uint64_t*>(op.sorted));
}

}  // namespace

Task prepare(const FindRuns& op) {
  const Rows& input = op.input;
  Task mark = prepare(op.marking());
  if (op.indices == nullptr) {
    Task sort = prepare(Sort{input, op.order, op.sorted});
    return {sort.scratchBytes, [op, threads = threadCount(), sort = std::move(sort),
                                mark = std::move(mark)](std::byte* scratch) {
              if (tally(op, threads)) return;
              sort.run(scratch);
              mark.run(nullptr);
            }};
  }
  // An argsort's indices are all good, so nothing writes the error word.
  static ErrorWord unused;
  Task gather = prepare(Gather{input, op.indices, input.width, op.sorted, &unused});
  const ArgSort argsort{input, op.order, op.indices};
  const Plan ofOneRow = plan(argsort);
  Task ofRows = input.count > 1 ? prepare(argsort) : Task{ofOneRow.scratchBytes, nullptr};
  return {ofRows.scratchBytes, [=, ofRows = std::move(ofRows.run), gather = std::move(gather),
                                mark = std::move(mark)](std::byte* scratch) {
            if (op.ranked != nullptr) *op.ranked = 0;
            if (ofRows) {
              ofRows(scratch);
            } else if (runAndMark(argsort, ofOneRow, scratch, op.heads)) {
              if (op.wantsValues) gatherHeads(op, ofOneRow.threads);
              return;
            }
            gather.run(nullptr);
            mark.run(nullptr);
          }};
}

Task prepare(const FindAndListRuns& op) {
  const Task find = prepare(op.find);
  const Task list = prepare(op.list);
  return {std::max(find.scratchBytes, list.scratchBytes), [find, list](std::byte* scratch) {
            find.run(scratch);
            list.run(scratch);
          }};
}

}  // namespace hipsort::cpu
