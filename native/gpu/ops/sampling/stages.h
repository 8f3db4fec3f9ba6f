// The stages of a draw, one a file. sample.hip puts them in order.
#pragma once

#include "gpu/ops/topk/staged_topk.h"
#include "ops/sampling/sample.h"

namespace hipsort::gpu {

// These two give the operation that is left to do.

// Applies the resident options, and checks resident slots.
size_t resolveScratchBytes(const Sample& op);
Sample resolve(Queue& queue, Sample op, std::byte* scratch);

// Writes dense float32 logits, with the mask, the bias and the penalties applied.
Sample adjust(Queue& queue, Sample op, float* adjusted);

// Each draws for the rows that SamplingPlan::lists gives to it.
void drawShortlist(Queue& queue, const Sample& op, const StagedTopK& listing, std::byte* scratch);

size_t fullRowScratchBytes(const Sample& op);
void drawFullRow(Queue& queue, const Sample& op, const Hardware& hardware, std::byte* scratch);

// `best` has each row's best raw logits, as many as Logprobs::rankedOf says.
size_t logprobsScratchBytes(const Sample& op, const Hardware& hardware);
void report(Queue& queue, const Sample& op, const Hardware& hardware, StagedTopK::Results best,
            std::byte* scratch);

}  // namespace hipsort::gpu
