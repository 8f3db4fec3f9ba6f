// One block a row draws from the row's best tokens, one a thread. Where those may not be all that
// the filters keep, it leaves the row to the full-row kernels.
#include "gpu/ops/sampling/chain_draw.h"
#include "gpu/ops/sampling/partial_masses.h"
#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

struct alignas(16) Share {
  uint64_t weight;
  uint32_t token;
};

// The mass at which top-p stops lies in this range.
struct MassToKeep {
  uint64_t least = UINT64_MAX;
  uint64_t most = UINT64_MAX;
};

// The key of a logit that is no greater than any which passes min-p.
HIPSORT_DEVICE uint32_t ceilingOfMinP(const Filters& filters) {
  const float drop = (0x1p-100F - filters.leastExponent) * 1.001F / filters.filtering.scale;
  return keyOf(withoutNan(filters.filtering.peak - drop));
}

// Each thread adds up the weights of the lower ids by itself.
HIPSORT_DEVICE bool isDrawn(Share own, uint32_t count, uint64_t random, uint64_t& total) {
  __shared__ Share shares[kLongestShortlist];
  if (threadIdx.x < count) shares[threadIdx.x] = own;
  __syncthreads();
  if (threadIdx.x >= count) return false;
  uint64_t before = 0;
#pragma unroll 4
  for (uint32_t i = 0; i < count; ++i) {
    before += shares[i].token < own.token ? shares[i].weight : 0;
    total += shares[i].weight;
  }
  const uint64_t target = massToDraw(random, total);
  return before < target && target <= before + own.weight;
}

// What a block needs of its request. One thread works it out, while the Summary is being made.
struct RowSetup {
  Request request;
  StepRandom random;
  Filters filters;  // The peak comes later.
  bool drawsFromAll;
  bool mayShortlist;
  bool weighsRow;
  bool listsByMinP;

  HIPSORT_DEVICE void fill(const CheckedSample& op, size_t row) {
    const uint32_t width = op.logits.width();
    const RowJob job(op, row);
    request = job.request;
    random = StepRandom::of(job.request);
    filters = Filters::of(job.request, 0, width);
    drawsFromAll = job.request.drawsFromAll(width);
    mayShortlist = job.request.mayShortlist(width);
    weighsRow = job.request.weighsRow(width);
    listsByMinP = job.request.listsByMinP(width);
  }
};

// One row's draw, in one block.
struct ShortlistDraw {
  const CheckedSample& op;
  size_t row;
  const RowSetup& setup;
  const LogitsProcessor& processor;
  BestTokens& best;
  BlockScan& blockScan;

  // False if the shortlist can't settle it.
  HIPSORT_DEVICE bool draw(const Summary& summary, PartialMass ownPart,
                           Distribution* distributions) const {
    const uint32_t width = op.logits.width();
    const Filters& filters = setup.filters;
    const uint64_t& random = setup.random.draw;
    // ROCm 7 would call it, and so keep the kernel's arguments in scratch memory.
    const auto record = [&](uint32_t token, uint64_t mass) __attribute__((always_inline)) {
      op.requests.noteDraw(row, op.tokens[row] = static_cast<int32_t>(token), &setup.request);
      if (distributions != nullptr) distributions[row].mass = mass;
    };
    if (setup.drawsFromAll) {
      if (distributions != nullptr && threadIdx.x == 0) distributions[row].last = kLastTokenKey;
      return drawFromPartialMasses(op.logits, row, processor, summary, filters.drawing, random,
                                   blockScan, record);
    }
    if (!setup.mayShortlist) return false;
    const bool& weighsRow = setup.weighsRow;
    const bool keepsFew = filters.topK <= kLongestShortlist;
    uint32_t ceiling = keyOf(kNeverDrawn) - 1;
    if (setup.listsByMinP) ceiling = lesser(ceiling, ceilingOfMinP(filters));
    MassToKeep target;
    if (weighsRow) {
      const uint64_t mass = summary.massOf(row, ownPart, filters.filtering, blockScan);
      const uint64_t error = errorOfMass(mass, filters.filtering, width);
      if (error >= mass) return false;
      target = {filters.massToKeep(mass - error), filters.massToKeep(mass + error)};
    }
    const bool mayReachP = target.most <= kLongestShortlist * filters.filtering.peakWeight();
    if (!keepsFew && !mayReachP &&
        (!setup.listsByMinP || best.leastCount(lastKeyWith(ceiling)) >= kLongestShortlist)) {
      return false;
    }

    BestTokens::List list{};
    Prefix<uint64_t> masses{};
    uint64_t mass = 0;
    for (uint32_t length = keepsFew    ? filters.topK
                           : weighsRow ? kUsualNucleus
                                       : kLongestShortlist;
         ; length = kLongestShortlist) {
      list =
          best.find(RowReader(op.logits, row), processor, width, {0, lastKeyWith(ceiling)}, length);
      if (filters.cuts(Measure::Mass)) {
        mass = threadIdx.x < list.count ? filters.massOf(logitOf(list.own)) : 0;
        masses = blockScan.scan(mass);
      }
      if (keepsFew || list.count < length || masses.total >= target.most) break;
      if (length == kLongestShortlist) return false;
    }
    if (!weighsRow && filters.cuts(Measure::Mass)) {
      target.least = target.most = filters.massToKeep(masses.total);
    }
    const bool kept = threadIdx.x < list.count && masses.before < target.least;
    const bool unsure = threadIdx.x < list.count && !kept && masses.before < target.most;
    if (weighsRow && blockScan.sum(unsure ? 1 : 0) > 0) return false;

    if (distributions != nullptr && kept &&
        (threadIdx.x + 1 == list.count || masses.before + mass >= target.least)) {
      distributions[row].last = list.own;
    }
    const Share own{filters.drawWeightOf(logitOf(list.own), kept), tokenOf(list.own)};
    uint64_t total = 0;
    if (isDrawn(own, list.count, random, total)) record(own.token, total);
    return true;
  }
};

template <bool kMayChain>
__global__ void __launch_bounds__(BestTokens::kMostThreads, 2)
    drawShortlistKernel(Launch launch, CheckedSample op, Summary summary, FullRowBatch batch) {
  __shared__ BestTokens::Shared bestShared;
  __shared__ SharedProcessor processorShared;
  __shared__ Uninitialised<RowSetup> setupShared;
  RowSetup& setup = *setupShared;
  const size_t row = batch.firstRow + launch.block();
  if (op.plan.fullRow || op.plan.rowChains) vendor::letNextKernelStart();
  // The requests were settled before the summary began, so this part needn't wait for it.
  if (threadIdx.x == blockDim.x - 1) setup.fill(op, row);
  const LogitsProcessor& processor = processorShared.store(RowJob(op, row).processor);
  vendor::awaitPreviousKernel();

  const PartialMass ownPart = op.plan.cutsMass ? summary.partOf(row, threadIdx.x) : PartialMass{};
  BestTokens best(bestShared, summary, row);
  const float peak = best.peak();
  if (threadIdx.x == 0) {
    op.tokens[row] = -1;
    setup.filters.filtering.peak = setup.filters.drawing.peak = peak;
  }
  __syncthreads();
  const Request& request = setup.request;
  if (!request.active || request.route == Route::RowChain || peak == kNeverDrawn) return;
  if (kMayChain && request.chained()) {
    __shared__ ListView::Shared listShared;
    const BestTokens::List list = listForChain(op, row, request, processor, best);
    if (list.count == 0) return;  // A lender changed the logits meanwhile.
    // The list is all that the chain can keep, so it stands for the row too.
    ListView view(listShared, best.blockScan(), list);
    FilterChain chain(request, setup.random, op.logits.width(), {best.at(0), kLastTokenKey}, view,
                      view);
    Drawn drawn = chain.draw();
    drawn.from.last = lesser(drawn.from.last, best.at(list.count - 1));
    storeDraw(op, row, drawn, batch.distributions);
    return;
  }
  const ShortlistDraw shortlist{op, row, setup, processor, best, best.blockScan()};
  if (!shortlist.draw(summary, ownPart, batch.distributions)) {
    batch.add(static_cast<uint32_t>(launch.block()), setup.filters, setup.random.draw);
  }
}

}  // namespace

void drawShortlists(Queue& queue, const CheckedSample& op, const Summary& summary,
                    const FullRowBatch& batch) {
  const Grid grid{batch.rowCount, BestTokens::threadsFor(op.plan.shortlist, op.logits.width())};
  const bool chains = op.plan.listChains;
  queue.launchDependent(chains ? drawShortlistKernel<true> : drawShortlistKernel<false>, grid, op,
                        summary, batch);
}

}  // namespace hipsort::gpu
