// Draws from a row's best tokens, one a thread. They are so few that each thread adds up by itself
// what comes before its own: by rank for top-p, and then by id for the draw.
#include "gpu/ops/sampling/stages.h"
#include "gpu/ops/topk/tree.h"
#include "ops/sampling/filters.h"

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

// Threads from `count` on get zeros.
HIPSORT_DEVICE Sums addUp(Share* shares, uint32_t count, Share own) {
  if (threadIdx.x < count) shares[threadIdx.x] = own;
  __syncthreads();
  Sums sums{};
  if (threadIdx.x >= count) return sums;
#pragma unroll 8
  for (uint32_t i = 0; i < count; ++i) {
    sums.before += shares[i].place < own.place ? shares[i].weight : 0;
    sums.total += shares[i].weight;
  }
  return sums;
}

struct Best {
  Logits logits;
  const int32_t* tokens;
};

HIPSORT_DEVICE void drawFromBest(const Sample& op, const Best& best, size_t row) {
  alignas(16) __shared__ Share shares[2][SamplingPlan::kLongestList];
  const uint32_t rank = threadIdx.x < best.logits.width() ? threadIdx.x : 0;
  const float peak = best.logits.at(row, 0);
  const float logit = best.logits.at(row, rank);
  const int32_t token = best.tokens[row * best.logits.width() + rank];
  const Request request = op.requests[row];
  if (!op.plan.lists(request, op.logits.width())) return;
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
  const uint64_t weight = filters.drawWeightOf(logit, kept);
  const Sums weights = addUp(shares[1], filters.topK, {weight, static_cast<uint32_t>(token)});
  const uint64_t target = massToDraw(random, weights.total);
  if (weights.before < target && target <= weights.before + weight) {
    op.requests.noteDraw(row, op.tokens[row] = token);
  }
}

__global__ void __launch_bounds__(SamplingPlan::kLongestList)
    drawShortlistKernel(Launch launch, Sample op, Best best) {
  vendor::awaitPreviousKernel();
  drawFromBest(op, best, launch.block());
}

// A step of one row is mostly the cost of its launches, and this saves one.
template <class Key>
__global__ void __launch_bounds__(mostSelectThreads(sizeof(Key)), 1)
    descendAndDrawKernel(Launch launch, const Descent<Key> descent, Sample op, Best best) {
  descend<false>(descent, launch.block());
  __syncthreads();
  drawFromBest(op, best, launch.block());
}

template <class Key>
void selectAndDraw(Queue& queue, const Choice& choice, std::byte* scratch, const Sample& op,
                   const Best& best) {
  // With so few to keep, the descent always leaves them in order.
  const Tree<Key> tree(choice.job,
                       planTreeSelect(choice.job.problem(), choice.algorithm, choice.hardware));
  Grid grid = tree.descentGrid();
  grid.threads = std::max(grid.threads, roundUp(op.plan.shortlist, 64U));
  queue.launchDependent(descendAndDrawKernel<Key>, grid, tree.build(queue, scratch), op, best);
}

}  // namespace

void drawShortlist(Queue& queue, const Sample& op, const StagedTopK& listing, std::byte* scratch) {
  const Rows& rows = op.logits.rows;
  const uint32_t k = op.plan.shortlist;
  const Choice choice = listing.placed(rows.data, scratch);
  std::byte* const own = listing.taskScratch(scratch);
  const Best best{Logits::of({choice.job.keys, rows.dtype, rows.count, k, k}), choice.job.indices};
  if (choice.algorithm != Algorithm::TreeSelect) {
    choice.task().enqueue(queue, own);
    queue.launchDependent(drawShortlistKernel, {rows.count, roundUp(k, 64U)}, op, best);
  } else if (rows.dtype == DType::Float32) {
    selectAndDraw<uint32_t>(queue, choice, own, op, best);
  } else {
    selectAndDraw<uint16_t>(queue, choice, own, op, best);
  }
}

}  // namespace hipsort::gpu
