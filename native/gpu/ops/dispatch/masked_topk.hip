// Top-k of masked rows through the algorithms for plain rows. A copy of the input has the worst
// value in place of each element that doesn't count. Those may then be mixed with real elements of
// the worst value at the end of a result, so a last kernel writes that part again.
#include "gpu/block/aligned_row.h"
#include "gpu/block/block_scan.h"
#include "gpu/block/elementwise.h"
#include "gpu/ops/dispatch/staged_topk.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kMostRepairThreads = 1024;

template <class Key>
struct MaskedRows {
  RaggedSort op;
  KeyOrder<Key> order;
  Key worst;  // Not encoded.

  static MaskedRows of(const RaggedSort& op) {
    const auto order = KeyOrder<Key>::of(op.input.dtype, op.order, op.zeros);
    const bool nanIsBest = order.floatMask != 0 && order.nanKey == 0;
    return {op, order,
            nanIsBest ? static_cast<Key>(op.filler) : order.decode(KeyOrder<Key>::kLast)};
  }

  HIPSORT_DEVICE const Key* rowAt(size_t row) const {
    return static_cast<const Key*>(op.input.data) + op.input.boundary(row);
  }
  HIPSORT_DEVICE uint32_t lengthAt(size_t row) const {
    return lengthOf(op.filter.lengths, row, static_cast<uint32_t>(op.filter.width));
  }
  HIPSORT_DEVICE bool isWorst(Key bits) const { return order.encode(bits) == order.encode(worst); }
};

template <class Key>
__global__ void __launch_bounds__(kElementwiseThreads)
    applyMaskKernel(Launch launch, MaskedRows<Key> rows, Rows layout, Key* copy) {
  constexpr unsigned kPerBlock = kElementwiseThreads * kElementsPerThread;
  const size_t blocksPerRow = ceilDiv<size_t>(layout.width, kPerBlock);
  const size_t row = launch.block() / blocksPerRow;
  const auto first = static_cast<uint32_t>(launch.block() - row * blocksPerRow) * kPerBlock;
  vendor::awaitPreviousKernel();
  const uint32_t length = rows.lengthAt(row);
  Key bits[kElementsPerThread];
#pragma unroll
  for (unsigned i = 0; i < kElementsPerThread; ++i) {
    const uint32_t column = first + i * kElementwiseThreads + threadIdx.x;
    bits[i] = rows.worst;
    if (column < length) {
      const Key loaded = rows.rowAt(row)[column];
      if (rows.op.filter.mask.allows(row, column)) bits[i] = loaded;
    }
  }
#pragma unroll
  for (unsigned i = 0; i < kElementsPerThread; ++i) {
    const uint32_t column = first + i * kElementwiseThreads + threadIdx.x;
    if (column < layout.width) copy[row * layout.stride + column] = bits[i];
  }
}

// The rank of the first of k sorted results that has the worst value, or k.
template <class Key>
HIPSORT_DEVICE uint32_t firstWorst(const MaskedRows<Key>& rows, const Key* values, uint32_t k) {
  if (!rows.isWorst(values[k - 1])) return k;
  uint32_t low = 0;
  for (uint32_t high = k - 1; low < high;) {
    const uint32_t probe = (low + high) / 2;
    if (rows.isWorst(values[probe])) {
      high = probe;
    } else {
      low = probe + 1;
    }
  }
  return low;
}

// A bit for each element of a mask's word that counts and has the worst value.
template <class Key>
HIPSORT_DEVICE uint32_t worstInWord(const MaskedRows<Key>& rows, size_t row, uint32_t first,
                                    uint32_t length) {
  if (first >= length) return 0;
  const Mask& mask = rows.op.filter.mask;
  uint32_t allowed = mask.words[row * mask.stride + first / 32];
  if (length - first < 32) allowed &= (1U << (length - first)) - 1;
  uint32_t found = 0;
  for (; allowed != 0; allowed &= allowed - 1) {
    const uint32_t bit = allowed & -allowed;
    if (rows.isWorst(rows.rowAt(row)[first + bitWidth(bit) - 1])) found |= bit;
  }
  return found;
}

// One block per row lists the real elements of the worst value in index order, and then the filler.
template <class Key>
__global__ void __launch_bounds__(kMostRepairThreads)
    repairMaskedResultKernel(Launch launch, MaskedRows<Key> rows) {
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  const RaggedSort& op = rows.op;
  const size_t row = launch.block();
  const auto k = static_cast<uint32_t>(op.k);
  Key* const values = static_cast<Key*>(op.keys) + row * k;
  int32_t* const indices = op.indices + row * k;
  vendor::awaitPreviousKernel();
  const int32_t* const lengths = op.filter.lengths;
  if (lengths != nullptr && static_cast<uint32_t>(lengths[row]) > op.filter.width) {
    *op.input.error = errorWordOf(lengths[row]);
  }
  uint32_t written = firstWorst(rows, values, k);
  __syncthreads();

  const uint32_t length = rows.lengthAt(row);
  for (uint32_t start = 0; start < length && written < k; start += 32 * blockDim.x) {
    const uint32_t first = start + 32 * threadIdx.x;
    uint32_t found = worstInWord(rows, row, first, length);
    const Prefix<uint32_t> prefix = blockScan.scan<uint32_t>(__popc(found));
    for (uint32_t rank = written + prefix.before; found != 0 && rank < k; found &= found - 1) {
      const uint32_t column = first + bitWidth(found & -found) - 1;
      values[rank] = rows.rowAt(row)[column];
      indices[rank++] = static_cast<int32_t>(column);
    }
    written += prefix.total;
  }
  for (uint32_t rank = written + threadIdx.x; rank < k; rank += blockDim.x) {
    values[rank] = static_cast<Key>(op.filler);
    indices[rank] = -1;
  }
}

template <class Key>
Task maskedTopKOf(const RaggedSort& op, const Target& target) {
  const size_t count = op.input.count;
  const size_t width = std::max(op.filter.width, op.k);
  const Rows copied{nullptr, op.input.dtype, count, width,
                    roundUp<size_t>(width, Vector<Key>::kElements)};
  const StagedTopK topK(PartialSort::of({copied, op.k, op.order, true, op.keys, op.indices}),
                        target);
  ScratchLayout layout;
  const auto copy = layout.add<Key>(count * copied.stride);
  const auto ofTopK = layout.add<std::byte>(topK.scratchBytes());
  const Grid copyGrid{count * elementwiseGrid(width).blocks, kElementwiseThreads};
  const size_t words = ceilDiv<size_t>(width, 32);
  const Grid repairGrid{count, static_cast<unsigned>(std::min<size_t>(roundUp<size_t>(words, 64),
                                                                      kMostRepairThreads))};
  const auto rows = MaskedRows<Key>::of(op);
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            queue.launchDependent(applyMaskKernel<Key>, copyGrid, rows, copied, copy.in(scratch));
            topK.enqueue(queue, copy.in(scratch), ofTopK.in(scratch));
            queue.launchDependent(repairMaskedResultKernel<Key>, repairGrid, rows);
          }};
}

}  // namespace

Task maskedTopK(const RaggedSort& op, const Target& target) {
  return withUnsigned(bytesOf(op.input.dtype),
                      [&](auto key) { return maskedTopKOf<decltype(key)>(op, target); });
}

}  // namespace hipsort::gpu
