#include "cpu/runtime/task.h"

#include <algorithm>
#include <type_traits>
#include <variant>

#include "common/error.h"
#include "cpu/ops/rows.h"
#include "cpu/runtime/huge_pages.h"

namespace hipsort::cpu {
namespace {

// Threads take whole rows, or all work on one row after another: whichever keeps more of them busy.
struct Schedule {
  size_t rowsAtOnce;
  size_t threadsPerRow;
  size_t scratchPerRow;

  template <class Kernel>
  static Schedule of(const Kernel& kernel, size_t threads) {
    const size_t across = std::min(kernel.op.input.count, threads);
    const size_t within = std::min({kernel.usefulThreads(1), threads, kMaxThreadsPerRow});
    if (within > across) return {1, within, kernel.scratchBytes(within)};
    return {across, 1, kernel.scratchBytes(1)};
  }
};

template <class Op>
void preferHugeOutputs(const Op& op) {
  const size_t count = op.input.count * op.input.width;
  const size_t keyBytes = count * bytesOf(op.input.dtype);
  if constexpr (std::is_same_v<Op, Sort>) {
    preferHugePages(op.values, keyBytes);
  } else if constexpr (std::is_same_v<Op, ArgSort>) {
    preferHugePages(op.indices, count * sizeof(int32_t));
  } else if constexpr (std::is_same_v<Op, SortPairs>) {
    preferHugePages(op.sortedKeys, keyBytes);
    preferHugePages(op.sortedPayload, count * op.payloadBytes);
  }
}

template <class Visit>
void withKernel(const RowOperation& operation, const Visit& visit) {
  std::visit(
      [&]<class Op>(const Op& op) {
        if constexpr (std::is_same_v<Op, VendorSort>) {
          fail(ErrorCode::InvalidArgValue,
               "the vendor's sort needs a GPU, but the array is on the CPU");
        } else {
          withUnsigned(bytesOf(op.input.dtype),
                       [&]<class Key>(Key) { visit(RowKernel<Op, Key>{op}); });
        }
      },
      operation);
}

}  // namespace

Plan plan(const RowOperation& operation) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here, and not in `run`.
  Plan result = {};
  withKernel(operation, [&](const auto& kernel) {
    result.threads =
        std::clamp<size_t>(kernel.usefulThreads(kernel.op.input.count), 1, threadCount());
    const Schedule schedule = Schedule::of(kernel, result.threads);
    result.scratchBytes = schedule.rowsAtOnce * schedule.scratchPerRow;
  });
  return result;
}

// A shorter row may need more: top-k then keeps a key for smaller groups, and a sort of narrow keys
// widens them rather than counting.
Plan planUpTo(const RowOperation& longest) {
  Plan result = plan(longest);
  if (const auto* topk = std::get_if<TopK>(&longest)) {
    result.scratchBytes += 2 * scratchFor<int64_t>(topk->input.width / kWidestVectorBytes);
  } else if (const auto* sort = std::get_if<Sort>(&longest)) {
    result.scratchBytes +=
        scratchFor<int32_t>(std::min(sort->input.width, CountingSort<uint16_t>::kMinCount));
  }
  return result;
}

void run(const RowOperation& operation, const Plan& plan, std::byte* scratch) {
  withKernel(operation, [&](const auto& kernel) {
    preferHugeOutputs(kernel.op);
    preferHugePages(scratch, plan.scratchBytes);
    const Schedule schedule = Schedule::of(kernel, plan.threads);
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

std::string_view instructionSet() { return isa().name; }

}  // namespace hipsort::cpu
