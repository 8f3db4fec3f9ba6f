#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kThreads = 256;

__global__ void __launch_bounds__(kThreads)
    applyColumnsKernel(Launch launch, Sample op, Request* table) {
  vendor::awaitPreviousKernel();
  const size_t row = launch.block() * kThreads + threadIdx.x;
  if (row >= op.logits.rows.count) return;
  op.requests.copy(row, table[row]);
  op.rowOptions.applyTo(table[row], row, op.error);
}

// One block.
__global__ void __launch_bounds__(kThreads)
    checkSlotsKernel(Launch /*launch*/, Sample op, int32_t* checked, uint32_t* claims) {
  const size_t rows = op.logits.rows.count;
  vendor::awaitPreviousKernel();
  for (size_t slot = threadIdx.x; slot < op.uncheckedSlots; slot += kThreads) claims[slot] = 0;
  __syncthreads();
  for (size_t row = threadIdx.x; row < rows; row += kThreads) {
    const int32_t slot = checked[row] = op.requests.slots[row];
    if (static_cast<uint32_t>(slot) < op.uncheckedSlots) atomicAdd(claims + slot, 1U);
  }
  __threadfence();
  __syncthreads();
  for (size_t row = threadIdx.x; row < rows; row += kThreads) {
    checked[row] = op.checkedSlot(checked[row], claims);
  }
}

}  // namespace

// Only `sample` has resident options, and only a sampler has slots.
size_t resolveScratchBytes(const Sample& op) {
  const size_t rows = op.logits.rows.count;
  if (op.uncheckedSlots > 0) return (rows + op.uncheckedSlots) * sizeof(int32_t);
  return op.rowOptions.any() ? rows * sizeof(Request) : 0;
}

Sample resolve(Queue& queue, Sample op, std::byte* scratch) {
  const size_t rows = op.logits.rows.count;
  if (op.uncheckedSlots > 0) {
    auto* const checked = reinterpret_cast<int32_t*>(scratch);
    queue.launchDependent(checkSlotsKernel, {1, kThreads}, op, checked,
                          reinterpret_cast<uint32_t*>(checked + rows));
    op.requests.slots = checked;
  } else if (op.rowOptions.any()) {
    auto* const table = reinterpret_cast<Request*>(scratch);
    queue.launchDependent(applyColumnsKernel, {ceilDiv<size_t>(rows, kThreads), kThreads}, op,
                          table);
    op.requests.table = table;
  }
  return op;
}

}  // namespace hipsort::gpu
