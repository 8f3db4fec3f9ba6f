// Queues the stages that a draw's demand calls for.
#include "gpu/ops/sampling/prepare.h"
#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

StagedTopK rankingOf(const Rows& rows, size_t k, const Target& target) {
  return {Ordering::of({rows, k, {.descending = true, .nanLast = true}, true, nullptr, nullptr}),
          target};
}

}  // namespace

Task prepareTask(const Sample& op, const Target& target) {
  const Hardware hardware = target.hardware;
  const Rows& raw = op.logits.rows;
  const Rows adjustedRows{nullptr, DType::Float32, raw.count, raw.width, raw.width};
  const bool reports = op.report.wanted();
  const StagedTopK listing =
      rankingOf(op.demand.adjusts ? adjustedRows : raw, op.demand.listed, target);
  const StagedTopK rawBest = rankingOf(raw, reports ? op.report.rankedOf(raw.width) : 0, target);

  ScratchLayout layout;
  const auto resolved = layout.add<std::byte>(resolveScratchBytes(op));
  const auto adjusted = layout.add<float>(op.demand.adjusts ? raw.count * raw.width : 0);
  const auto sums = layout.add<std::byte>(reports ? reportScratchBytes(op, hardware) : 0);
  const auto inTurn = layout.add<std::byte>(std::max(
      {listing.scratchBytes(), rawBest.scratchBytes(), op.demand.wide ? wideScratchBytes(op) : 0}));

  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            std::byte* const shared = inTurn.in(scratch);
            Sample left = resolve(queue, op, resolved.in(scratch));
            if (op.demand.adjusts) left = adjust(queue, left, adjusted.in(scratch));
            if (op.demand.listed > 0) drawListed(queue, left, listing, shared);
            if (op.demand.wide) drawWide(queue, left, hardware, shared);
            if (!reports) return;
            report(queue, op, hardware, rawBest.enqueue(queue, op.logits.rows.data, shared),
                   sums.in(scratch));
          }};
}

}  // namespace hipsort::gpu
