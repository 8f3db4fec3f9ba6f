// Plans and runs an operation that works row by row. Its Kernel<Key> holds the operation as `op`,
// and has:
//
//   usefulThreads(rows)    how many threads that many rows can keep busy
//   scratchBytes(threads)  for one row
//   run(row, workspace)
#pragma once

#include <algorithm>

#include "cpu/ops/row_schedule.h"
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

// Across rows or within them: whichever keeps more threads busy.
template <class Kernel>
RowSchedule scheduleOf(const Kernel& kernel, size_t threads) {
  const size_t rows = kernel.op.input.count;
  const size_t across = std::min(rows, threads);
  const size_t within = std::min({kernel.usefulThreads(1), threads, kMaxThreadsPerRow});
  if (within > across) return {rows, 1, kernel.scratchBytes(within), within};
  return {rows, across, kernel.scratchBytes(1)};
}

template <template <class> class Kernel, class Op>
Plan planRows(const Op& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here, and not while running.
  return withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
    const Kernel<Key> kernel{op};
    const size_t threads =
        std::clamp<size_t>(kernel.usefulThreads(op.input.count), 1, threadCount());
    return Plan{threads, scheduleOf(kernel, threads).scratchBytes()};
  });
}

template <template <class> class Kernel, class Op>
void runRows(const Op& op, const Plan& plan, std::byte* scratch) {
  withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
    const Kernel<Key> kernel{op};
    scheduleOf(kernel, plan.threads).run(scratch, [&](size_t row, Workspace workspace) {
      kernel.run(row, workspace);
    });
  });
}

template <template <class> class Kernel, class Op>
Task rowTask(const Op& op) {
  const Plan plan = planRows<Kernel>(op);
  return {plan.scratchBytes, [=](std::byte* scratch) { runRows<Kernel>(op, plan, scratch); }};
}

}  // namespace hipsort::cpu
