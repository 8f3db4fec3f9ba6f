// One block a row runs the FilterChains that a shortlist may not settle. They take twice the
// registers of the other draws, and so have a kernel of their own.
#include "gpu/ops/sampling/chain_draw.h"
#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

// Each pass reads the row again, from a cache by now.
class RowView : public TokenLoops<RowView> {
 public:
  using Shared = WeightedSelect<uint64_t, BestTokens::kMostThreads>;

  HIPSORT_DEVICE RowView(Shared& shared, BlockScan& scan, const RowReader& reader,
                         const LogitsProcessor& processor, const RowMoments* moments)
      : blockScan(scan),
        shared_(shared),
        reader_(reader),
        processor_(processor),
        moments_(moments) {}

  // Only top-n-sigma asks for an extent, or for terms of these two kinds.
  HIPSORT_DEVICE KeptExtent extent(KeyInterval kept) const {
    return moments_ != nullptr ? moments_->extent() : TokenLoops::extent(kept);
  }

  HIPSORT_DEVICE uint64_t sum(KeyInterval kept, const TokenTerm& term) const {
    using Kind = TokenTerm::Kind;
    if (moments_ != nullptr && term.kind == Kind::Depth) return moments_->depths;
    if (moments_ != nullptr && term.kind == Kind::SquaredDeviation) return moments_->deviations;
    return TokenLoops::sum(kept, term);
  }

  template <class Visit>
  HIPSORT_DEVICE void forEach(KeyInterval kept, const Visit& visit) const {
    const float worst = logitOf(kept.last);
    const auto visitTile = [&](const float(&logits)[kTileLogits], uint32_t first) {
      if (bitsOfAtLeast(logits, worst) == 0) return;
#pragma unroll
      for (unsigned i = 0; i < kTileLogits; ++i) {
        const TokenKey key = tokenKeyOf(withoutNan(logits[i]), first + i);
        if (kept.has(key)) visit(key);
      }
    };
    reader_.forEachTile(0, ~0U, processor_, processor_.changesAny(), visitTile);
  }

  HIPSORT_DEVICE uint64_t select(KeyInterval kept, const Ranking& rankOf, const TokenTerm& term,
                                 uint64_t target) const {
    return shared_.find([&](const auto& visit) { forEach(kept, visit); }, rankOf,
                        [&](TokenKey key) { return term.of(key); }, target, blockScan);
  }

  BlockScan& blockScan;

 private:
  Shared& shared_;
  RowReader reader_;
  const LogitsProcessor& processor_;
  const RowMoments* moments_;  // Null unless they are known.
};

__global__ void __launch_bounds__(BestTokens::kMostThreads, 1)
    drawRowChainKernel(Launch launch, CheckedSample op, Summary summary, PartialMoments moments,
                       Distribution* distributions) {
  __shared__ BestTokens::Shared bestShared;
  __shared__ ListView::Shared listShared;
  __shared__ RowView::Shared rowShared;
  __shared__ SharedProcessor processorShared;
  __shared__ Uninitialised<Request> requestShared;
  __shared__ StepRandom random;
  __shared__ RowMoments rowMoments;
  const size_t row = launch.block();
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  const RowJob job(op, row);
  if (!job.request.active || job.request.route != Route::RowChain) return;
  const LogitsProcessor& processor = processorShared.store(job.processor);
  const RowMoments summed = job.request.startsWithSigmas() ? moments.ofRow(row) : RowMoments{};
  if (threadIdx.x == 0) {
    rowMoments = summed;
    *requestShared = job.request;
    random = StepRandom::of(job.request);
  }
  BestTokens best(bestShared, summary, row);
  if (best.peak() == kNeverDrawn) return;

  const Request& request = *requestShared;
  const BestTokens::List list = listForChain(op, row, request, processor, best);
  if (list.count == 0) return;  // A lender changed the logits meanwhile.
  const uint32_t width = op.logits.width();
  const bool holdsRow =
      list.count < request.listedForChain(width, kLongestShortlist) || list.count == width;
  const KeyInterval listed{best.at(0), holdsRow ? kLastTokenKey : best.at(list.count - 1)};
  ListView listView(listShared, best.blockScan(), list);
  RowView rowView(rowShared, best.blockScan(), RowReader(op.logits, row), processor,
                  rowMoments.areFinite() ? &rowMoments : nullptr);
  FilterChain chain(request, random, width, listed, listView, rowView);
  storeDraw(op, row, chain.draw(), distributions);
}

}  // namespace

void drawRowChains(Queue& queue, const CheckedSample& op, const Summary& summary,
                   const PartialMoments& moments, Distribution* distributions) {
  const Grid grid{op.logits.rows.count,
                  BestTokens::threadsFor(op.plan.shortlist, op.logits.width())};
  queue.launchDependent(drawRowChainKernel, grid, op, summary, moments, distributions);
}

}  // namespace hipsort::gpu
