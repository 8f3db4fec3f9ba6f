// Token sampling. One kernel reads the logits, and one draws from each row's shortlist. The
// full-row kernels follow where the SamplingPlan can't rule them out, and end at once if no row was
// left to them. Each reads its rows' requests on the device, so a recorded step is the same.
#include <bit>

#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

// Limits the full-row kernels' scratch.
constexpr size_t kBatchRows = 1280;

class SummaryScratch {
 public:
  SummaryScratch(ScratchLayout& layout, const Rows& rows, bool wanted)
      : shape_(Summaries::shapeOf(rows)),
        groupKeys_(layout.add<uint32_t>(wanted ? rows.count * shape_.groups : 0)),
        masses_(layout.add<PartialMass>(wanted ? rows.count * shape_.parts : 0)) {}

  Summary in(std::byte* scratch) const {
    Summary placed = shape_;
    placed.groupKeys = groupKeys_.in(scratch);
    placed.masses = masses_.in(scratch);
    return placed;
  }

 private:
  Summary shape_;
  ScratchArray<uint32_t> groupKeys_;
  ScratchArray<PartialMass> masses_;
};

class FullRowScratch {
 public:
  FullRowScratch(ScratchLayout& layout, const Sample& op)
      : rowCount_(op.logits.rows.count),
        batchRows_(op.plan.fullRow ? std::min(rowCount_, kBatchRows) : rowCount_) {
    const uint32_t tiles = tilesOf(op.logits.width());
    pieceTiles_ = std::bit_ceil(std::max(ceilDiv(tiles, kFullRowThreads), kFullRowThreads));
    pieces_ = ceilDiv(tiles, pieceTiles_);
    listSize_ = FullRowBatch::listSizeFor(op.logits.width());
    const size_t rows = op.plan.fullRow ? batchRows_ : 0;
    const size_t cutRows = op.plan.cutsCount || op.plan.cutsMass ? rows : 0;
    counts_ = layout.add<uint32_t>(batches());
    rows_ = layout.add<FullRow>(rows);
    histograms_ = layout.add<uint64_t>(cutRows * 2 * kBins);
    lists_ = layout.add<TokenKey>(cutRows * listSize_);
    pieceWeights_ = layout.add<uint64_t>(rows * pieces_);
    pieceTies_ = layout.add<uint32_t>(cutRows * pieces_);
  }

  size_t batches() const { return ceilDiv(rowCount_, batchRows_); }
  uint32_t* countsIn(std::byte* scratch) const { return counts_.in(scratch); }

  FullRowBatch batchIn(std::byte* scratch, size_t number, Distribution* distributions) const {
    const size_t first = number * batchRows_;
    return {first,
            std::min(rowCount_ - first, batchRows_),
            pieces_,
            pieceTiles_,
            listSize_,
            countsIn(scratch) + number,
            rows_.in(scratch),
            histograms_.in(scratch),
            lists_.in(scratch),
            pieceWeights_.in(scratch),
            pieceTies_.in(scratch),
            distributions};
  }

 private:
  size_t rowCount_;
  size_t batchRows_;
  uint32_t pieceTiles_;
  uint32_t pieces_;
  uint32_t listSize_;
  ScratchArray<uint32_t> counts_;
  ScratchArray<FullRow> rows_;
  ScratchArray<uint64_t> histograms_;
  ScratchArray<TokenKey> lists_;
  ScratchArray<uint64_t> pieceWeights_;
  ScratchArray<uint32_t> pieceTies_;
};

// The stages that start from the Summaries, with their scratch.
class SummaryStages {
 public:
  SummaryStages(ScratchLayout& layout, const Sample& op, const Target& target)
      : hardware_(target.hardware),
        logprobs_(op, target),
        processed_(layout, op.logits.rows, op.tokens != nullptr),
        raw_(layout, op.logits.rows, op.logprobs.wanted()),
        fullRows_(layout, op),
        momentsPerRow_(op.plan.sigmas ? PartialMoments::perRowFor(op.logits.rows, hardware_) : 0),
        moments_(layout.add<RowMoments>(op.logits.rows.count * momentsPerRow_)),
        drawnFrom_(layout.add<Distribution>(op.logprobs.wanted() ? op.logits.rows.count : 0)),
        ofLogprobs_(layout.add<std::byte>(logprobs_.scratchBytes())) {}

  void enqueue(Queue& queue, const CheckedSample& op, std::byte* scratch) const {
    const bool wantsLogprobs = op.logprobs.wanted();
    const Summaries summaries{processed_.in(scratch), raw_.in(scratch)};
    Distribution* const distributions = wantsLogprobs ? drawnFrom_.in(scratch) : nullptr;
    summaries.enqueue(queue, op, hardware_, fullRows_.countsIn(scratch), fullRows_.batches());

    CheckedSample drawing = op;
    drawing.requests.advance &= !wantsLogprobs;
    for (size_t number = 0; op.tokens != nullptr && number < fullRows_.batches(); ++number) {
      const FullRowBatch batch = fullRows_.batchIn(scratch, number, distributions);
      drawShortlists(queue, drawing, summaries.processed, batch);
      if (op.plan.fullRow) drawFullRows(queue, drawing, batch, hardware_);
    }
    const PartialMoments moments{moments_.in(scratch), momentsPerRow_};
    if (op.plan.sigmas) sumRowMoments(queue, drawing, moments);
    if (op.plan.rowChains) {
      drawRowChains(queue, drawing, summaries.processed, moments, distributions);
    }
    if (wantsLogprobs) {
      logprobs_.enqueue(queue, op, summaries, distributions, ofLogprobs_.in(scratch));
    }
  }

 private:
  Hardware hardware_;
  LogprobsStage logprobs_;
  SummaryScratch processed_;
  SummaryScratch raw_;
  FullRowScratch fullRows_;
  uint32_t momentsPerRow_;
  ScratchArray<RowMoments> moments_;
  ScratchArray<Distribution> drawnFrom_;
  ScratchArray<std::byte> ofLogprobs_;
};

SamplingPlan planToQueue(const Sample& op) {
  if (op.neededSoFar == nullptr) return op.plan;
  SamplingPlan plan = *op.neededSoFar;
  plan.shortlist = op.plan.shortlist;
  plan.processes |= op.hasMaskOrBias();
  return plan;
}

}  // namespace

Task prepare(const Sample& op, const Target& target) {
  if (op.tokens == nullptr && op.logits.width() <= kWidestScoredRow) {
    return {0, [op](Queue& queue, std::byte* /*scratch*/) { scoreNarrowRows(queue, op); }};
  }
  ScratchLayout layout;
  const auto resolved = layout.add<std::byte>(resolveScratchBytes(op));
  const auto draftPenalties = layout.add<uint32_t>(draftPenaltyWords(op));
  const SummaryStages stages(layout, op, target);

  return {layout.bytes(), [=, hardware = target.hardware](Queue& queue, std::byte* scratch) {
            CheckedSample checked = resolve(queue, op, resolved.in(scratch));
            checked.draftPenalties = draftPenalties.in(scratch);
            checked.plan = planToQueue(op);
            if (checked.plan.dry) writeDryPenalties(queue, checked);
            // Only the last stage that reads a slot may advance it.
            const bool verifies = op.counts != nullptr;
            CheckedSample drawing = checked;
            drawing.requests.advance &= !verifies;
            if (suitsNarrowRows(op, hardware)) {
              drawNarrowRows(queue, drawing, hardware);
            } else {
              stages.enqueue(queue, drawing, scratch);
            }
            if (verifies) acceptDrafts(queue, checked);
          }};
}

}  // namespace hipsort::gpu
