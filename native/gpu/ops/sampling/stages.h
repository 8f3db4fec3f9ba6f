// The stages of a draw, one a file. sample.hip puts them in order.
#pragma once

#include "gpu/ops/dispatch/staged_topk.h"
#include "gpu/ops/sampling/full_row.h"
#include "gpu/ops/sampling/row_moments.h"
#include "gpu/ops/sampling/summary.h"

namespace hipsort::gpu {

// Applies the resident options, checks resident slots and drafts, and gives the operation that is
// left to do.
size_t resolveScratchBytes(const Sample& op);
CheckedSample resolve(Queue& queue, Sample op, std::byte* scratch);

// The size of Sample::draftPenalties.
size_t draftPenaltyWords(const CheckedSample& op);
void writeDryPenalties(Queue& queue, const CheckedSample& op);

// drawShortlists adds the rows that it can't settle to the batch, and drawFullRows draws those.
void drawShortlists(Queue& queue, const CheckedSample& op, const Summary& summary,
                    const FullRowBatch& batch);
void drawFullRows(Queue& queue, const CheckedSample& op, const FullRowBatch& batch,
                  const Hardware& hardware);

// Where it suits, this takes the place of the Summaries and of all other draws.
bool suitsNarrowRows(const Sample& op, const Hardware& hardware);
void drawNarrowRows(Queue& queue, const CheckedSample& op, const Hardware& hardware);

// The rows of Route::RowChain, to which drawShortlists has given token -1.
void sumRowMoments(Queue& queue, const CheckedSample& op, const PartialMoments& partials);
void drawRowChains(Queue& queue, const CheckedSample& op, const Summary& summary,
                   const PartialMoments& moments, Distribution* distributions);

class LogprobsStage {
 public:
  LogprobsStage(const CheckedSample& op, const Target& target);

  size_t scratchBytes() const { return layout_.bytes(); }
  void enqueue(Queue& queue, const CheckedSample& op, const Summaries& summaries,
               const Distribution* distributions, std::byte* scratch) const;

 private:
  ScratchLayout layout_;
  StagedTopK longTop_;
  ScratchArray<float> copy_;
  ScratchArray<std::byte> topK_;
};

// All of a `tokenLogprobs` whose rows are no wider than this.
inline constexpr uint32_t kWidestScoredRow = 8192;
void scoreNarrowRows(Queue& queue, const CheckedSample& op);

// Ends each sequence at its first wrong draft, and advances its slot.
void acceptDrafts(Queue& queue, const CheckedSample& op);

}  // namespace hipsort::gpu
