// Plans and launches the kernels that select quantiles. It also picks quantiles from segments that
// are sorted already.
#include "ops/quantile.h"

#include <bit>

#include "gpu/ops/quantile/bracket_filter.h"
#include "gpu/ops/quantile/digit_select.h"
#include "gpu/ops/quantile/long_segments.h"
#include "gpu/ops/quantile/medium_segments.h"
#include "gpu/ops/quantile/short_segments.h"
#include "ops/parts.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kFewPerLane = 4;
constexpr unsigned kManyPerLane = 16;
// A larger block takes longer over the steps that each of its threads repeats.
constexpr size_t kQuickestThreads = 256;
constexpr size_t kMostChunkTiles = 16;
// Several quantiles of long segments are sought together, as many as have lists that fit this.
constexpr size_t kMostListBytes = 64 << 20;
constexpr unsigned kPickThreads = 64;

// Rows take the one kernel for their width. Segments are first partitioned by length.
template <class Key>
class SelectQuantilesTask {
  static constexpr uint32_t kHeldKeys = kMostQuantileThreads * kThreadTileKeys;  // By one block.
  static constexpr bool kCountsDigits = sizeof(Key) <= 2;  // Of long segments.

 public:
  SelectQuantilesTask(const SelectQuantiles& op, const Hardware& hardware)
      : op_(op),
        input_(op.input),
        hardware_(hardware),
        longestShort_(longestShort()),
        longestMedium_(longestMedium()),
        slotLog2_(std::bit_width(longestMedium_) - 1),
        listKeys_(input_.length / 7 + 1) {
    if constexpr (kCountsDigits) {
      if (input_.longest > longestMedium_) counters_ = layout_.add<uint32_t>(digitCounters());
    } else if (input_.longest > longestMedium_) {
      together_ = std::clamp<size_t>(kMostListBytes / sizeof(Key) / listKeys_, 1, op.wanted.count);
      brackets_ = layout_.add<Bracket>(2 * (input_.length >> slotLog2_) * together_);
      lists_ = layout_.add<Key>(listKeys_ * together_);
    }
    if (input_.offsets == nullptr) return;
    counts_ = layout_.add<PartitionCounts>(1);
    medium_ = {layout_, mostPieces(input_, longestShort_, SIZE_MAX)};
    long_ = {layout_, mostPieces(input_, longestMedium_, SIZE_MAX)};
    chunks_ = {layout_, mostPieces(input_, longestMedium_, chunkKeys(0))};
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
                   .pieceLength = chunkKeys(0),
                   .medium = medium_.in(scratch, counts, 0),
                   .rest = chunks_.in(scratch, counts, 1),
                   .windows = {},
                   .longSegments = long_.in(scratch, counts, 2)};
      partition.enqueue(queue);
    }
    const QuantileJob<Key> job{partition.counts, op_};
    const bool anyMedium = input_.longest > longestShort_;
    const bool anyLong = input_.longest > longestMedium_;
    if (!areRows || !anyMedium) sortShort(queue, job);
    if (anyMedium && (!areRows || !anyLong)) selectMedium(queue, job, partition.medium);
    if (!anyLong) return;
    if constexpr (kCountsDigits) {
      countDigits(queue, job, partition, scratch);
    } else {
      for (size_t first = 0; first < op_.wanted.count; first += together_) {
        searchLong(queue, job, partition, first, scratch);
      }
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
    // A key of 64 bits takes twice as long.
    constexpr uint32_t kUnit = kHeldKeys * sizeof(uint32_t) / sizeof(Word<Key>);
    if (input_.offsets != nullptr) return areMany ? 4 * kUnit : kHeldKeys;
    const Crossover brackets =
        areMany ? Crossover("quantileBracketsOfManyRows") : Crossover("quantileBracketsOfFewRows");
    return input_.longest > kHeldKeys && hardware_.reaches(brackets, input_.longest, kUnit)
               ? kHeldKeys
               : UINT32_MAX;
  }

  void sortShort(Queue& queue, const QuantileJob<Key>& job) const {
    const bool few = input_.longest <= kFewPerLane * (isBusy() ? 2 : kSubgroupLanes);
    const auto usual = static_cast<uint32_t>(std::min<size_t>(meanLength(), longestShort_));
    const unsigned perSubgroup =
        kSubgroupLanes / std::bit_ceil(ceilDiv(usual, few ? kFewPerLane : kManyPerLane));
    const size_t perBlock = size_t{perSubgroup} * (kTeamSortThreads / kSubgroupLanes);
    queue.launchDependent(
        few ? shortQuantilesKernel<Key, kFewPerLane> : shortQuantilesKernel<Key, kManyPerLane>,
        {ceilDiv(input_.count, perBlock), kTeamSortThreads}, longestShort_, perSubgroup, job);
  }

  void selectMedium(Queue& queue, const QuantileJob<Key>& job, PieceList list) const {
    const bool areRows = input_.offsets == nullptr;
    // While the GPU has room, threads take fewer keys each and so finish sooner.
    const size_t room = kQuickestThreads * hardware_.computeUnits / input_.count;
    const size_t quickest =
        std::min({ceilDiv<size_t>(meanLength(), kFewPerLane), room, kQuickestThreads});
    const size_t tileKeys = areRows ? kThreadTileKeys : KeyRow<Key>::kStreamedKeys;
    const size_t wanted = std::max(
        {ceilDiv<size_t>(meanLength(), tileKeys), quickest, areRows ? 1 : kQuickestThreads});
    // Two blocks on a compute unit fill each other's pauses, as long as their rows stay in cache.
    const bool sharesUnit = input_.longest > kHeldKeys &&
                            input_.longest * sizeof(Key) <= 160 << 10 &&
                            input_.count > hardware_.computeUnits;
    const size_t most = kMostQuantileThreads / (sharesUnit ? 2 : 1);
    const auto threads =
        static_cast<unsigned>(roundUp<size_t>(std::min<size_t>(wanted, most), hardware_.waveLanes));
    const size_t sharedBytes = BlockSelect<Word<Key>>::sharedBytes(threads);
    if (areRows && input_.longest <= kHeldKeys) {
      return queue.launchDependent(heldQuantilesKernel<Key>, {input_.count, threads, sharedBytes},
                                   job);
    }
    const size_t blocks =
        areRows ? input_.count : residentBlocks(list.capacity, 4096 / threads, hardware_);
    queue.launchDependent(streamedQuantilesKernel<Key>, {blocks, threads, sharedBytes},
                          ChunkQueue{list, input_.count}, blocks, job);
  }

  // How many keys a block reads in this round: enough to repay its start, if that fills the GPU.
  uint32_t chunkKeys(unsigned round) const {
    constexpr size_t kTile = kFilterThreads * KeyRow<Key>::kStreamedKeys;
    const size_t tiles = input_.length * together_ / kTile + 1;
    const size_t resident = kFiltersPerUnit * hardware_.computeUnits;
    const size_t waves = ceilDiv<size_t>(tiles, resident * kMostChunkTiles);
    const size_t first = ceilDiv(tiles, waves * resident);
    return static_cast<uint32_t>(ceilDiv(first, size_t{1} << round * kListShrinkLog2) * kTile);
  }

  size_t digitCounters() const {
    const size_t slots = input_.offsets == nullptr ? input_.count : input_.length >> slotLog2_;
    return slots * DigitSelect<Key>::countersFor(2 * op_.wanted.count);
  }

  void countDigits(Queue& queue, const QuantileJob<Key>& job, const SegmentPartition& partition,
                   std::byte* scratch) const {
    const DigitSelect<Key> select{counters_.in(scratch),
                                  static_cast<uint32_t>(2 * op_.wanted.count), slotLog2_, job};
    const uint32_t chunk = chunkKeys(0);
    const ChunkQueue chunks{partition.rest, input_.count,
                            ceilDiv(static_cast<uint32_t>(input_.longest), chunk)};
    const Grid grid{chunks.capacity(), kDigitThreads};
    queue.zero(select.counters, digitCounters() * sizeof(uint32_t));
    queue.launchDependent(countQuantileDigitsKernel<Key, true>, grid, select, chunks, chunk);
    if constexpr (DigitSelect<Key>::kLowBits > 0)
      queue.launchDependent(countQuantileDigitsKernel<Key, false>, grid, select, chunks, chunk);
  }

  void searchLong(Queue& queue, const QuantileJob<Key>& job, const SegmentPartition& partition,
                  size_t firstQuantile, std::byte* scratch) const {
    const size_t quantiles = std::min(together_, op_.wanted.count - firstQuantile);
    const ChunkQueue segments{partition.longSegments, input_.count};
    BracketRound<Key> round{.number = 0,
                            .isLast = false,
                            .firstQuantile = static_cast<uint32_t>(firstQuantile),
                            .quantiles = static_cast<uint32_t>(quantiles),
                            .slotLog2 = slotLog2_,
                            .brackets = brackets_.in(scratch),
                            .lists = lists_.in(scratch),
                            .listKeys = listKeys_,
                            .job = job};
    const size_t searches = segments.capacity() * quantiles;
    size_t likely = input_.longest;
    do {
      queue.launchDependent(chooseBracketKernel<Key>, {searches * kBracketEnds, kSampleThreads},
                            round, segments);
      const size_t most = input_.longest >> round.number * kListShrinkLog2;
      const uint32_t chunk = chunkKeys(round.number);
      const ChunkQueue chunks{partition.rest, input_.count,
                              ceilDiv(static_cast<uint32_t>(most), chunk)};
      queue.launchDependent(filterBracketKernel<Key>,
                            {chunks.capacity() * quantiles, kFilterThreads}, round, chunks, chunk);
      likely /= kLikelyListShrink;
      ++round.number;
    } while (likely > kLongestList);
    round.isLast = true;
    const size_t threads = roundUp(likely / kThreadTileKeys + 1, kQuickestThreads);
    queue.launchDependent(
        chooseBracketKernel<Key>,
        {searches, static_cast<unsigned>(std::min<size_t>(threads, kMostQuantileThreads))}, round,
        segments);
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
  ScratchArray<uint32_t> counters_;
  ScratchArray<Bracket> brackets_;
  ScratchArray<Key> lists_;
  ScratchArray<PartitionCounts> counts_;
  PieceScratch medium_;
  PieceScratch long_;
  PieceScratch chunks_;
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
