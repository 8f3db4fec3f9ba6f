// Arguments that are on the device are checked there, before any row draws.
#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kThreads = 256;

__global__ void __launch_bounds__(kThreads)
    applyRowOptionsKernel(Launch launch, Sample op, Request* table) {
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  const size_t row = launch.block() * kThreads + threadIdx.x;
  if (row >= op.logits.rows.count) return;
  op.requests.copy(row, table[row]);
  op.requests.noteRun(row, op.logits.rows.count);
  op.rowOptions.applyTo(table[row], row, op.error);
}

struct CheckedIndices {
  int32_t* slots;
  int32_t* drafts;
  uint32_t* claims;
};

// One block.
__global__ void __launch_bounds__(kThreads)
    checkIndicesKernel(Launch /*launch*/, Sample op, CheckedIndices checked) {
  __shared__ BlockScan::Shared scanShared;
  const UncheckedIndices& given = op.unchecked;
  const size_t sequences = op.sequences();
  ErrorWord error = 0;
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (given.drafts.data != nullptr) {
    for (size_t i = threadIdx.x; i < op.logits.rows.count - sequences; i += kThreads) {
      const int32_t draft = checked.drafts[i] = given.drafts.indexAt(i);
      if (!isIndexOrNone(draft, op.logits.width())) error = errorWordOf(draft, kBadDraft);
    }
  }
  if (given.slots.data != nullptr) {
    for (size_t slot = threadIdx.x; slot < given.slotCount; slot += kThreads) {
      checked.claims[slot] = 0;
    }
    __syncthreads();
    for (size_t i = threadIdx.x; i < sequences; i += kThreads) {
      const int32_t slot = checked.slots[i] = given.slots.indexAt(i);
      if (static_cast<uint32_t>(slot) < given.slotCount) atomicAdd(checked.claims + slot, 1U);
    }
    __threadfence();
    __syncthreads();
    for (size_t i = threadIdx.x; i < sequences; i += kThreads) {
      error = greater(error, given.errorOfSlot(checked.slots[i], checked.claims));
    }
  } else {
    for (size_t i = threadIdx.x; i < sequences; i += kThreads) {
      checked.slots[i] =
          op.requests.slots != nullptr ? op.requests.slots[i] : static_cast<int32_t>(i);
    }
  }
  error = BlockScan(scanShared).unite<uint64_t>({0, error}).most;
  if (error == 0) return;
  if (threadIdx.x == 0) *op.error = error;
  for (size_t i = threadIdx.x; i < sequences; i += kThreads) checked.slots[i] = -1;
}

bool copiesRequests(const Sample& op) { return op.rowOptions.any() || op.requests.reseed; }

}  // namespace

// Only `sample` has resident options, and only a sampler has slots and drafts.
size_t resolveScratchBytes(const Sample& op) {
  const size_t rows = op.logits.rows.count;
  if (op.unchecked.any()) return (rows + op.unchecked.slotCount) * sizeof(int32_t);
  return copiesRequests(op) ? rows * sizeof(Request) : 0;
}

CheckedSample resolve(Queue& queue, Sample op, std::byte* scratch) {
  const size_t rows = op.logits.rows.count;
  if (op.unchecked.any()) {
    auto* const words = reinterpret_cast<int32_t*>(scratch);
    const CheckedIndices checked{words, words + op.sequences(),
                                 reinterpret_cast<uint32_t*>(words + rows)};
    queue.launchDependent(checkIndicesKernel, {1, kThreads}, op, checked);
    op.requests.slots = checked.slots;
    if (op.unchecked.drafts.data != nullptr) op.drafts = checked.drafts;
  } else if (copiesRequests(op)) {
    auto* const table = reinterpret_cast<Request*>(scratch);
    queue.launchDependent(applyRowOptionsKernel, {ceilDiv<size_t>(rows, kThreads), kThreads}, op,
                          table);
    op.requests.table = table;
  }
  return op;
}

}  // namespace hipsort::gpu
