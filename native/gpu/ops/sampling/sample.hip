// Token sampling: logits processors, then a draw from a top-k shortlist or from the full row, then
// logprobs. Only the stages that the SamplingPlan names are launched.
#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

StagedTopK rankingOf(const Rows& rows, size_t k, const Target& target) {
  return {PartialSort::of({rows, k, {.descending = true, .nanLast = true}, true, nullptr, nullptr}),
          target};
}

}  // namespace

Task prepare(const Sample& op, const Target& target) {
  const Hardware hardware = target.hardware;
  const Rows& raw = op.logits.rows;
  const Rows adjustedRows{nullptr, DType::Float32, raw.count, raw.width, raw.width};
  const bool reports = op.report.wanted();
  const StagedTopK listing =
      rankingOf(op.plan.adjusts ? adjustedRows : raw, op.plan.shortlist, target);
  const StagedTopK rawBest = rankingOf(raw, reports ? op.report.rankedOf(raw.width) : 0, target);

  ScratchLayout layout;
  const auto resolved = layout.add<std::byte>(resolveScratchBytes(op));
  const auto adjusted = layout.add<float>(op.plan.adjusts ? raw.count * raw.width : 0);
  const auto sums = layout.add<std::byte>(reports ? logprobsScratchBytes(op, hardware) : 0);
  const auto inTurn =
      layout.add<std::byte>(std::max({listing.scratchBytes(), rawBest.scratchBytes(),
                                      op.plan.fullRow ? fullRowScratchBytes(op) : 0}));

  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            std::byte* const shared = inTurn.in(scratch);
            Sample left = resolve(queue, op, resolved.in(scratch));
            if (op.plan.adjusts) left = adjust(queue, left, adjusted.in(scratch));
            if (op.plan.shortlist > 0) drawShortlist(queue, left, listing, shared);
            if (op.plan.fullRow) drawFullRow(queue, left, hardware, shared);
            if (!reports) return;
            report(queue, op, hardware, rawBest.enqueue(queue, op.logits.rows.data, shared),
                   sums.in(scratch));
          }};
}

}  // namespace hipsort::gpu
