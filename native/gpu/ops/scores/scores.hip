// A block scores 64 or 128 vectors against one group of queries, which pass through shared memory
// in tiles. A team reads four vectors side by side, and holds their sums in registers. Neighbouring
// blocks take the same vectors, so further groups find them in the cache.
#include "gpu/block/elementwise.h"
#include "gpu/ops/scores/one_query.h"
#include "gpu/ops/scores/team.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {
namespace {

// A group's tile fills a quarter of RDNA's shared memory, so a smaller block would leave it few
// waves.
template <unsigned Queries>
constexpr unsigned kScoreThreads = Queries == 1 ? 128 : 256;
constexpr unsigned kScoreTeamRows = 4;
template <unsigned Queries>
constexpr unsigned kScoreBlockRows = kScoreThreads<Queries> / kScoreTeamLanes * kScoreTeamRows;

// Lane r gets the team's sum of sums[r].
template <class Sum>
HIPSORT_DEVICE Sum sumAcrossTeam(const Sum (&sums)[kScoreTeamRows]) {
  const auto merge = [](Sum low, Sum high, unsigned bit) {
    const bool upper = (threadIdx.x & bit) != 0;
    return (upper ? high : low) + shuffleSum(upper ? low : high, bit);
  };
  const Sum half = merge(merge(sums[0], sums[1], 1), merge(sums[2], sums[3], 1), 2);
  return merge(half, half, 4);
}

// One lane's way through its team's vectors. The next step's loads are always in flight.
template <class Kind>
class PacketReader {
 public:
  using Operands = uint32_t[kOperandsPerPacket<Kind>][kScoreTeamRows];

  // In place of a vector that isn't `live`, it reads one that is. It reads nothing if none is.
  HIPSORT_DEVICE PacketReader(const Rows& vectors, uint32_t firstRow, uint32_t live)
      : rowBytes_(vectors.width * Kind::kElementBytes),
        packetCount_(static_cast<uint32_t>(ceilDiv<size_t>(rowBytes_, kVectorBytes))) {
    const auto* data = static_cast<const std::byte*>(vectors.data);
    if ((reinterpret_cast<uintptr_t>(data) | rowBytes_) % kVectorBytes == 0) {
      alignedCount_ = packetCount_;
    }
    const unsigned standIn = live == 0 ? 0 : __ffs(live) - 1;
#pragma unroll
    for (unsigned r = 0; r < kScoreTeamRows; ++r) {
      rows_[r] = data + (firstRow + ((live >> r & 1) != 0 ? r : standIn)) * rowBytes_;
    }
    if (live != 0) load();
  }

  HIPSORT_DEVICE void takeStep(Operands& operands) {
#pragma unroll
    for (unsigned i = 0; i < kOperandsPerPacket<Kind>; ++i) {
#pragma unroll
      for (unsigned r = 0; r < kScoreTeamRows; ++r)
        operands[i][r] = operandOf<Kind>(packets_[r], i);
    }
    packet_ += kScoreTeamLanes;
    load();
  }

 private:
  template <class Load>
  HIPSORT_DEVICE void loadEach(const Load& loadOne) {
#pragma unroll
    for (unsigned r = 0; r < kScoreTeamRows; ++r) packets_[r] = loadOne(rows_[r]);
  }

  HIPSORT_DEVICE void load() {
    const size_t at = size_t{packet_} * kVectorBytes;
    if (packet_ < alignedCount_) {
      loadEach([&](const std::byte* row) {
        return Packet{vendor::loadAndFetchAround(reinterpret_cast<const uint4*>(row + at))};
      });
    } else if (packet_ < packetCount_) {
      const auto bytes = static_cast<unsigned>(lesser<size_t>(rowBytes_ - at, kVectorBytes));
      loadEach([&](const std::byte* row) { return loadUnaligned(row + at, bytes); });
    } else {
      loadEach([](const std::byte* /*row*/) { return Packet{}; });
    }
  }

  size_t rowBytes_;
  uint32_t packetCount_;
  uint32_t alignedCount_ = 0;
  uint32_t packet_ = threadIdx.x % kScoreTeamLanes;
  const std::byte* rows_[kScoreTeamRows];
  Packet packets_[kScoreTeamRows];
};

// One lane's sums over a tile.
template <class Kind, unsigned Queries>
struct TileSums {
  static constexpr unsigned kOperands = kOperandsPerPacket<Kind>;
  static constexpr unsigned kLoadsPerStep = kScoreTeamLanes * kOperands * Queries / 4;
  using Operands = typename PacketReader<Kind>::Operands;

  typename Kind::Sum sums[Queries][kScoreTeamRows] = {};
  typename Kind::Sum squares[kScoreTeamRows] = {};

  HIPSORT_DEVICE void addTerms(const Operands& x, const uint4* queries) {
    Packet four{};
#pragma unroll
    for (unsigned i = 0; i < kOperands; ++i) {
      // Or AMD's compiler loads a whole step's queries first, and spills.
      if (Queries > 1 && i % 4 == 0) vendor::keepOrder();
#pragma unroll
      for (unsigned q = 0; q < Queries; ++q) {
        const unsigned own = i * Queries + q;
        if (own % 4 == 0) four = {queries[own / 4 * kScoreTeamLanes]};
#pragma unroll
        for (unsigned r = 0; r < kScoreTeamRows; ++r) {
          sums[q][r] = addTerm<Kind::kTerm>(sums[q][r], x[i][r], four.word(own % 4));
        }
      }
    }
  }

  HIPSORT_DEVICE void addSquares(const Operands& x) {
#pragma unroll
    for (unsigned i = 0; i < kOperands; ++i) {
#pragma unroll
      for (unsigned r = 0; r < kScoreTeamRows; ++r) {
        squares[r] = addTerm<Kind::kTerm>(squares[r], x[i][r], x[i][r]);
      }
    }
  }
};

// Left alone, nvcc takes a few registers too many for a second block. int8 as floats needs them.
template <class Kind, unsigned Queries>
constexpr unsigned kScoreBlocksAtOnce = Queries > 1 && kOperandsPerPacket<Kind> < 16 ? 2 : 0;

template <class Kind, unsigned Queries>
__global__ void HIPSORT_LAUNCH_BOUNDS(kScoreThreads<Queries>, (kScoreBlocksAtOnce<Kind, Queries>))
    scoresKernel(Launch launch, Scores op, LaidOutQueries queries) {
  using Sums = TileSums<Kind, Queries>;
  // 2^32 blocks would write a terabyte of scores.
  const auto block = static_cast<uint32_t>(launch.block());
  const uint32_t groups = Queries == 1 ? 1 : queries.groups;
  const size_t group = block % groups;
  const size_t firstQuery = group * Queries;
  const auto queryCount =
      static_cast<unsigned>(lesser<size_t>(Queries, op.queries.count - firstQuery));
  const unsigned lane = threadIdx.x % kScoreTeamLanes;
  const uint32_t firstRow =
      block / groups * kScoreBlockRows<Queries> + threadIdx.x / kScoreTeamLanes * kScoreTeamRows;
  const bool withNorms = Kind::kHasNorms && queries.norms != nullptr;
  const uint32_t steps = queries.layout.steps;
  const auto* operands =
      reinterpret_cast<const uint4*>(queries.operands) + group * steps * Sums::kLoadsPerStep;
  auto* const tile = reinterpret_cast<uint4*>(vendor::launchShared());

  vendor::awaitPreviousKernel();
  const uint32_t live = op.liveVectors(firstRow / 32, firstQuery, queryCount) >> firstRow % 32 &
                        ((1U << kScoreTeamRows) - 1);
  PacketReader<Kind> reader(op.vectors, firstRow, live);
  typename Kind::Total totals[Queries] = {};
  typename Kind::Total squares = 0;
  for (uint32_t firstStep = 0; firstStep < steps; firstStep += kTileSteps<Kind>) {
    const unsigned loads = lesser(steps - firstStep, kTileSteps<Kind>) * Sums::kLoadsPerStep;
    if (firstStep > 0) __syncthreads();
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < loads; i += kScoreThreads<Queries>) tile[i] = operands[i];
    operands += loads;
    __syncthreads();
    Sums own;
#pragma unroll 1
    for (unsigned at = lane; at < (live == 0 ? 0 : loads); at += Sums::kLoadsPerStep) {
      typename Sums::Operands x;
      reader.takeStep(x);
      // One query waits for memory anyway, and without a branch here it needs fewer registers.
      if (Kind::kHasNorms && (Queries == 1 || withNorms)) own.addSquares(x);
      own.addTerms(x, tile + at);
    }
#pragma unroll
    for (unsigned q = 0; q < Queries; ++q) totals[q] += sumAcrossTeam(own.sums[q]);
    if (withNorms) squares += sumAcrossTeam(own.squares);
  }

  if ((live >> lane & 1) == 0) return;
  if (withNorms) {
    const Norm norm = Norm::of(squares);
#pragma unroll
    for (unsigned q = 0; q < Queries; ++q) {
      totals[q] = scoreOf(op.metric, totals[q], norm, queries.norms[firstQuery + q]);
    }
  }
  float* scores = op.scores + firstQuery * op.vectors.count + firstRow + lane;
#pragma unroll
  for (unsigned q = 0; q < Queries; ++q, scores += op.vectors.count) {
    if (q < queryCount) *scores = static_cast<float>(totals[q]);
  }
}

// Takes the cosines that came out as NaN again. In the kernel above, this rare work would take
// registers from the loop.
__global__ void __launch_bounds__(kElementwiseThreads)
    wideCosinesKernel(Launch launch, Scores op, const Norm* queryNorms) {
  vendor::awaitPreviousKernel();
  forEachElement(
      launch, op.queries.count * op.vectors.count, [&](size_t i) { return op.scores[i]; },
      [&](size_t i, float score) {
        if (!__builtin_isnan(score)) return;
        const size_t query = i / op.vectors.count;
        const size_t row = i % op.vectors.count;
        if ((op.liveVectors(row / 32, query, 1) >> row % 32 & 1) == 0) return;
        op.scores[i] = wideCosine(op, op.vectors.dtype, row, query, queryNorms[query]);
      });
}

template <class Kind, unsigned Queries>
void scoreGroups(Queue& queue, const Scores& op, const LaidOutQueries& queries) {
  const size_t tileOperands = std::min<size_t>(queries.layout.operands(), kTileOperands);
  const Grid grid{ceilDiv<size_t>(op.vectors.count, kScoreBlockRows<Queries>) * queries.groups,
                  kScoreThreads<Queries>, tileOperands * Queries * sizeof(uint32_t)};
  queue.launchDependent(scoresKernel<Kind, Queries>, grid, op, queries);
}

// Whether the vectors fill the teams and the GPU with whole packets, as a store of embeddings does.
// The kernel above is then the quicker for one query too.
bool fillsTeams(const Rows& vectors, const Hardware& hardware) {
  const size_t rowBytes = vectors.width * bytesOf(vectors.dtype);
  return rowBytes % kVectorBytes == 0 && rowBytes > kScoreTeamLanes / 2 * kVectorBytes &&
         hardware.reachesPerUnit("scoresByTeams", vectors.count);
}

template <class Kind>
Task prepareScores(const Scores& op, const Hardware& hardware) {
  const size_t steps =
      ceilDiv<size_t>(op.vectors.width * Kind::kElementBytes, kScoreTeamLanes * kVectorBytes);
  const bool isOneQuery = op.queries.count == 1;
  const QueryLayout layout{kOperandsPerPacket<Kind>, isOneQuery ? 1 : kQueriesPerRead,
                           static_cast<uint32_t>(steps)};
  const size_t groups = ceilDiv<size_t>(op.queries.count, layout.perGroup);
  const bool isGrouped = !isOneQuery || fillsTeams(op.vectors, hardware);
  // scoreOneQuery() reads the query where it is, and needs the layout only for its norm.
  const size_t laidOut = isGrouped || op.needsNorms() ? groups * layout.perGroup : 0;
  ScratchLayout arrays;
  const auto operands = arrays.add<uint32_t>(laidOut * layout.operands());
  const auto norms = arrays.add<Norm>(laidOut);
  return {arrays.bytes(), [=](Queue& queue, std::byte* scratch) {
            const LaidOutQueries queries{layout, static_cast<uint32_t>(groups),
                                         operands.in(scratch),
                                         op.needsNorms() ? norms.in(scratch) : nullptr};
            if (laidOut > 0) layOutQueries(queue, op, queries);
            if (!isGrouped) {
              scoreOneQuery(queue, op, queries.norms, hardware);
            } else if (isOneQuery) {
              scoreGroups<Kind, 1>(queue, op, queries);
            } else {
              scoreGroups<Kind, kQueriesPerRead>(queue, op, queries);
            }
            if (op.metric != Metric::Cosine || op.exact()) return;
            queue.launchDependent(wideCosinesKernel,
                                  elementwiseGrid(op.queries.count * op.vectors.count), op,
                                  queries.norms);
          }};
}

}  // namespace

Task prepare(const Scores& op, const Target& target) {
  return withScoreKind(op,
                       [&]<class Kind>(Kind) { return prepareScores<Kind>(op, target.hardware); });
}

}  // namespace hipsort::gpu
