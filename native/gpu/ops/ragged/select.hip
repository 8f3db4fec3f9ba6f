// Top-k of segments, and of masked rows. A short segment gets a lane select, or a block's sort for
// a larger k. Each piece of a longer one gets a lane select or a radix select, and further rounds
// select among the pieces' winners.
#include <vector>

#include "gpu/block/radix_select.h"
#include "gpu/ops/ragged/short_sort.h"
#include "gpu/ops/dispatch/dispatch.h"
#include "gpu/block/lane_select.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kLaneKept = 8;
// A segment up to this long is always short. A lane takes twice as many keys if it ranks vectors.
constexpr unsigned kSurelyShort = 256;
// Winners are ranked by counting, which a sort beats from here on.
constexpr unsigned kMostSelected = 256;
constexpr unsigned kMediumThreads = 64;
constexpr unsigned kLongestMedium = 2 * kMediumThreads * kThreadTileKeys;
constexpr unsigned kPieceThreads = 256;
// A piece stays in the block's registers, wherever in a vector it starts.
constexpr unsigned kPieceLength = (kPieceThreads - 1) * kThreadTileKeys;

template <class Key>
using SegmentSelect = LaneSelect<Key, kLaneKept, TileFilter>;

template <class Key>
__global__ void __launch_bounds__(kLaneSelectThreads)
    selectShortSegmentsKernel(Launch launch, SegmentIo<Key> io, const Census* census,
                              VectorOrder<Key> order, LaneSelectPlan plan, uint32_t longest) {
  __shared__ LaneWinners<kLaneKept> winners[kLaneSelectThreads];
  vendor::awaitPreviousKernel();
  if (census->bad != 0 || census->anyShort == 0) return;
  const size_t first = launch.block() * plan.rowsPerBlock();
  const auto count =
      static_cast<uint32_t>(lesser<size_t>(plan.rowsPerBlock(), io.op.input.count - first));
  const uint32_t own = threadIdx.x >> plan.lanesLog2;
  const Segment segment = Segment::of(io.op, first + lesser(own, count - 1));
  const uint32_t length = own < count && segment.count <= longest ? segment.count : 0;
  const auto row = AlignedRow<Key>::of(io.data() + segment.first, length, length);
  SegmentSelect<Key>(row, order, {segment.mask, nullptr, segment.base - row.begin})
      .select(plan, static_cast<uint32_t>(io.op.k), winners[own]);

  io.writeTopK(first, count, longest, [&](const Segment& of, uint32_t rank) {
    const LaneWinners<kLaneKept>& best = winners[of.number - first];
    if (!best.has(rank)) return Item<Key>::last();
    const uint32_t index = best.indices[rank];
    return Item<Key>::of(io.order.encode(io.data()[of.first + index]), of.base + index);
  });
}

// k for each piece of a list: encoded keys, and their indices or -1.
template <class Key>
struct Winners {
  Key* keys;
  int32_t* indices;
};

template <class Key>
struct SelectRound {
  const Census* census;
  PieceList list;
  PieceList next;
  uint32_t blocks;
  uint32_t capacity;  // A search for a cut may stop once at most this many pass.
  Winners<Key> from;  // Null in the first round, which reads the input.
  Winners<Key> to;
};

// One piece's keys, and the way back from their positions to items.
template <class Key>
struct PieceKeys {
  uint32_t pieces;  // Of its segment, in this round.
  AlignedRow<Key> row;
  KeyOrder<Key> order;
  TileFilter filter;

  HIPSORT_DEVICE PieceKeys(const SegmentIo<Key>& io, const Winners<Key>& from, const Piece& piece,
                           const Segment& segment) {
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
    filter = {segment.mask, nullptr, segment.base + start - row.begin};
    if (isInput) return;
    order = {};
    filter = {nullptr, from.indices + first - row.begin, 0};
  }

  HIPSORT_DEVICE Item<Key> itemAt(uint32_t position) const {
    return Item<Key>::of(order.encode(row.base[position]), filter.indices != nullptr
                                                               ? filter.indices[position]
                                                               : position + filter.indexShift);
  }
};

// The piece at one place of a round's list.
template <class Key>
struct ListedPiece {
  uint32_t place;
  Piece piece;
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
    Piece* const next = round.next.pieces + atomicAdd(round.next.size, pieces);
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
  if (round.census->bad != 0) return;
  const uint32_t size = *round.list.size;
  for (auto first = static_cast<uint32_t>(launch.block()) * plan.rowsPerBlock(); first < size;
       first += round.blocks * plan.rowsPerBlock()) {
    const bool isListed = first + own < size;
    const ListedPiece<Key> listed(io, round, isListed ? first + own : first);
    const PieceKeys<Key>& keys = listed.keys;
    SegmentSelect<Key>(isListed ? keys.row : AlignedRow<Key>{}, order, keys.filter)
        .select(plan, k, best);
    for (uint32_t rank = threadIdx.x % plan.lanes(); isListed && rank < k; rank += plan.lanes()) {
      listed.write(
          io, round, rank,
          best.has(rank) ? keys.itemAt(keys.row.begin + best.indices[rank]) : Item<Key>::last());
    }
    __syncthreads();
  }
}

template <class Key>
__global__ void __launch_bounds__(kPieceThreads, sizeof(Key) == 8 ? 2 : 4)
    selectPiecesKernel(Launch launch, SegmentIo<Key> io, SelectRound<Key> round) {
  __shared__ typename RadixSelect<Key>::Shared shared;
  RadixSelect<Key> radixSelect(shared);
  auto* const items = reinterpret_cast<Item<Key>*>(vendor::launchShared());
  auto* const positions = reinterpret_cast<uint32_t*>(items + round.capacity);
  const auto k = static_cast<uint32_t>(io.op.k);
  vendor::awaitPreviousKernel();
  if (round.census->bad != 0) return;
  const uint32_t size = *round.list.size;
  for (auto number = static_cast<uint32_t>(launch.block()); number < size; number += round.blocks) {
    const ListedPiece<Key> listed(io, round, number);
    const PieceKeys<Key>& keys = listed.keys;
    ThreadTiles<Key, TileFilter> tiles(keys.row, keys.order, nullptr, 0, 0, keys.filter);
    Cut<Key> cut{~Word<Key>{0}, kAllTies};
    const uint32_t present =
        keys.filter.any() ? radixSelect.countKeys(tiles) : keys.row.end - keys.row.begin;
    if (present > round.capacity) cut = radixSelect.findCut(tiles, cut.key, k, round.capacity);
    const uint32_t count =
        lesser(radixSelect.collect(tiles, cut, positions, round.capacity), round.capacity);
    for (uint32_t slot = threadIdx.x; slot < count; slot += blockDim.x)
      items[slot] = keys.itemAt(positions[slot]);
    __syncthreads();

    for (uint32_t slot = threadIdx.x; slot < greater(count, k); slot += blockDim.x) {
      const Item<Key> item = slot < count ? items[slot] : Item<Key>::last();
      const uint32_t rank = slot < count ? countBefore(item, items, count) : slot;
      if (rank < k) listed.write(io, round, rank, item);
    }
  }
}

// One list's place in scratch, with room for its pieces' winners if another round may follow.
template <class Key>
struct RoundScratch {
  uint32_t capacity;
  ScratchArray<Piece> pieces;
  ScratchArray<Key> keys;
  ScratchArray<int32_t> indices;

  RoundScratch(ScratchLayout& layout, uint32_t capacity, size_t winners)
      : capacity(capacity),
        pieces(layout.add<Piece>(capacity)),
        keys(layout.add<Key>(capacity * winners)),
        indices(layout.add<int32_t>(capacity * winners)) {}
};

template <class Key>
Task raggedTopKOf(const RaggedSort& op, const Hardware& hardware) {
  const bool byLane = op.k <= kLaneKept;
  const auto planFor = [&](size_t rows, size_t width) {
    return planLaneSelect({rows, std::max<size_t>(width, 1), std::min<size_t>(op.k, kLaneKept),
                           sizeof(Key), true, true, true, false},
                          hardware);
  };
  // The host knows only the mean length, which decides how many lanes a short segment gets.
  const LaneSelectPlan plan =
      planFor(op.input.count,
              std::min<size_t>({op.input.length / op.input.count, longestOf(op), kLongestMedium}));
  const LaneSelectPlan piecePlan = planFor(op.input.length / kPieceLength, kPieceLength);
  const auto longestShort = static_cast<uint32_t>(
      byLane ? std::min(kSurelyShort * plan.lanes() * (plan.ranksVectors ? 2 : 1), kLongestMedium)
             : std::clamp<size_t>(6 * op.k, kSurelyShort, kLongestShortSort<Key>));
  const Windows unplaced = byLane ? Windows{} : windowsOf<Key>(op, longestShort);
  ScratchLayout layout;
  const auto census = layout.add<Census>(1);
  const auto firstSegments = layout.add<size_t>(unplaced.count + 1);
  // The medium segments, and then each round of the long ones.
  std::vector<RoundScratch<Key>> lists{
      {layout, longestShort < kLongestMedium ? mostPieces(op, longestShort, SIZE_MAX) : 0, 0}};
  uint32_t capacity = mostPieces(op, kLongestMedium, kPieceLength);
  for (size_t longest = longestOf(op);; capacity /= 2) {
    const bool isLast = longest <= kPieceLength;
    lists.emplace_back(layout, capacity, isLast ? 0 : op.k);
    if (isLast) break;
    longest = ceilDiv<size_t>(longest, kPieceLength) * op.k;
  }

  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            Census* const counts = census.in(scratch);
            const auto listOf = [&](size_t i) {
              return i < lists.size() ? PieceList{lists[i].pieces.in(scratch),
                                                  counts->listSizes + i, lists[i].capacity}
                                      : PieceList{};
            };
            const auto winnersOf = [&](size_t i) {
              return Winners<Key>{lists[i].keys.in(scratch), lists[i].indices.in(scratch)};
            };
            const CensusJob job{op,           counts,
                                longestShort, kLongestMedium,
                                kPieceLength, listOf(0),
                                listOf(1),    unplaced.placedAt(firstSegments.in(scratch))};
            job.enqueue(queue);
            const auto io = SegmentIo<Key>::of(op);
            const VectorOrder<Key> order(io.order);
            if (byLane) {
              queue.launchDependent(
                  selectShortSegmentsKernel<Key>,
                  {ceilDiv<size_t>(op.input.count, plan.rowsPerBlock()), kLaneSelectThreads}, io,
                  counts, order, plan, longestShort);
            } else {
              sortShortSegments<Key>(queue, job, hardware);
            }
            for (size_t i = 0; i < lists.size(); ++i) {
              // Later rounds have few pieces, and counting an item a thread ends sooner than a
              // search.
              const auto passing = static_cast<uint32_t>(
                  std::max<size_t>(op.k + op.k / 16 + 8, i > 1 ? kPieceThreads : 0));
              const auto roundOf = [&](size_t blocks) {
                return SelectRound<Key>{counts,        listOf(i),
                                        listOf(i + 1), static_cast<uint32_t>(blocks),
                                        passing,       i > 1 ? winnersOf(i - 1) : Winners<Key>{},
                                        winnersOf(i)};
              };
              if (byLane && i == 1) {
                const size_t blocks = residentBlocks(
                    ceilDiv(lists[i].capacity, piecePlan.rowsPerBlock()), 16, hardware);
                queue.launchDependent(laneSelectPiecesKernel<Key>, {blocks, kLaneSelectThreads}, io,
                                      roundOf(blocks), order, piecePlan);
                continue;
              }
              const unsigned threads = i == 0 ? kMediumThreads : kPieceThreads;
              const Grid grid{residentBlocks(lists[i].capacity, 1024 / threads, hardware), threads,
                              passing * (sizeof(Item<Key>) + sizeof(uint32_t))};
              queue.launchDependent(selectPiecesKernel<Key>, grid, io, roundOf(grid.blocks));
            }
          }};
}

}  // namespace

Task prepare(const RaggedTopK& op, const Target& target) {
  if (op.k > kMostSelected) return prepare(op.asSort(), target);
  return withUnsigned(bytesOf(op.input.dtype), [&](auto key) {
    return raggedTopKOf<decltype(key)>(op.asSort(), target.hardware);
  });
}

}  // namespace hipsort::gpu
