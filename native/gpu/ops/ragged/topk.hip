// Top-k of segments, and of masked rows. A short segment goes to one thread, or to a block's sort.
// Each piece of a longer one gets a radix select, and further rounds select among the pieces'
// winners.
#include <vector>

#include "gpu/block/radix_select.h"
#include "gpu/ops/ragged/short_sort.h"
#include "gpu/ops/sort/sort.h"
#include "gpu/ops/topk/running_topk.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kLaneKept = 8;
constexpr unsigned kLaneThreads = 128;
constexpr unsigned kLongestForLane = 256;
// Winners are ranked by counting, which a sort beats from here on.
constexpr unsigned kMostSelected = 256;
constexpr unsigned kMediumThreads = 64;
constexpr unsigned kLongestMedium = 2 * kMediumThreads * kThreadTileKeys;
constexpr unsigned kPieceThreads = 256;
// A piece stays in the block's registers, wherever in a vector it starts.
constexpr unsigned kPieceLength = (kPieceThreads - 1) * kThreadTileKeys;

template <class Key>
__global__ void __launch_bounds__(kLaneThreads)
    selectShortSegmentsKernel(Launch launch, SegmentIo<Key> io, const Census* census) {
  constexpr unsigned kPitch = kLaneKept + 1;  // An odd pitch spreads the segments over banks.
  __shared__ Item<Key> best[kLaneThreads * kPitch];
  vendor::awaitPreviousKernel();
  if (census->bad != 0 || census->anyShort == 0) return;
  const size_t first = launch.block() * kLaneThreads;
  const auto count = static_cast<uint32_t>(lesser<size_t>(kLaneThreads, io.op.input.count - first));
  if (threadIdx.x < count) {
    const Segment segment = Segment::of(io.op, first + threadIdx.x);
    const uint32_t length = segment.count <= kLongestForLane ? segment.count : 0;
    const auto row = length > 0 ? AlignedRow<Key>::of(io.data() + segment.first, length, length)
                                : AlignedRow<Key>{};
    const uint32_t shift = segment.base - row.begin;
    const RunningTopK<Key, kLaneKept> running(row, io.order,
                                              TileFilter{segment.mask, nullptr, shift});
#pragma unroll
    for (unsigned i = 0; i < kLaneKept; ++i) {
      best[threadIdx.x * kPitch + i] =
          pick(i < running.offered, Item<Key>::of(running.keys[i], running.positions[i] + shift),
               Item<Key>::last());
    }
  }
  __syncthreads();
  io.writeTopK(first, count, kLongestForLane, [&](const Segment& segment, uint32_t rank) {
    return best[(segment.number - first) * kPitch + rank];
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

HIPSORT_DEVICE void listNextRound(const PieceList& next, Piece piece, uint32_t k) {
  const uint32_t pieces = ceilDiv(piece.sources * k, kPieceLength);
  const uint32_t first = atomicAdd(next.size, pieces);
  for (piece.number = 0; piece.number < pieces; ++piece.number)
    next.pieces[first + piece.number] = piece;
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
    const Piece piece = round.list.pieces[number];
    const Segment segment = Segment::of(io.op, piece.segment);
    const PieceKeys<Key> keys(io, round.from, piece, segment);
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
      if (rank >= k) continue;
      if (keys.pieces == 1) {
        io.write(segment, rank, item);
      } else {
        round.to.keys[size_t{number} * k + rank] = static_cast<Key>(item.key());
        round.to.indices[size_t{number} * k + rank] = static_cast<int32_t>(item.index());
      }
    }
    if (keys.pieces > 1 && piece.number == 0 && threadIdx.x == 0) {
      listNextRound(round.next, {piece.segment, 0, number, keys.pieces}, k);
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
  const auto longestShort =
      static_cast<uint32_t>(std::clamp<size_t>(6 * op.k, kLongestForLane, kLongestShortSort<Key>));
  const Windows unplaced = byLane ? Windows{} : windowsOf<Key>(op, longestShort);
  ScratchLayout layout;
  const auto census = layout.add<Census>(1);
  const auto firstSegments = layout.add<size_t>(unplaced.count + 1);
  // The medium segments, and then each round of the long ones.
  std::vector<RoundScratch<Key>> lists{{layout, mostPieces(op, longestShort, SIZE_MAX), 0}};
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
            if (byLane) {
              queue.launchDependent(selectShortSegmentsKernel<Key>,
                                    {ceilDiv<size_t>(op.input.count, kLaneThreads), kLaneThreads},
                                    io, counts);
            } else {
              sortShortSegments<Key>(queue, job, hardware);
            }
            const auto passing = static_cast<uint32_t>(op.k + op.k / 16 + 8);
            for (size_t i = 0; i < lists.size(); ++i) {
              const unsigned threads = i == 0 ? kMediumThreads : kPieceThreads;
              const Grid grid{residentBlocks(lists[i].capacity, 1024 / threads, hardware), threads,
                              passing * (sizeof(Item<Key>) + sizeof(uint32_t))};
              queue.launchDependent(
                  selectPiecesKernel<Key>, grid, io,
                  {counts, listOf(i), listOf(i + 1), static_cast<uint32_t>(grid.blocks), passing,
                   i > 1 ? winnersOf(i - 1) : Winners<Key>{}, winnersOf(i)});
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
