// Scores vectors against one query. That takes little arithmetic, so the aim is to keep many loads
// in flight at any shape. A short vector gets only part of a team of lanes. If the vectors are few,
// a long one gets up to four teams, each on its own tile. team.h describes teams and tiles; a
// packet is 16 bytes of a vector.
#include "gpu/ops/scores/one_query.h"

#include <bit>

#include "gpu/block/prefetch.h"
#include "gpu/ops/scores/team.h"
#include "gpu/vendor/subgroup.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kOneQueryThreads = 256;
// Where there are many vectors, a lane reads this many side by side.
constexpr unsigned kLaneRows = 4;
constexpr unsigned kStepBytes = kScoreTeamLanes * kVectorBytes;
template <class Kind>
constexpr unsigned kTilePackets = kTileSteps<Kind> * kScoreTeamLanes;
// A lane with one vector takes this many steps with no branch between them, so that their latencies
// overlap. Both sides have zeros past their ends. Narrower elements would run out of registers.
template <class Kind>
constexpr unsigned kStepsAtOnce = Kind::kElementBytes == 4 ? 4 : 1;

struct VectorTiling {
  size_t rowBytes;
  size_t queryBytes;
  uint32_t packets;  // Of a vector.
  // How many packets a vector's lanes take at a time. That much of the query is in shared memory.
  uint32_t stretch;
  unsigned lanesLog2;  // For each vector.
  bool hasManyRows;
  uint32_t blockRows;
  uint32_t prefetchedBytes;  // Of each block's vectors, where they are few.

  template <class Kind>
  static VectorTiling of(const Scores& op, const Hardware& hardware) {
    constexpr size_t kCachedBytes = 16 << 20;
    const size_t rows = op.vectors.count;
    const size_t rowBytes = op.vectors.width * Kind::kElementBytes;
    const size_t packets = ceilDiv<size_t>(rowBytes, kVectorBytes);
    const size_t teamLanes = std::min<size_t>(std::bit_ceil(packets), kScoreTeamLanes);
    // A lane with only a step or two to take repays its start sooner with several vectors.
    const size_t resident = size_t{hardware.computeUnits} * vendor::kResidentThreads;
    const bool hasManyRows =
        rows * teamLanes >= (packets <= 2 * kScoreTeamLanes ? resident / 2 : 8 * resident);
    // Further teams are partly idle, so a vector gets them only while the device has room.
    const size_t teams =
        std::min<size_t>(std::bit_ceil(ceilDiv<size_t>(packets, kTilePackets<Kind>)),
                         std::clamp<size_t>(std::bit_floor(resident / (rows * teamLanes)), 1,
                                            vendor::kSubgroupLanes / kScoreTeamLanes));
    const size_t lanes = teams * teamLanes;
    // Few vectors are spread over all compute units, and their blocks' other threads only prefetch.
    const size_t blockRows = hasManyRows
                                 ? kOneQueryThreads / lanes * kLaneRows
                                 : std::min(kOneQueryThreads / lanes,
                                            roundUp(ceilDiv<size_t>(rows, hardware.computeUnits),
                                                    vendor::kSubgroupLanes / lanes));
    const size_t share = std::max<size_t>(kCachedBytes / ceilDiv(rows, blockRows), 16 << 10);
    // Prefetches only get in the way where the loads alone keep memory busy for long.
    const bool prefetches = op.mask.words == nullptr &&
                            (2 * rows * rowBytes <= kCachedBytes || 4 * rows * lanes <= resident);
    return {rowBytes,
            op.queries.width * bytesOf(op.queries.dtype),
            static_cast<uint32_t>(packets),
            static_cast<uint32_t>(std::min(packets, teams * kTilePackets<Kind>)),
            static_cast<unsigned>(std::countr_zero(lanes)),
            hasManyRows,
            static_cast<uint32_t>(blockRows),
            static_cast<uint32_t>(prefetches ? share : 0)};
  }
};

// A packet of the query, which has zeros past its end.
HIPSORT_DEVICE Packet loadPacket(const std::byte* query, size_t bytes, uint32_t number) {
  const size_t at = size_t{number} * kVectorBytes;
  if (at >= bytes) return {};
  if (at + kVectorBytes <= bytes && reinterpret_cast<uintptr_t>(query) % kVectorBytes == 0)
    return {reinterpret_cast<const uint4*>(query)[number]};
  return loadUnaligned(query + at, static_cast<unsigned>(lesser<size_t>(bytes - at, kVectorBytes)));
}

// A stretch of the query in shared memory. A "four" is a uint4 of four operands. Neighbouring lanes
// of a team read neighbouring fours, which avoids bank conflicts.
template <class Kind>
struct StagedQuery {
  static constexpr unsigned kFours = kOperandsPerPacket<Kind> / 4;  // For a packet of a vector.

  uint4* fours;

  static HIPSORT_PORTABLE uint32_t padded(uint32_t packets) {
    return roundUp(packets, kStepsAtOnce<Kind> * kScoreTeamLanes);
  }

  HIPSORT_DEVICE uint4& at(uint32_t packet, unsigned four) const {
    return fours[(packet / kScoreTeamLanes * kFours + four) * kScoreTeamLanes +
                 packet % kScoreTeamLanes];
  }

  // The whole block calls it.
  HIPSORT_DEVICE void stage(const Rows& query, size_t bytes, uint32_t firstPacket,
                            uint32_t packets) const {
    const auto* data = static_cast<const std::byte*>(query.data);
    if (kFours == 1 || query.dtype == DType::Float32) {
#pragma unroll 1
      for (uint32_t i = threadIdx.x; i < packets * kFours; i += kOneQueryThreads) {
        at(i / kFours, i % kFours) = loadPacket(data, bytes, firstPacket * kFours + i).words;
      }
    } else {
#pragma unroll 1
      for (uint32_t i = threadIdx.x; i < packets; i += kOneQueryThreads) {
        const Packet packet = loadPacket(data, bytes, firstPacket + i);
#pragma unroll
        for (unsigned four = 0; four < kFours; ++four) {
          const auto operand = [&](unsigned own) {
            return operandOf<Kind>(packet, 4 * four + own);
          };
          at(i, four) = make_uint4(operand(0), operand(1), operand(2), operand(3));
        }
      }
    }
  }
};

// A packet of a vector as it is loaded: at once if it is `Aligned`, and else as the words around
// it. Unlike loadUnaligned(), it leaves the shifts until the packet is needed.
template <class Kind, bool Aligned>
struct LoadedPacket {
  static constexpr bool kInWholeWords = Aligned || Kind::kElementBytes == 4;
  uint32_t words[5] = {};

  // `from` lies `head` bytes before the packet, and `left` bytes before the end of its vector.
  HIPSORT_DEVICE void load(const std::byte* from, int32_t left, bool isLive) {
    if constexpr (Aligned) {
      if (!isLive) return;
      const Packet packet{vendor::loadAndFetchAround(reinterpret_cast<const uint4*>(from))};
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) words[i] = packet.word(i);
    } else {
      if (isLive) words[0] = vendor::loadAndFetchAround(reinterpret_cast<const uint32_t*>(from));
#pragma unroll
      for (int i = 1; i < (kInWholeWords ? 4 : 5); ++i) {
        if (4 * i < left) words[i] = reinterpret_cast<const uint32_t*>(from)[i];
      }
    }
  }

  // `kept` masks the bytes that belong to the vector.
  HIPSORT_DEVICE Packet shifted(unsigned head, const Packet& kept) const {
    const auto word = [&](unsigned i) {
      if (kInWholeWords) return words[i];
      return __funnelshift_r(words[i], words[i + 1], 8 * (head % 4)) & kept.word(i);
    };
    return {make_uint4(word(0), word(1), word(2), word(3))};
  }
};

// One lane's sums over a tile, for each of `Count` vectors whose addresses agree modulo 4.
template <class Kind, unsigned Count>
struct LaneSums {
  typename Kind::Sum terms[Count] = {};
  typename Kind::Sum squares[Count] = {};

  // The lane's first packet is `at` bytes into each vector, and `bytes` before the tile's end.
  template <bool Aligned>
  HIPSORT_DEVICE void addTile(const std::byte* const (&vectors)[Count], size_t at, int32_t bytes,
                              const uint4* fours) {
    constexpr unsigned kSteps = Count > 1 ? 1 : 32 / kOperandsPerPacket<Kind>;  // In flight.
    const auto head =
        static_cast<int32_t>(Aligned ? 0 : reinterpret_cast<uintptr_t>(vectors[0]) % 4);
    const auto keptOf = [last = (bytes - 1) % kStepBytes + 1](unsigned i) {
      return last > 4 * i ? lowBits(8 * (last - 4 * i)) : 0;
    };
    const Packet keptAtEnd{make_uint4(keptOf(0), keptOf(1), keptOf(2), keptOf(3))};
    const std::byte* from[Count];
#pragma unroll
    for (unsigned v = 0; v < Count; ++v) from[v] = vectors[v] + at - head;
#pragma unroll 1
    for (; bytes > 0; bytes -= static_cast<int32_t>(kSteps * kStepBytes)) {
      const auto leftAt = [&](unsigned step) {
        return bytes - static_cast<int32_t>(step * kStepBytes);
      };
      LoadedPacket<Kind, Aligned> loaded[kSteps][Count];
#pragma unroll
      for (unsigned step = 0; step < kSteps; ++step) {
        if (step % kStepsAtOnce<Kind> == 0 && leftAt(step) <= 0) break;
#pragma unroll
        for (unsigned v = 0; v < Count; ++v) {
          loaded[step][v].load(from[v] + step * kStepBytes, leftAt(step) + head,
                               step % kStepsAtOnce<Kind> == 0 || leftAt(step) > 0);
        }
      }
#pragma unroll
      for (const std::byte*& own : from) own += kSteps * kStepBytes;
#pragma unroll
      for (unsigned step = 0; step < kSteps; ++step) {
        if (step % kStepsAtOnce<Kind> == 0 && leftAt(step) <= 0) break;
        const bool isLast = leftAt(step + 1) <= 0;
        const auto keptWord = [&](unsigned i) { return isLast ? keptAtEnd.word(i) : ~0U; };
        const Packet kept{make_uint4(keptWord(0), keptWord(1), keptWord(2), keptWord(3))};
        Packet packets[Count];
#pragma unroll
        for (unsigned v = 0; v < Count; ++v) packets[v] = loaded[step][v].shifted(head, kept);
        addPackets(packets, fours);
        fours += StagedQuery<Kind>::kFours * kScoreTeamLanes;
      }
    }
  }

  HIPSORT_DEVICE void addPackets(const Packet (&packets)[Count], const uint4* fours) {
    Packet four{};
#pragma unroll
    for (unsigned i = 0; i < kOperandsPerPacket<Kind>; ++i) {
      if (i % 4 == 0) four = {fours[i / 4 * kScoreTeamLanes]};
#pragma unroll
      for (unsigned v = 0; v < Count; ++v) {
        const uint32_t x = operandOf<Kind>(packets[v], i);
        terms[v] = addTerm<Kind::kTerm>(terms[v], x, four.word(i % 4));
        // A branch would cost more than these do.
        if (Kind::kHasNorms) squares[v] = addTerm<Kind::kTerm>(squares[v], x, x);
      }
    }
  }
};

// Adds the sums of a vector's lanes to `totals`, in its first team.
template <class Total, class Sum, unsigned Count>
HIPSORT_DEVICE void addAcrossLanes(Total (&totals)[Count], Sum (&sums)[Count], unsigned lanes) {
#pragma unroll
  for (unsigned mask = 1; mask < kScoreTeamLanes; mask *= 2) {
    if (mask >= lanes) continue;
#pragma unroll
    for (Sum& sum : sums) sum += shuffleSum(sum, mask);
  }
#pragma unroll
  for (unsigned v = 0; v < Count; ++v) totals[v] += sums[v];
  if constexpr (Count == 1) {
#pragma unroll 1
    for (unsigned team = kScoreTeamLanes; team < lanes; team += kScoreTeamLanes) {
      totals[0] += shuffleSum(sums[0], team);
    }
  }
}

// The block's work, with `Count` vectors for each lane.
template <class Kind, unsigned Count>
HIPSORT_DEVICE void scoreRows(const Scores& op, const VectorTiling& tiling, uint32_t blockStart,
                              uint32_t blockEnd, const Norm* queryNorm) {
  const StagedQuery<Kind> query{reinterpret_cast<uint4*>(vendor::launchShared())};
  const unsigned lanes = 1U << tiling.lanesLog2;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const uint32_t tileStart = lane / kScoreTeamLanes * kTilePackets<Kind>;
  const uint32_t ownPacket = tileStart + lane % kScoreTeamLanes;
  const auto* data = static_cast<const std::byte*>(op.vectors.data);
  const bool isAligned = (reinterpret_cast<uintptr_t>(data) | tiling.rowBytes) % kVectorBytes == 0;
  const bool withNorms = Kind::kHasNorms && queryNorm != nullptr;
  const auto rowOf = [&](unsigned v) {
    return blockStart + ((v * kOneQueryThreads + threadIdx.x) >> tiling.lanesLog2);
  };

  // `live` has a bit for each of the lane's vectors that exists and isn't masked. In place of any
  // other, the lane reads its first live one, so that the loads need no test for each vector.
  uint32_t live = 0;
#pragma unroll
  for (unsigned v = 0; v < Count; ++v)
    live |= rowOf(v) < (Count > 1 ? op.vectors.count : blockEnd) ? 1U << v : 0;
  if (op.mask.words != nullptr) {
#pragma unroll
    for (unsigned v = 0; v < Count; ++v) {
      if (!op.mask.allows(0, (live >> v & 1) != 0 ? rowOf(v) : 0)) live &= ~(1U << v);
    }
  }
  const uint32_t standIn = live != 0 ? rowOf(__ffs(live) - 1) : 0;
  const std::byte* vectors[Count];
#pragma unroll
  for (unsigned v = 0; v < Count; ++v) {
    vectors[v] = data + ((live >> v & 1) != 0 ? rowOf(v) : standIn) * tiling.rowBytes;
  }

  typename Kind::Total totals[Count] = {};
  typename Kind::Total squares[Count] = {};
  for (uint32_t firstPacket = 0; firstPacket < tiling.packets; firstPacket += tiling.stretch) {
    if (firstPacket > 0) __syncthreads();
    query.stage(op.queries, tiling.queryBytes, firstPacket,
                query.padded(lesser(tiling.packets - firstPacket, tiling.stretch)));
    __syncthreads();
    const size_t skipped = size_t{firstPacket} * kVectorBytes;
    const auto end = static_cast<int32_t>(
        lesser<size_t>(tiling.rowBytes - skipped, (tileStart + kTilePackets<Kind>)*kVectorBytes));
    const auto at = static_cast<int32_t>(ownPacket * kVectorBytes);
    LaneSums<Kind, Count> own;
    if (live != 0 && at < end) {
      const uint4* fours = &query.at(ownPacket, 0);
      if (isAligned) {
        own.template addTile<true>(vectors, skipped + at, end - at, fours);
      } else {
        own.template addTile<false>(vectors, skipped + at, end - at, fours);
      }
    }
    addAcrossLanes(totals, own.terms, lanes);
    if (withNorms) addAcrossLanes(squares, own.squares, lanes);
  }

#pragma unroll 1
  for (unsigned v = lane; v < Count; v += lanes) {
    if ((live >> v & 1) == 0) continue;
    auto total = totals[0];
    auto square = squares[0];
#pragma unroll
    for (unsigned other = 1; other < Count; ++other) {
      total = v == other ? totals[other] : total;
      square = v == other ? squares[other] : square;
    }
    if (withNorms) total = scoreOf(op.metric, total, Norm::of(square), *queryNorm);
    op.scores[rowOf(v)] = static_cast<float>(total);
  }
}

template <class Kind>
__global__ void HIPSORT_LAUNCH_BOUNDS(kOneQueryThreads, 4)
    oneQueryKernel(Launch launch, Scores op, VectorTiling tiling, const Norm* queryNorm) {
  const uint32_t blockStart = static_cast<uint32_t>(launch.block()) * tiling.blockRows;
  const size_t rows = lesser<size_t>(op.vectors.count - blockStart, tiling.blockRows);
  vendor::awaitPreviousKernel();
  vendor::letNextKernelStart();
  prefetchRange(op.queries.data, lesser<size_t>(tiling.queryBytes, tiling.prefetchedBytes));
  prefetchRange(static_cast<const std::byte*>(op.vectors.data) + blockStart * tiling.rowBytes,
                lesser<size_t>(rows * tiling.rowBytes, tiling.prefetchedBytes));
  if (tiling.hasManyRows) {
    scoreRows<Kind, kLaneRows>(op, tiling, blockStart, blockStart + rows, queryNorm);
  } else {
    scoreRows<Kind, 1>(op, tiling, blockStart, blockStart + rows, queryNorm);
  }
}

}  // namespace

void scoreOneQuery(Queue& queue, const Scores& op, const Norm* norm, const Hardware& hardware) {
  withScoreKind(op, [&]<class Kind>(Kind) {
    const auto tiling = VectorTiling::of<Kind>(op, hardware);
    const size_t fours = StagedQuery<Kind>::padded(tiling.stretch) * StagedQuery<Kind>::kFours;
    const Grid grid{ceilDiv<size_t>(op.vectors.count, tiling.blockRows), kOneQueryThreads,
                    fours * sizeof(uint4)};
    queue.launchDependent(oneQueryKernel<Kind>, grid, op, tiling, norm);
  });
}

}  // namespace hipsort::gpu
