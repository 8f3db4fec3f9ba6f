// The stages of a draw, one a file. sample.hip puts them in order.
#pragma once

#include "gpu/ops/dispatch/staged_topk.h"
#include "gpu/ops/sampling/full_row.h"
#include "gpu/ops/sampling/summary.h"

namespace hipsort::gpu {

// Applies the resident options, checks resident slots and drafts, and gives the operation that is
// left to do.
size_t resolveScratchBytes(const Sample& op);
Sample resolve(Queue& queue, Sample op, std::byte* scratch);

// The size of Sample::draftPenalties.
size_t draftPenaltyWords(const Sample& op);
void writeDryPenalties(Queue& queue, const Sample& op);

// drawShortlists adds the rows that it can't settle to the batch, and drawFullRows draws those.
void drawShortlists(Queue& queue, const Sample& op, const Summary& summary,
                    const FullRowBatch& batch);
void drawFullRows(Queue& queue, const Sample& op, const FullRowBatch& batch,
                  const Hardware& hardware);

// The rows of Route::RowChain, to which drawShortlists has given token -1.
void drawRowChains(Queue& queue, const Sample& op, const Summary& summary,
                   Distribution* distributions);

class LogprobsStage {
 public:
  LogprobsStage(const Sample& op, const Target& target);

  size_t scratchBytes() const { return layout_.bytes(); }
  void enqueue(Queue& queue, const Sample& op, const Summaries& summaries,
               const Distribution* distributions, std::byte* scratch) const;

 private:
  ScratchLayout layout_;
  StagedTopK longTop_;
  ScratchArray<float> copy_;
  ScratchArray<std::byte> topK_;
};

// Ends each sequence at its first wrong draft, and advances its slot.
void acceptDrafts(Queue& queue, const Sample& op);

}  // namespace hipsort::gpu
