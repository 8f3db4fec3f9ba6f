// A block scores 64 or 128 vectors against one group of queries, which pass through shared memory
// in tiles. Neighbouring blocks take the same vectors, so further groups find them in the cache.
#include "gpu/block/elementwise.h"
#include "gpu/ops/scores/team.h"
#include "gpu/runtime/task.h"

namespace hipsort::gpu {
namespace {

// A group's tile fills a quarter of RDNA's shared memory, so a smaller block would leave it few
// waves.
template <unsigned Queries>
constexpr unsigned kScoreThreads = Queries == 1 ? 128 : 256;
template <unsigned Queries>
constexpr unsigned kScoreBlockRows = kScoreThreads<Queries> / kScoreTeamLanes * kScoreTeamRows;
// Of each query. Sums start anew with each tile, so that int32 can't overflow.
constexpr unsigned kTileOperands = 1024;

// One lane's sums over a tile.
template <class Kind, unsigned Queries>
struct TileSums {
  static constexpr unsigned kOperands = kOperandsPerPiece<Kind>;
  static constexpr unsigned kLoadsPerStep = kScoreTeamLanes * kOperands * Queries / 4;
  using Operands = typename PieceReader<Kind>::Operands;

  typename Kind::Sum sums[Queries][kScoreTeamRows] = {};
  typename Kind::Sum squares[kScoreTeamRows] = {};

  HIPSORT_DEVICE void addTerms(const Operands& x, const uint4* queries) {
    Piece four{};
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
constexpr unsigned kScoreBlocksAtOnce = Queries > 1 && kOperandsPerPiece<Kind> < 16 ? 2 : 0;

template <class Kind, unsigned Queries>
__global__ void HIPSORT_LAUNCH_BOUNDS(kScoreThreads<Queries>, (kScoreBlocksAtOnce<Kind, Queries>))
    scoresKernel(Launch launch, Scores op, LaidOutQueries queries) {
  using Sums = TileSums<Kind, Queries>;
  constexpr unsigned kTileSteps = kTileOperands / (kScoreTeamLanes * Sums::kOperands);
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
  PieceReader<Kind> reader(op.vectors, firstRow, live);
  typename Kind::Total totals[Queries] = {};
  typename Kind::Total squares = 0;
  for (uint32_t firstStep = 0; firstStep < steps; firstStep += kTileSteps) {
    const unsigned loads = lesser(steps - firstStep, kTileSteps) * Sums::kLoadsPerStep;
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
Task prepareScores(const Scores& op) {
  const size_t steps =
      ceilDiv<size_t>(op.vectors.width * Kind::kElementBytes, kScoreTeamLanes * kVectorBytes);
  const QueryLayout layout{kOperandsPerPiece<Kind>, Queries, static_cast<uint32_t>(steps)};
  const size_t groups = ceilDiv<size_t>(op.queries.count, Queries);
  ScratchLayout arrays;
  const auto operands = arrays.add<uint32_t>(groups * Queries * layout.operands());
  const auto norms = arrays.add<Norm>(groups * Queries);
  const Grid grid{ceilDiv<size_t>(op.vectors.count, kScoreBlockRows<Queries>) * groups,
                  kScoreThreads<Queries>,
                  std::min<size_t>(layout.operands(), kTileOperands) * Queries * sizeof(uint32_t)};
  return {arrays.bytes(), [=](Queue& queue, std::byte* scratch) {
            const LaidOutQueries queries{layout, static_cast<uint32_t>(groups),
                                         operands.in(scratch),
                                         op.needsNorms() ? norms.in(scratch) : nullptr};
            layOutQueries(queue, op, queries);
            queue.launchDependent(scoresKernel<Kind, Queries>, grid, op, queries);
            if (op.metric != Metric::Cosine || op.exact()) return;
            queue.launchDependent(wideCosinesKernel,
                                  elementwiseGrid(op.queries.count * op.vectors.count), op,
                                  queries.norms);
          }};
}

}  // namespace

Task prepare(const Scores& op, const Target& /*target*/) {
  return withScoreKind(op, [&]<class Kind>(Kind) {
    return op.queries.count == 1 ? prepareScores<Kind, 1>(op)
                                 : prepareScores<Kind, kQueriesPerRead>(op);
  });
}

}  // namespace hipsort::gpu
