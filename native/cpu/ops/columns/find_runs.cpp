// Finds the runs of ties by sorting, and then comparing each element with the one before it. An
// argsort that counts the keys knows the runs already, and marks them itself.
#include "cpu/ops/masked.h"
#include "cpu/ops/prepare.h"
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

}  // namespace

Task prepare(const FindRuns& op) {
  const Rows& input = op.input;
  Task mark = prepare(op.marking());
  if (op.indices == nullptr) {
    Task sort = prepare(Sort{input, op.order, op.sorted});
    return {sort.scratchBytes,
            [sort = std::move(sort), mark = std::move(mark)](std::byte* scratch) {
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
