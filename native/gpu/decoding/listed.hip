// Draws from a row's best tokens, one a thread. They are so few that each thread adds up by itself
// what comes before its own: by rank for top-p, and then by id for the draw.
#include "core/decoding/filters.h"
#include "gpu/decoding/stages.h"

namespace hipsort::gpu {
namespace {

struct Share {
  uint64_t weight;
  uint32_t place;
};

struct Sums {
  uint64_t before;
  uint64_t total;
};

HIPSORT_DEVICE Sums addUp(Share* shares, uint32_t count, Share own) {
  shares[threadIdx.x] = own;
  __syncthreads();
  Sums sums{};
#pragma unroll 8
  for (uint32_t i = 0; i < count; ++i) {
    sums.before += shares[i].place < own.place ? shares[i].weight : 0;
    sums.total += shares[i].weight;
  }
  return sums;
}

__global__ void __launch_bounds__(Demand::kMostListed)
    drawListedKernel(Launch launch, Sample op, Logits best, const int32_t* bestTokens) {
  alignas(16) __shared__ Share shares[2][Demand::kMostListed];
  const size_t row = launch.block();
  const uint32_t rank = threadIdx.x < best.width() ? threadIdx.x : 0;
  vendor::awaitPreviousKernel();
  const float peak = best.at(row, 0);
  const float logit = best.at(row, rank);
  const int32_t token = bestTokens[row * best.width() + rank];
  const Request request = op.requests[row];
  if (!op.demand.lists(request, op.logits.width())) return;
  if (!request.active || peak == kNeverDrawn) {
    if (threadIdx.x == 0) op.tokens[row] = -1;
    return;
  }

  const Filters filters = Filters::of(request, peak, op.logits.width());
  const uint64_t random = randomBits(request.seed, request.step);
  bool kept = threadIdx.x < filters.topK;
  if (filters.cuts(Measure::Mass)) {
    const Sums masses = addUp(shares[0], filters.topK, {filters.massOf(logit), rank});
    kept = kept && masses.before < filters.massToKeep(masses.total);
  }
  const uint64_t chance = filters.chanceOf(logit, kept);
  const Sums chances = addUp(shares[1], filters.topK, {chance, static_cast<uint32_t>(token)});
  const uint64_t wanted = massToDraw(random, chances.total);
  if (chances.before < wanted && wanted <= chances.before + chance) {
    op.requests.noteDraw(row, op.tokens[row] = token);
  }
}

}  // namespace

void drawListed(Queue& queue, const Sample& op, StagedTopK::Results best) {
  const Rows& rows = op.logits.rows;
  const uint32_t k = op.demand.listed;
  queue.launchFollower(drawListedKernel, {rows.count, roundUp(k, 64U)}, op,
                       Logits::of({best.values, rows.dtype, rows.count, k, k}), best.indices);
}

}  // namespace hipsort::gpu
