// Top-k of segments. A short segment gets a lane select, or a block's sort for
// a larger k. Each piece of a longer one gets a lane select or a radix select, and further rounds
// select among the pieces' winners.
#include <vector>

#include "gpu/block/lane_select.h"
#include "gpu/block/radix_select.h"
#include "gpu/ops/ragged/algorithms.h"
#include "gpu/ops/ragged/short_sort.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kLaneKept = 8;
// Segments up to this length always share a block. In a lane select this is the limit per lane,
// and it doubles if the select ranks vectors first.
constexpr unsigned kSurelyShort = 256;
constexpr unsigned kMediumThreads = 64;
constexpr unsigned kLongestMedium = 2 * kMediumThreads * kThreadTileKeys;
constexpr unsigned kPieceThreads = 256;
constexpr uint32_t kMostCountedCandidates = 128;  // More are merged.
// A piece stays in the block's registers, wherever in a vector it starts.
constexpr unsigned kPieceLength = (kPieceThreads - 1) * kThreadTileKeys;

template <class Key>
using SegmentSelect = LaneSelect<Key, kLaneKept>;

template <class Key>
__global__ void __launch_bounds__(kLaneSelectThreads)
    selectShortSegmentsKernel(Launch launch, SegmentIo<Key> io, const PartitionCounts* counts,
                              VectorOrder<Key> order, LaneSelectPlan plan, uint32_t longest) {
  __shared__ LaneWinners<kLaneKept> winners[kLaneSelectThreads];
  vendor::awaitPreviousKernel();
  if (counts->bad != 0 || counts->anyShort == 0) return;
  const size_t first = launch.block() * plan.rowsPerBlock();
  const auto count =
      static_cast<uint32_t>(lesser<size_t>(plan.rowsPerBlock(), io.op.input.count - first));
  const uint32_t own = threadIdx.x >> plan.lanesLog2;
  const Segment segment = Segment::of(io.op, first + lesser(own, count - 1));
  const uint32_t length = own < count && segment.count <= longest ? segment.count : 0;
  const auto row = AlignedRow<Key>::of(io.data() + segment.first, length, length);
  SegmentSelect<Key>(row, order, io.maskOf(segment, 0, row))
      .select(plan, static_cast<uint32_t>(io.op.k), winners[own]);

  io.writeTopK(first, count, longest, [&](const Segment& of, uint32_t rank) {
    const LaneWinners<kLaneKept>& best = winners[of.number - first];
    if (!best.has(rank)) return Item<Key>::last();
    const uint32_t index = best.indices[rank];
    return Item<Key>::of(io.order.encode(io.data()[of.first + index]), of.first + index);
  });
}

// The k best of each piece of a list: encoded keys, and their indices or -1.
template <class Key>
struct Winners {
  Key* keys;
  int32_t* indices;
};

template <class Key>
struct SelectRound {
  const PartitionCounts* counts;
  PieceList list;
  PieceList next;
  uint32_t blocks;
  uint32_t capacity;  // The search for a cutoff may stop once at most this many keys pass.
  Winners<Key> from;  // Null in the first round, which reads the input.
  Winners<Key> to;
};

// Takes out of a thread's tile what a mask rules out, or what has index -1 in `indices`.
struct TileFilter {
  RowMask mask;
  const int32_t* indices;  // One for each position of the aligned row.

  HIPSORT_DEVICE bool removesKeys() const { return mask.any() || indices != nullptr; }

  template <class Key>
  HIPSORT_DEVICE void operator()(ThreadTile<Key>& tile, uint32_t first) const {
    if (!removesKeys() || tile.valid == 0) return;
    if (mask.any()) return tile.keepOnly(mask.bitsFrom(first));
    const unsigned last = bitWidth(tile.valid) - 1;
    uint32_t kept = 0;
#pragma unroll
    for (unsigned i = 0; i < kThreadTileKeys; ++i) {
      if (indices[first + lesser(i, last)] >= 0) kept |= 1U << i;
    }
    tile.keepOnly(kept);
  }
};

// One piece's keys, and the way back from their positions to items.
template <class Key>
struct PieceKeys {
  uint32_t pieces;  // Of its segment, in this round.
  AlignedRow<Key> row;
  KeyOrder<Key> order;
  TileFilter filter;
  uint32_t indexShift;  // From a position in the input to its index, modulo 2^32.

  HIPSORT_DEVICE PieceKeys(const SegmentIo<Key>& io, const Winners<Key>& from,
                           const SegmentPiece& piece, const Segment& segment) {
    const bool isInput = from.keys == nullptr;
    const uint32_t total = isInput ? segment.count : piece.sources * static_cast<uint32_t>(io.op.k);
    pieces = ceilDiv(total, kPieceLength);
    const uint32_t each = ceilDiv(total, pieces);
    const uint32_t start = lesser(piece.number * each, total);
    const uint32_t count = lesser(each, total - start);
    const size_t first = (isInput ? segment.first : piece.firstSource * io.op.k) + start;
    row = count > 0 ? AlignedRow<Key>::of((isInput ? io.data() : from.keys) + first, count, count)
                    : AlignedRow<Key>{};
    order = io.order;
    filter = {io.maskOf(segment, start, row), nullptr};
    indexShift = segment.first + start - row.begin;
    if (isInput) return;
    order = {};
    filter = {{}, from.indices + first - row.begin};
  }

  HIPSORT_DEVICE Item<Key> itemAt(uint32_t position) const {
    return Item<Key>::of(order.encode(row.base[position]), filter.indices != nullptr
                                                               ? filter.indices[position]
                                                               : position + indexShift);
  }
};

// The piece at one place of a round's list.
template <class Key>
struct ListedPiece {
  uint32_t place;
  SegmentPiece piece;
  Segment segment;
  PieceKeys<Key> keys;

  HIPSORT_DEVICE ListedPiece(const SegmentIo<Key>& io, const SelectRound<Key>& round, uint32_t at)
      : place(at),
        piece(round.list.pieces[at]),
        segment(Segment::of(io.op, piece.segment)),
        keys(io, round.from, piece, segment) {}

  // Writes a winner to the output, or hands it to the next round. A segment's very first winner
  // also lists its pieces there.
  HIPSORT_DEVICE void write(const SegmentIo<Key>& io, const SelectRound<Key>& round, uint32_t rank,
                            Item<Key> item) const {
    if (keys.pieces == 1) return io.write(segment, rank, item);
    const auto k = static_cast<uint32_t>(io.op.k);
    round.to.keys[size_t{place} * k + rank] = static_cast<Key>(item.key());
    round.to.indices[size_t{place} * k + rank] = static_cast<int32_t>(item.index());
    if (piece.number > 0 || rank > 0) return;
    const uint32_t pieces = ceilDiv(keys.pieces * k, kPieceLength);
    SegmentPiece* const next = round.next.pieces + atomicAdd(round.next.size, pieces);
    for (uint32_t i = 0; i < pieces; ++i) next[i] = {piece.segment, i, place, keys.pieces};
  }
};

// A round that reads the input, for a small k.
template <class Key>
__global__ void __launch_bounds__(kLaneSelectThreads)
    laneSelectPiecesKernel(Launch launch, SegmentIo<Key> io, SelectRound<Key> round,
                           VectorOrder<Key> order, LaneSelectPlan plan) {
  __shared__ LaneWinners<kLaneKept> winners[kLaneSelectThreads];
  const auto k = static_cast<uint32_t>(io.op.k);
  const uint32_t own = threadIdx.x >> plan.lanesLog2;
  LaneWinners<kLaneKept>& best = winners[own];
  vendor::awaitPreviousKernel();
  if (round.counts->bad != 0) return;
  const uint32_t size = *round.list.size;
  for (auto first = static_cast<uint32_t>(launch.block()) * plan.rowsPerBlock(); first < size;
       first += round.blocks * plan.rowsPerBlock()) {
    const bool isListed = first + own < size;
    const ListedPiece<Key> listed(io, round, isListed ? first + own : first);
    const PieceKeys<Key>& keys = listed.keys;
    SegmentSelect<Key>(isListed ? keys.row : AlignedRow<Key>{}, order, keys.filter.mask)
        .select(plan, k, best);
    for (uint32_t rank = threadIdx.x % plan.lanes(); isListed && rank < k; rank += plan.lanes()) {
      listed.write(
          io, round, rank,
          best.has(rank) ? keys.itemAt(keys.row.begin + best.indices[rank]) : Item<Key>::last());
    }
    __syncthreads();
  }
}

// Calls write(rank, item) for each rank below k. From `count` on, itemAt() gives padding. The whole
// block calls it.
template <class T, class ItemAt, class Write>
HIPSORT_DEVICE void rankCandidates(T* shared, uint32_t count, uint32_t k, const ItemAt& itemAt,
                                   const Write& write) {
  const bool counts = count <= kMostCountedCandidates;
  if (counts) {
    for (uint32_t slot = threadIdx.x; slot < count; slot += blockDim.x) shared[slot] = itemAt(slot);
    __syncthreads();
  } else {
    const uint32_t threads = ceilDiv(count, kFewPerThread);
    T items[kFewPerThread];
#pragma unroll
    for (unsigned i = 0; i < kFewPerThread; ++i) items[i] = itemAt(i * threads + threadIdx.x);
    mergeSort(items, shared, threadIdx.x, threads);
  }
  for (uint32_t slot = threadIdx.x; slot < greater(count, k); slot += blockDim.x) {
    const T item = slot < count ? shared[slot] : T::last();
    const uint32_t rank = counts && slot < count ? countBefore(item, shared, count) : slot;
    if (rank < k) write(rank, item);
  }
}

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kPieceThreads, sizeof(Key) == 8 ? 2 : 4)
    selectPiecesKernel(Launch launch, SegmentIo<Key> io, SelectRound<Key> round) {
  __shared__ typename RadixSelect<Key>::Shared shared;
  RadixSelect<Key> radixSelect(shared);
  auto* const sorted = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  auto* const positions = reinterpret_cast<uint32_t*>(sorted + round.capacity);
  const auto k = static_cast<uint32_t>(io.op.k);
  vendor::awaitPreviousKernel();
  if (round.counts->bad != 0) return;
  const uint32_t size = *round.list.size;
  for (auto number = static_cast<uint32_t>(launch.block()); number < size; number += round.blocks) {
    const ListedPiece<Key> listed(io, round, number);
    const PieceKeys<Key>& keys = listed.keys;
    ThreadTiles<Key, TileFilter> tiles(keys.row, keys.order, keys.filter);
    // Only a segment's last round sorts, which drops any candidates beyond the k-th.
    const uint32_t most = keys.pieces == 1 ? round.capacity : k;
    Cutoff<Key> cutoff{~Word<Key>{0}, kAllTies};
    const uint32_t present =
        keys.filter.removesKeys() ? radixSelect.countKeys(tiles) : keys.row.end - keys.row.begin;
    if (present > most) cutoff = radixSelect.findCutoff(tiles, cutoff.key, k, most);
    const uint32_t found = radixSelect.collect(tiles, cutoff, positions, most);
    const uint32_t count = found <= most ? found : 0;  // A lender may have changed the keys.
    const auto itemAt = [&](uint32_t slot) {
      return slot < count ? keys.itemAt(positions[slot]) : Item<Key>::last();
    };
    const auto write = [&](uint32_t rank, Item<Key> item) { listed.write(io, round, rank, item); };
    if (keys.pieces == 1) {
      rankCandidates(sorted, count, k, itemAt, write);
    } else {
      for (uint32_t slot = threadIdx.x; slot < k; slot += blockDim.x) write(slot, itemAt(slot));
    }
  }
}

// One round's scratch: its list of pieces, and their winners if another round may follow.
template <class Key>
struct RoundScratch {
  PieceScratch pieces;
  ScratchArray<Key> keys;
  ScratchArray<int32_t> indices;

  RoundScratch(ScratchLayout& layout, uint32_t capacity, size_t winners)
      : pieces(layout, capacity),
        keys(layout.add<Key>(capacity * winners)),
        indices(layout.add<int32_t>(capacity * winners)) {}
};

// The launches of one top-k. List 0 has the medium segments, and list i the long ones' pieces in
// round i.
template <class Key>
class RaggedSelectTask {
 public:
  RaggedSelectTask(const RaggedSort& op, const Hardware& hardware)
      : io_(SegmentIo<Key>::of(op)),
        hardware_(hardware),
        // The host knows only the mean length, which decides how many lanes a short segment gets.
        shortPlan_(planLanes(op.input.count, std::min<size_t>({op.input.length / op.input.count,
                                                               op.input.longest, kLongestMedium}))),
        longestShort_(static_cast<uint32_t>(
            usesLanes()
                ? std::min(kSurelyShort * shortPlan_.lanes() * (shortPlan_.ranksVectors ? 2 : 1),
                           kLongestMedium)
                : std::clamp<size_t>(6 * op.k, kSurelyShort, kLongestShortSort<Key>))),
        partition_(layout_, usesLanes() ? Windows{} : windowsOf<Key>(op, hardware)) {
    lists_.emplace_back(
        layout_, longestShort_ < kLongestMedium ? mostPieces(op.input, longestShort_, SIZE_MAX) : 0,
        0);
    uint32_t capacity = mostPieces(op.input, kLongestMedium, kPieceLength);
    for (size_t longest = op.input.longest; longest > kPieceLength; capacity /= 2) {
      lists_.emplace_back(layout_, capacity, op.k);
      longest = ceilDiv<size_t>(longest, kPieceLength) * op.k;
    }
    lists_.emplace_back(layout_, capacity, 0);
  }

  size_t scratchBytes() const { return layout_.bytes(); }

  void operator()(Queue& queue, std::byte* scratch) const {
    const SegmentPartition partition{io_.op,
                                     partition_.counts.in(scratch),
                                     longestShort_,
                                     kLongestMedium,
                                     kPieceLength,
                                     listAt(0, scratch),
                                     listAt(1, scratch),
                                     partition_.windowsIn(scratch)};
    partition.enqueue(queue);
    selectShortSegments(queue, partition);
    const size_t mergers = ceilDiv<size_t>(candidates(), kFewPerThread);
    radixSelectPieces(queue, 0, static_cast<unsigned>(roundUp<size_t>(mergers, kMediumThreads)),
                      scratch);
    if (usesLanes()) {
      laneSelectPieces(queue, scratch);
    } else {
      radixSelectPieces(queue, 1, kPieceThreads, scratch);
    }
    for (size_t list = 2; list < lists_.size(); ++list) {
      radixSelectPieces(queue, list, kPieceThreads, scratch);
    }
  }

 private:
  bool usesLanes() const {
    return io_.op.k <= kLaneKept && !hardware_.reaches("radixSelectOfSegments", io_.op.k);
  }

  size_t candidates() const { return io_.op.k + io_.op.k / 16 + 8; }

  LaneSelectPlan planLanes(size_t rows, size_t width) const {
    return planLaneSelect({rows, std::max<size_t>(width, 1), std::min<size_t>(io_.op.k, kLaneKept),
                           sizeof(Key), true, true, true, false},
                          hardware_);
  }

  PieceList listAt(size_t list, std::byte* scratch) const {
    if (list >= lists_.size()) return {};
    return lists_[list].pieces.in(scratch, partition_.counts.in(scratch), list);
  }

  SelectRound<Key> roundAt(size_t list, size_t blocks, std::byte* scratch) const {
    const auto winnersOf = [&](size_t i) {
      return Winners<Key>{lists_[i].keys.in(scratch), lists_[i].indices.in(scratch)};
    };
    // Later rounds have few pieces, where counting ranks ends sooner than a search.
    const size_t capacity = roundUp<size_t>(
        std::max<size_t>(candidates(), list > 1 ? kMostCountedCandidates : 0), kFewPerThread);
    return {partition_.counts.in(scratch),
            listAt(list, scratch),
            listAt(list + 1, scratch),
            static_cast<uint32_t>(blocks),
            static_cast<uint32_t>(capacity),
            list > 1 ? winnersOf(list - 1) : Winners<Key>{},
            winnersOf(list)};
  }

  void selectShortSegments(Queue& queue, const SegmentPartition& partition) const {
    if (!usesLanes()) return sortShortSegments<Key>(queue, partition, hardware_);
    queue.launchDependent(
        selectShortSegmentsKernel<Key>,
        {ceilDiv<size_t>(io_.op.input.count, shortPlan_.rowsPerBlock()), kLaneSelectThreads}, io_,
        partition.counts, VectorOrder<Key>(io_.order), shortPlan_, longestShort_);
  }

  void laneSelectPieces(Queue& queue, std::byte* scratch) const {
    const LaneSelectPlan plan = planLanes(io_.op.input.length / kPieceLength, kPieceLength);
    const size_t blocks =
        residentBlocks(ceilDiv(lists_[1].pieces.capacity, plan.rowsPerBlock()), 16, hardware_);
    queue.launchDependent(laneSelectPiecesKernel<Key>, {blocks, kLaneSelectThreads}, io_,
                          roundAt(1, blocks, scratch), VectorOrder<Key>(io_.order), plan);
  }

  void radixSelectPieces(Queue& queue, size_t list, unsigned threads, std::byte* scratch) const {
    const size_t blocks = residentBlocks(lists_[list].pieces.capacity, 1024 / threads, hardware_);
    const SelectRound<Key> round = roundAt(list, blocks, scratch);
    const size_t sharedBytes = round.capacity * (sizeof(Item<Key>) + sizeof(uint32_t));
    queue.launchDependent(selectPiecesKernel<Key>, {blocks, threads, sharedBytes}, io_, round);
  }

  SegmentIo<Key> io_;
  Hardware hardware_;
  LaneSelectPlan shortPlan_;
  uint32_t longestShort_;
  ScratchLayout layout_;
  PartitionScratch partition_;
  std::vector<RoundScratch<Key>> lists_;
};

}  // namespace

Task raggedSelect(const RaggedSort& op, const Hardware& hardware) {
  return withUnsigned(bytesOf(op.input.dtype), [&](auto key) {
    const RaggedSelectTask<decltype(key)> task(op, hardware);
    return Task{task.scratchBytes(), task};
  });
}

}  // namespace hipsort::gpu
