// Shares an operation's rows among threads. Its Kernel<Key> holds the operation as `op`, and has:
//
//   usefulThreads(rows)    how many threads that many rows can keep busy
//   scratchBytes(threads)  for one row
//   run(row, workspace)
#pragma once

#include <algorithm>

#include "cpu/runtime/huge_pages.h"
#include "cpu/runtime/workspace.h"
#include "cpu/simd/dispatch.h"
#include "ops/rows.h"

namespace hipsort::cpu {

template <class Key>
Keys<Key> keysOf(const Rows& rows, size_t row, const KeyOrder<Key>& order) {
  return {static_cast<const Key*>(rows.data) + row * rows.stride, rows.width, order};
}

// A row costs about as much to start as this many keys do to sort.
inline constexpr size_t kRowOverhead = 16;

constexpr size_t sortingThreads(size_t rows, size_t width) {
  return rows * (width + kRowOverhead) / kSortedKeysPerThread;
}

// Threads take whole rows, or all work on one row after another: whichever keeps more of them busy.
struct KernelSchedule {
  size_t rowsAtOnce;
  size_t threadsPerRow;
  size_t scratchPerRow;

  template <class Kernel>
  static KernelSchedule of(const Kernel& kernel, size_t threads) {
    const size_t across = std::min(kernel.op.input.count, threads);
    const size_t within = std::min({kernel.usefulThreads(1), threads, kMaxThreadsPerRow});
    if (within > across) return {1, within, kernel.scratchBytes(within)};
    return {across, 1, kernel.scratchBytes(1)};
  }
};

template <template <class> class Kernel, class Op>
Plan planRows(const Op& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here, and not while running.
  return withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
    const Kernel<Key> kernel{op};
    const size_t threads =
        std::clamp<size_t>(kernel.usefulThreads(op.input.count), 1, threadCount());
    const auto schedule = KernelSchedule::of(kernel, threads);
    return Plan{threads, schedule.rowsAtOnce * schedule.scratchPerRow};
  });
}

template <template <class> class Kernel, class Op>
void runRows(const Op& op, const Plan& plan, std::byte* scratch) {
  preferHugePages(scratch, plan.scratchBytes);
  withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
    const Kernel<Key> kernel{op};
    const auto schedule = KernelSchedule::of(kernel, plan.threads);
    const size_t rows = kernel.op.input.count;
    // Several batches for each thread, since rows and cores differ in speed.
    const size_t batches = std::min(rows, 8 * schedule.rowsAtOnce);
    forEachTask(batches, schedule.rowsAtOnce, [&](size_t number, size_t worker) {
      const Workspace workspace = {schedule.threadsPerRow,
                                   scratch + worker * schedule.scratchPerRow};
      const Chunk batch = Chunk::of(rows, batches, number);
      for (size_t row = batch.first; row < batch.end(); ++row) kernel.run(row, workspace);
    });
  });
}

template <template <class> class Kernel, class Op>
Task rowTask(const Op& op) {
  const Plan plan = planRows<Kernel>(op);
  return {plan.scratchBytes, [=](std::byte* scratch) { runRows<Kernel>(op, plan, scratch); }};
}

}  // namespace hipsort::cpu
