// Draws a token for each row and gives its logprobs, with the sequences shared among threads.
#include "sampling/sample.h"

#include <array>
#include <atomic>
#include <span>

#include "cpu/ops/sampling/chain_draw.h"
#include "cpu/ops/sampling/dry.h"
#include "cpu/ops/sampling/row_draw.h"

namespace hipsort::cpu {
namespace {

size_t logprobsBytes(const Rows& row, const Logprobs& logprobs) {
  if (!logprobs.wanted()) return 0;
  return scratchFor<uint64_t>(tilesOf(row.width)) +
         ProcessedRow::bestBytes(row, std::max<size_t>(logprobs.topCount, 1));
}

// These two write what the request asks for, and give how many of the top that was.

size_t writeRawLogprobs(const Sample& op, size_t row, const LogprobRequest& wanted,
                        ProcessedRow& processed, int32_t token, Workspace workspace) {
  const uint32_t width = op.logits.width();
  ProcessedRow unprocessed(rowOf(op.logits.rows, row, width), {}, 0, workspace);
  ProcessedRow& raw = processed.isRaw() ? processed : unprocessed;
  auto* const tileWeights = workspace.take<uint64_t>(tilesOf(width));
  const auto best = raw.best(std::max(wanted.top, 1U), workspace);
  const Softmax softmax =
      Softmax::of(best.empty() ? kNeverDrawn : logitOf(best[0]), Softmax::kUnitScale, width);
  const uint64_t mass = best.empty() ? 0 : raw.weigh(isa().estimateTiles, softmax, tileWeights);
  if (wanted.drawn && token >= 0) op.logprobs.ofDrawn[row] = softmax.logprob(raw.at(token), mass);
  size_t rank = 0;
  for (const TokenKey key : best.first(std::min<size_t>(best.size(), wanted.top))) {
    op.logprobs.setTop(row, rank++, static_cast<int32_t>(tokenOf(key)),
                       softmax.logprob(logitOf(key), mass));
  }
  // NaN and -Infinity tie, so the lowest of those tokens follow.
  for (uint32_t other = 0; rank < wanted.top && other < width; ++other) {
    if (raw.at(other) > kNeverDrawn) continue;
    op.logprobs.setTop(row, rank++, static_cast<int32_t>(other), kNeverDrawn);
  }
  return rank;
}

size_t writeProcessedLogprobs(const Sample& op, size_t row, const Request& request,
                              ProcessedRow& processed, const Drawn& drawn,
                              std::span<const TokenKey> chainTop, Workspace workspace) {
  if (drawn.token < 0) return 0;
  const Filters filters = Filters::of(request, drawn.peak, processed.width());
  const auto logprobOf = [&](float logit) {
    return filters.drawing.logprob(logit, drawn.from.mass);
  };
  if (request.logprobs.drawn) op.logprobs.ofDrawn[row] = logprobOf(processed.at(drawn.token));
  if (request.logprobs.top == 0) return 0;
  const bool chained = ChainDraw::serves(request, processed.width());
  size_t rank = 0;
  for (const TokenKey key : chained ? chainTop : processed.best(request.logprobs.top, workspace)) {
    if (!chained && !filters.keeps(key, rank, drawn.from.last)) break;
    op.logprobs.setTop(row, rank++, static_cast<int32_t>(tokenOf(key)), logprobOf(logitOf(key)));
  }
  return rank;
}

// Writes all of a row's results, and gives its token.
int32_t serveRow(const Sample& op, size_t row, const Request& request, ErrorWord& error,
                 Workspace workspace) {
  LogitsProcessor processor = request.active ? op.processorOf(row, request) : LogitsProcessor{};
  const uint32_t dryTokens = processor.dry.words != nullptr ? writeDryPenalties(*request.dry) : 0;
  if (dryTokens == 0) processor.dry = {};
  std::span top(workspace.take<TokenKey>(op.logprobs.topCount),
                request.logprobs.processed ? request.logprobs.top : 0);
  ProcessedRow processed(rowOf(op.logits.rows, row, op.logits.width()), processor, dryTokens,
                         workspace);
  Drawn drawn;
  if (op.tokens != nullptr) {
    if (request.active) {
      drawn = ChainDraw::serves(request, processed.width())
                  ? ChainDraw::draw(processed, request, top, workspace)
                  : RowDraw(processed, request, workspace).draw();
    }
    op.tokens[row] = drawn.token;
  }
  const int32_t token = op.scoredToken(row, &error);
  if (op.logprobs.ofDrawn != nullptr) op.logprobs.ofDrawn[row] = kNoLogprob;
  // A position of a draft with nothing to draw is behind the count.
  const bool counts =
      request.active && processed.width() > 0 && (token >= 0 || op.counts == nullptr);
  size_t rank = 0;
  if (counts && request.logprobs.any()) {
    rank = request.logprobs.processed
               ? writeProcessedLogprobs(op, row, request, processed, drawn, top, workspace)
               : writeRawLogprobs(op, row, request.logprobs, processed, token, workspace);
  }
  for (; rank < op.logprobs.topCount; ++rank) op.logprobs.setTop(row, rank, -1, kNoLogprob);
  return token;
}

// Positions take turns, and those behind the first wrong draft cost nothing.
void serveSequence(const Sample& op, size_t sequence, Workspace workspace) {
  ErrorWord error = 0;
  int32_t count = 0;
  bool following = true;
  for (uint32_t position = 0; position < op.positions; ++position) {
    Request request = op.requests[sequence];
    op.rowOptions.applyTo(request, sequence, &error);
    request.active &= following;
    const int32_t token =
        serveRow(op, sequence * op.positions + position, request, error, workspace);
    op.requests.noteDraw(sequence, token);
    count += token >= 0 ? 1 : 0;
    following = op.matchesDraft(sequence, position, token);
  }
  op.requests.noteRun(sequence, op.sequences());
  if (op.counts != nullptr) op.counts[sequence] = count;
  if (error != 0) std::atomic_ref(*op.error).store(error);
}

// `tokenLogprobs` of rows so narrow that each takes one lane of a vector.
Task scoreNarrowRows(const Sample& op) {
  const Rows& all = op.logits.rows;
  const auto schedule = RowSchedule::of(ceilDiv(all.count, kWidestLanes),
                                        kWidestLanes * (8 * all.width + 64) * sizeof(float), 0);
  const auto scoreBatch = [op](size_t batch, Workspace /*workspace*/) {
    const size_t first = batch * kWidestLanes;
    Rows rows = op.logits.rows;
    rows.data = rowOf(rows, first, rows.width).data;
    rows.count = std::min(rows.count - first, kWidestLanes);
    std::array<float, kWidestLanes> peaks;
    std::array<uint64_t, kWidestLanes> masses;
    isa().weighRows(rows, peaks.data(), masses.data());
    ErrorWord error = 0;
    for (size_t i = 0, row = first; i < rows.count; ++i, ++row) {
      const int32_t token = op.scoredToken(row, &error);
      const Softmax softmax = Softmax::of(peaks[i], Softmax::kUnitScale, op.logits.width());
      op.logprobs.ofDrawn[row] =
          token >= 0 ? softmax.logprob(op.logits.at(row, token), masses[i]) : kNoLogprob;
    }
    if (error != 0) std::atomic_ref(*op.error).store(error);
  };
  return {0, [=](std::byte* scratch) { schedule.run(scratch, scoreBatch); }};
}

size_t checkingBytes(const Sample& op) {
  if (!op.unchecked.any()) return 0;
  return scratchFor<int32_t>(op.sequences()) + scratchFor<int32_t>(op.logits.rows.count) +
         scratchFor<uint32_t>(op.unchecked.slotCount);
}

// Gives the operation checked copies of its resident slots and drafts.
void checkIndices(Sample& op, Workspace workspace) {
  const UncheckedIndices& given = op.unchecked;
  const std::span slots(workspace.take<int32_t>(op.sequences()), op.sequences());
  auto* const drafts = workspace.take<int32_t>(op.logits.rows.count);
  auto* const claims = workspace.take<uint32_t>(given.slotCount);
  ErrorWord error = 0;
  if (given.drafts.data != nullptr) {
    for (size_t i = 0; i < op.logits.rows.count - slots.size(); ++i) {
      drafts[i] = given.drafts.indexAt(i);
      if (!isIndexOrNone(drafts[i], op.logits.width())) error = errorWordOf(drafts[i], kBadDraft);
    }
    op.drafts = drafts;
  }
  if (given.slots.data != nullptr) {
    std::fill_n(claims, given.slotCount, 0);
    for (size_t row = 0; row < slots.size(); ++row) {
      slots[row] = given.slots.indexAt(row);
      if (static_cast<uint32_t>(slots[row]) < given.slotCount) ++claims[slots[row]];
    }
    for (const int32_t slot : slots) error = std::max(error, given.errorOfSlot(slot, claims));
    op.requests.slots = slots.data();
  }
  if (error == 0) return;
  *op.error = error;
  std::ranges::fill(slots, -1);
  op.requests.slots = slots.data();
}

}  // namespace

Task prepare(const Sample& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  if (op.tokens == nullptr && op.logits.width() <= kWeightTile && op.sequences() >= kWidestLanes) {
    return scoreNarrowRows(op);
  }
  constexpr size_t kRowOverheadBytes = 1 << 14;
  const Rows row = rowOf(op.logits.rows, 0, op.logits.width());
  const size_t passes = op.plan.fullRow || op.logprobs.wanted() ? 8 : 1;
  const auto schedule = RowSchedule::of(
      op.sequences(), op.positions * (passes * row.width * sizeof(float) + kRowOverheadBytes),
      ProcessedRow::ownBytes(row, op.plan.processes) + scratchFor<TokenKey>(op.logprobs.topCount) +
          std::max({RowDraw::scratchBytes(row, op.plan), ChainDraw::scratchBytes(row, op.plan),
                    logprobsBytes(row, op.logprobs)}));
  return {checkingBytes(op) + schedule.scratchBytes(), [op, schedule](std::byte* scratch) {
            Sample checked = op;
            if (op.unchecked.any()) checkIndices(checked, {1, scratch});
            schedule.run(scratch + checkingBytes(op), [&](size_t sequence, Workspace workspace) {
              serveSequence(checked, sequence, workspace);
            });
          }};
}

}  // namespace hipsort::cpu
