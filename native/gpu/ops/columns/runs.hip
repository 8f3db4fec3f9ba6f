#include "gpu/block/elementwise.h"
#include "gpu/ops/columns/runs.h"
#include "gpu/ops/columns/set_bits.h"
#include "gpu/ops/segments.h"

namespace hipsort::gpu {
namespace {

// Positions within one span of the mask, or within several.
struct Landmarks {
  uint32_t lastHead = 0;
  uint32_t firstZero = ~0U;  // These two are in the unsorted elements.
  uint32_t firstNan = ~0U;

  // Of all the block's threads.
  HIPSORT_DEVICE Landmarks united(BlockScan& blockScan) const {
    const Range<uint32_t> both = blockScan.unite(Range<uint32_t>{firstZero, lastHead});
    return {both.most, both.least, blockScan.unite(Range<uint32_t>{firstNan, 0}).least};
  }
};

template <class Key>
__global__ void __launch_bounds__(SetBits::kThreads)
    countRunsKernel(Launch launch, SetBits heads, RunLists lists, KeyOrder<Key> order,
                    Landmarks* ofSpans, const uint32_t* skip) {
  constexpr unsigned kInFlight = 8;
  __shared__ BlockScan::Shared shared;
  BlockScan blockScan(shared);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (skip != nullptr && *skip != 0) return;
  Landmarks own{heads.count(launch, blockScan)};
  const auto* const unsorted = static_cast<const Key*>(lists.unsorted);
  const Range<size_t> words = heads.wordsOf(launch);
  const size_t end = unsorted != nullptr ? lesser(words.most * kMaskBits, lists.from.width) : 0;
  for (size_t first = words.least * kMaskBits + threadIdx.x; first < end;
       first += kInFlight * SetBits::kThreads) {
    const auto positionAt = [&](unsigned i) {
      return lesser(static_cast<uint32_t>(first) + i * SetBits::kThreads,
                    static_cast<uint32_t>(end - 1));
    };
    Key bits[kInFlight];
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) bits[i] = unsorted[positionAt(i)];
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      const bool isZero = (bits[i] & order.kMagnitude) == 0;
      if ((!isZero && !order.isNan(bits[i])) || !isSet(lists.validUnsorted, positionAt(i)))
        continue;
      if (isZero) own.firstZero = lesser(own.firstZero, positionAt(i));
      if (!isZero) own.firstNan = lesser(own.firstNan, positionAt(i));
    }
  }
  own = own.united(blockScan);
  if (threadIdx.x == 0) ofSpans[launch.block()] = own;
}

// Each head gives its own run's element, and the length of the run before.
template <class Key>
__global__ void __launch_bounds__(SetBits::kThreads)
    listRunsKernel(Launch launch, SetBits heads, RunLists lists, KeyOrder<Key> order,
                   const Landmarks* ofSpans, const uint32_t* skip) {
  __shared__ BlockScan::Shared shared;
  BlockScan blockScan(shared);
  const auto* const from = static_cast<const Key*>(lists.from.data);
  auto* const picked = static_cast<Key*>(lists.picked);
  const size_t size = heads.op.size;
  const bool endsList = launch.block() + 1 == heads.spans;
  vendor::awaitPreviousKernel();
  if (skip != nullptr && *skip != 0) return;
  Landmarks known;  // The last head is that of the earlier spans.
  for (uint32_t span = threadIdx.x; span < heads.spans; span += SetBits::kThreads) {
    const Landmarks one = ofSpans[span];
    known = {greater(known.lastHead, span < launch.block() ? one.lastHead : 0),
             lesser(known.firstZero, one.firstZero), lesser(known.firstNan, one.firstNan)};
  }
  known = known.united(blockScan);
  auto lastHead = static_cast<int32_t>(known.lastHead);

  const auto firstAt = [&](uint32_t position) {
    return position != ~0U ? static_cast<const Key*>(lists.unsorted)[position] : Key{0};
  };
  const Key zero = firstAt(known.firstZero);
  const Key nan = firstAt(known.firstNan);
  const auto withFirstBits = [=, restores = lists.unsorted != nullptr](Key bits) {
    if (restores && (bits & order.kMagnitude) == 0) bits = Key{zero};
    if (restores && order.isNan(bits)) bits = Key{nan};
    return bits;
  };
  const uint32_t total =
      heads.list(launch, blockScan, [&](size_t firstRun, uint32_t count, const auto& headAt) {
        for (uint32_t first = threadIdx.x; first < count;
             first += kElementsPerThread * SetBits::kThreads) {
          Key elements[kElementsPerThread];
#pragma unroll
          for (unsigned turn = 0; turn < kElementsPerThread; ++turn) {
            elements[turn] = from[headAt(lesser(first + turn * SetBits::kThreads, count - 1))];
          }
#pragma unroll
          for (unsigned turn = 0; turn < kElementsPerThread; ++turn) {
            const uint32_t i = first + turn * SetBits::kThreads;
            if (i >= count) break;
            const size_t run = firstRun + i;
            if (run < size) picked[run] = withFirstBits(elements[turn]);
            if (run > 0) lists.counts[run - 1] = headAt(i) - (i > 0 ? headAt(i - 1) : lastHead);
          }
        }
        lastHead = headAt(count - 1);
      });

  if (endsList && threadIdx.x == 0 && total > 0 && total <= size) {
    lists.counts[total - 1] = heads.op.fillValue() - lastHead;
  }
  ListPadder().endRuns<Key>(lists, total, size);
}

template <bool kIsMasked>
__global__ void __launch_bounds__(kElementwiseThreads) rankKernel(Launch launch, Rank op) {
  vendor::awaitPreviousKernel();
  if (op.isDone()) return;
  const BlockParts parts(launch, op.segments);
  const auto load = [&](size_t i) {
    const Part part = parts.around(i);
    const size_t end = kIsMasked ? part.first + op.valid.count(part.first, part.end) : part.end;
    const int32_t rank = parts.isSegment(part) ? op.rankAt(i, part.first, end) : 0;
    return NarrowItem::of(rank, static_cast<uint32_t>(part.first));
  };
  forEachElement(launch, op.segments.length, load, [&](size_t i, NarrowItem item) {
    op.store(i, item.index(), static_cast<int32_t>(item.key()));
  });
}

}  // namespace

SkippableTask listRuns(const ListRuns& op, const Hardware& hardware) {
  const SetBits unplaced = SetBits::of(op.starts, hardware);
  ScratchLayout layout;
  const auto setBits = layout.add<uint32_t>(unplaced.spans);
  const auto landmarks = layout.add<Landmarks>(unplaced.spans);
  return {layout.bytes(),
          [=, lists = op.lists](Queue& queue, std::byte* scratch, const uint32_t* skip) {
            SetBits heads = unplaced;
            heads.ofSpans = setBits.in(scratch);
            withUnsigned(bytesOf(lists.from.dtype), [&]<class Key>(Key) {
              const auto order = KeyOrder<Key>::of(lists.from.dtype, {}, Zeros::Equal);
              queue.launchDependent(countRunsKernel<Key>, heads.grid(), heads, lists, order,
                                    landmarks.in(scratch), skip);
              queue.launchDependent(listRunsKernel<Key>, heads.grid(), heads, lists, order,
                                    landmarks.in(scratch), skip);
            });
          }};
}

Task prepare(const ListRuns& op, const Target& target) {
  return listRuns(op, target.hardware).always();
}

// The sort ahead of it has checked the offsets.
Task prepare(const Rank& op, const Target& /*target*/) {
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(op.valid.words != nullptr ? rankKernel<true> : rankKernel<false>,
                                  elementwiseGrid(op.segments.length), op);
          }};
}

}  // namespace hipsort::gpu
