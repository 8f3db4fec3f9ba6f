// Plans and launches the kernels that select quantiles. It also picks quantiles from segments that
// are sorted already.
#include "ops/quantile.h"

#include <bit>

#include "gpu/ops/quantile/long_segments.h"
#include "gpu/ops/quantile/medium_segments.h"
#include "gpu/ops/quantile/short_segments.h"
#include "ops/parts.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kFewPerLane = 4;
constexpr unsigned kManyPerLane = 16;
// The smallest block for a medium segment given by offsets, whose length the host doesn't know.
constexpr size_t kLeastListedThreads = 256;
// Several quantiles of long segments are sought together, as many as have lists that fit this.
constexpr size_t kMostListBytes = 64 << 20;
constexpr unsigned kPickThreads = 64;

// Rows take the one kernel for their width. Segments are first partitioned by length.
template <class Key>
class SelectQuantilesTask {
  static constexpr unsigned kMostThreads = mostSelectThreads(sizeof(Key));
  static constexpr uint32_t kHeldKeys = kMostThreads * kThreadTileKeys;  // By the largest block.
  static constexpr uint32_t kLongestList = 3 * kHeldKeys;

 public:
  SelectQuantilesTask(const SelectQuantiles& op, const Hardware& hardware)
      : op_(op),
        input_(op.input),
        hardware_(hardware),
        longestShort_(longestShort()),
        longestMedium_(longestMedium()),
        slotLog2_(std::bit_width(longestMedium_) - 1),
        listKeys_(input_.length / 7 + 1) {
    if (input_.longest > longestMedium_) {
      together_ = std::clamp<size_t>(kMostListBytes / sizeof(Key) / listKeys_, 1, op.wanted.count);
      brackets_ = layout_.add<Bracket>((input_.length >> slotLog2_) * together_);
      lists_ = layout_.add<Key>(listKeys_ * together_);
    }
    if (input_.offsets == nullptr) return;
    counts_ = layout_.add<PartitionCounts>(1);
    medium_ = {layout_, mostPieces(input_, longestShort_, SIZE_MAX)};
    long_ = {layout_, mostPieces(input_, longestMedium_, SIZE_MAX)};
    pieces_ = {layout_, mostPieces(input_, longestMedium_, kBracketPieceKeys)};
  }

  size_t scratchBytes() const { return layout_.bytes(); }

  void operator()(Queue& queue, std::byte* scratch) const {
    const bool areRows = input_.offsets == nullptr;
    SegmentPartition partition{};
    if (!areRows) {
      PartitionCounts* const counts = counts_.in(scratch);
      partition = {.op = {.input = input_, .order = {}, .zeros = {}},
                   .counts = counts,
                   .longestShort = longestShort_,
                   .longestMedium = longestMedium_,
                   .pieceLength = kBracketPieceKeys,
                   .medium = medium_.in(scratch, counts, 0),
                   .rest = pieces_.in(scratch, counts, 1),
                   .windows = {},
                   .longSegments = long_.in(scratch, counts, 2)};
      partition.enqueue(queue);
    }
    const QuantileJob<Key> job{op_, QuantileKeys<Key>::of(input_.dtype), partition.counts};
    const bool anyMedium = input_.longest > longestShort_;
    const bool anyLong = input_.longest > longestMedium_;
    if (!areRows || !anyMedium) sortShort(queue, job);
    if (anyMedium && (!areRows || !anyLong)) selectMedium(queue, job, partition.medium);
    for (size_t first = 0; anyLong && first < op_.wanted.count; first += together_) {
      searchLong(queue, job, partition, first, scratch);
    }
  }

 private:
  // The offsets are on the device, so launches are sized by the mean length.
  size_t meanLength() const { return input_.length / input_.count; }

  bool isBusy() const { return hardware_.isFilledBy(input_.length); }

  // The longest segment that is sorted in registers. A longer row is quicker with a block of its
  // own. Segments given by offsets have a higher limit, since their blocks can't be sized to fit.
  uint32_t longestShort() const {
    constexpr uint32_t kMost = kManyPerLane * kSubgroupLanes;
    if (input_.offsets != nullptr) return kMost;
    const Crossover blocks =
        isBusy() ? Crossover("quantileBlocksOfLargeJobs") : Crossover("quantileBlocksOfSmallJobs");
    return hardware_.reaches(blocks, input_.longest) ? 0 : kMost;
  }

  // The longest segment that one block searches. That does well only if such blocks fill the
  // device.
  uint32_t longestMedium() const {
    const bool areMany = 2 * input_.count > hardware_.computeUnits;
    if (input_.offsets != nullptr) return areMany ? 4 * kHeldKeys : kHeldKeys;
    const Crossover brackets =
        areMany ? Crossover("quantileBracketsOfManyRows") : Crossover("quantileBracketsOfFewRows");
    return input_.longest > kHeldKeys && hardware_.reaches(brackets, input_.longest, kHeldKeys)
               ? kHeldKeys
               : UINT32_MAX;
  }

  void sortShort(Queue& queue, const QuantileJob<Key>& job) const {
    const bool few = input_.longest <= kFewPerLane * (isBusy() ? 2 : kSubgroupLanes);
    const auto usual = static_cast<uint32_t>(std::min<size_t>(meanLength(), longestShort_));
    const unsigned perSubgroup =
        kSubgroupLanes >> teamLanesLog2(usual, few ? kFewPerLane : kManyPerLane);
    const size_t perBlock = size_t{perSubgroup} * (kTeamSortThreads / kSubgroupLanes);
    queue.launchDependent(
        few ? shortQuantilesKernel<Key, kFewPerLane> : shortQuantilesKernel<Key, kManyPerLane>,
        {ceilDiv(input_.count, perBlock), kTeamSortThreads}, job, longestShort_, perSubgroup);
  }

  void selectMedium(Queue& queue, const QuantileJob<Key>& job, PieceList list) const {
    const bool areRows = input_.offsets == nullptr;
    const size_t tiles =
        ceilDiv<size_t>(meanLength() + kVectorBytes / sizeof(Key) - 1, kThreadTileKeys);
    // Blocks that can't hold their keys wait for memory, so two of them share a compute unit.
    const size_t most = tiles > kMostThreads && input_.count > hardware_.computeUnits
                            ? kMostThreads / 2
                            : kMostThreads;
    const size_t least = areRows ? 1 : kLeastListedThreads;
    const auto threads =
        static_cast<unsigned>(roundUp<size_t>(std::clamp(tiles, least, most), hardware_.waveLanes));
    const size_t blocks =
        areRows ? input_.count : residentBlocks(list.capacity, 4096 / threads, hardware_);
    queue.launchDependent(mediumQuantilesKernel<Key>,
                          {blocks, threads, RadixSelect<Key>::sharedBytes(threads)}, job,
                          PieceQueue{list, input_.count}, blocks);
  }

  void searchLong(Queue& queue, const QuantileJob<Key>& job, const SegmentPartition& partition,
                  size_t firstQuantile, std::byte* scratch) const {
    const size_t quantiles = std::min(together_, op_.wanted.count - firstQuantile);
    const PieceQueue segments{partition.longSegments, input_.count};
    BracketRound<Key> round{job,
                            0,
                            false,
                            static_cast<uint32_t>(firstQuantile),
                            static_cast<uint32_t>(quantiles),
                            kLongestList,
                            slotLog2_,
                            brackets_.in(scratch),
                            lists_.in(scratch),
                            listKeys_};
    for (size_t likely = input_.longest;; likely /= kLikelyListShrink, ++round.number) {
      round.isLast = round.number > 0 && likely <= round.longestList;
      // Fewer threads get through a histogram's barriers sooner.
      const size_t held = round.isLast                        ? likely
                          : input_.longest < kMostSamplesFrom ? kMostSamples / 2
                                                              : kMostSamples;
      const size_t threads = std::min<size_t>(
          roundUp<size_t>(ceilDiv<size_t>(held, kThreadTileKeys), 256), kMostThreads);
      queue.launchDependent(chooseBracketKernel<Key>,
                            {segments.capacity() * quantiles, static_cast<unsigned>(threads)},
                            round, segments);
      if (round.isLast) return;
      const size_t most = input_.longest >> round.number * kListShrinkLog2;
      const PieceQueue pieces{partition.rest, input_.count,
                              ceilDiv(static_cast<uint32_t>(most), kBracketPieceKeys)};
      queue.launchDependent(filterBracketKernel<Key>,
                            {pieces.capacity() * quantiles, kBracketFilterThreads}, round, pieces);
    }
  }

  SelectQuantiles op_;
  Segments input_;
  Hardware hardware_;
  uint32_t longestShort_;
  uint32_t longestMedium_;
  unsigned slotLog2_;
  size_t listKeys_;
  size_t together_ = 1;
  ScratchLayout layout_;
  ScratchArray<Bracket> brackets_;
  ScratchArray<Key> lists_;
  ScratchArray<PartitionCounts> counts_;
  PieceScratch medium_;
  PieceScratch long_;
  PieceScratch pieces_;
};

template <class Key>
__global__ void __launch_bounds__(kPickThreads)
    pickQuantilesKernel(Launch launch, const PickQuantiles op, QuantileKeys<Key> keys) {
  const size_t i = launch.block() * kPickThreads + threadIdx.x;
  const size_t segment = i / op.wanted.count;
  if (segment >= op.sorted.count) return;
  const Parts parts{op.sorted};
  const size_t end = parts.boundary(segment + 1);
  const size_t first = lesser(parts.boundary(segment), end);
  op.pick(segment, i % op.wanted.count, first, end, keys);
}

}  // namespace

Task prepare(const SelectQuantiles& op, const Target& target) {
  return withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
    const SelectQuantilesTask<Key> task(op, target.hardware);
    return Task{task.scratchBytes(), task};
  });
}

Task prepare(const PickQuantiles& op, const Target& /*target*/) {
  const Grid grid{ceilDiv<size_t>(op.sorted.count * op.wanted.count, kPickThreads), kPickThreads};
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            withUnsigned(bytesOf(op.sorted.dtype), [&]<class Key>(Key) {
              queue.launch(pickQuantilesKernel<Key>, grid, op,
                           QuantileKeys<Key>::of(op.sorted.dtype));
            });
          }};
}

}  // namespace hipsort::gpu
