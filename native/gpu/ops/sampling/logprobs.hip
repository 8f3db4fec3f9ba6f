// Logprobs, one block a row, from the Summaries and from what the draw kept. A top too long for a
// shortlist comes from a top-k of a float32 copy.
#include "gpu/ops/sampling/best_tokens.h"
#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kCopyThreads = 256;

HIPSORT_DEVICE LogitsProcessor processorOfLogprobs(const RowJob& job) {
  LogitsProcessor processor;
  if (job.request.logprobs.processed) processor = job.processor;
  return processor;
}

// Whether a row's logprobs are of what a FilterChain kept, which may lack the best tokens.
HIPSORT_DEVICE bool isOfChain(const RowJob& job) {
  return job.request.chained() && job.request.logprobs.processed;
}

HIPSORT_DEVICE float keptLogit(float logit, uint32_t token, TokenKey firstKept) {
  return tokenKeyOf(withoutNan(logit), token) < firstKept ? kNeverDrawn : withoutNan(logit);
}

// Takes the tokens before `firstKept` out of a row's Summary. The whole block calls it.
HIPSORT_DEVICE void dropFromSummary(const Summary& summary, size_t row, const RowReader& reader,
                                    const LogitsProcessor& processor, TokenKey firstKept) {
  uint32_t* const keys = summary.groupKeys + row * summary.groups;
  __syncthreads();
#pragma unroll 1
  for (uint32_t group = threadIdx.x; group < summary.groups; group += blockDim.x) {
    if (keys[group] > logitKeyOf(firstKept)) continue;
    float best = kNeverDrawn;
#pragma unroll 1
    for (uint32_t tile = group * kGroupTiles; tile < (group + 1) * kGroupTiles; ++tile) {
      float logits[kTileLogits];
      reader.readTile(tile, processor, processor.changesAny(), logits);
#pragma unroll
      for (unsigned i = 0; i < kTileLogits; ++i) {
        best =
            greater(best, keptLogit(logits[i], reader.tokenAt(tile * kTileLogits + i), firstKept));
      }
    }
    keys[group] = keyOf(best);
  }
  __syncthreads();
}

__global__ void __launch_bounds__(kCopyThreads)
    copyLogitsKernel(Launch launch, CheckedSample op, const Distribution* distributions,
                     float* copy, uint32_t blocksPerRow) {
  const size_t row = launch.block() / blocksPerRow;
  const uint32_t first = static_cast<uint32_t>(launch.block() - row * blocksPerRow) * kCopyThreads;
  const uint32_t width = op.logits.width();
  vendor::awaitPreviousKernel();
  const RowJob job(op, row);
  const TokenKey firstKept = isOfChain(job) && op.tokens[row] >= 0 ? distributions[row].first : 0;
  RowReader(op.logits, row)
      .forEachTile(first, first + kCopyThreads, processorOfLogprobs(job), true,
                   [&](const float(&logits)[kTileLogits], uint32_t token) {
#pragma unroll
                     for (unsigned i = 0; i < kTileLogits; ++i) {
                       if (token + i >= width) continue;
                       copy[row * width + (token + i)] = keptLogit(logits[i], token + i, firstKept);
                     }
                   });
}

// Whether a row has logprobs at all. A draft's positions behind its count have none.
HIPSORT_DEVICE bool hasLogprobs(const CheckedSample& op, size_t row, const RowJob& job,
                                int32_t token) {
  const LogprobRequest& wanted = job.request.logprobs;
  if (!job.request.active || !wanted.any() || op.logits.width() == 0) return false;
#pragma unroll 1
  for (uint32_t i = 0; i < job.position; ++i) {
    if (op.tokens[row - job.position + i] != job.processor.drafts[i]) return false;
  }
  return token >= 0 || (!wanted.processed && op.counts == nullptr);
}

struct LogprobSources {
  Summaries summaries;
  const Distribution* distributions;
  StagedTopK::Results longTop;
};

// Gives how many ranks of the top it wrote. The whole block calls it.
HIPSORT_DEVICE size_t writeLogprobs(const CheckedSample& op, size_t row, const RowJob& job,
                                    int32_t token, const LogprobSources& sources) {
  __shared__ BestTokens::Shared bestShared;
  __shared__ SharedProcessor processorShared;
  const LogprobRequest& wanted = job.request.logprobs;
  const uint32_t width = op.logits.width();
  Summary summary = sources.summaries.raw;
  if (wanted.processed) summary.groupKeys = sources.summaries.processed.groupKeys;
  const LogitsProcessor& processor = processorShared.store(processorOfLogprobs(job));
  const RowReader reader(op.logits, row);
  const float raw = reader.rawAt(reader.positionOf(greater(token, 0)));
  const PartialMass ownPart = wanted.processed ? PartialMass{} : summary.partOf(row, threadIdx.x);
  const TokenKey firstKept = isOfChain(job) ? sources.distributions[row].first : 0;
  if (firstKept != 0) dropFromSummary(summary, row, reader, processor, firstKept);
  BestTokens best(bestShared, summary, row);
  Filters filters = Filters::of(job.request, best.peak(), width);
  if (!wanted.processed) filters.drawing.scale = Softmax::kUnitScale;
  Distribution from;
  if (wanted.processed) {
    from = sources.distributions[row];
  } else {
    from.mass = summary.massOf(row, ownPart, filters.drawing, best.blockScan());
  }

  const auto write = [&](size_t rank, TokenKey key) {
    const bool listed = !wanted.processed ||
                        (isOfChain(job) ? key <= from.last : filters.keeps(key, rank, from.last));
    op.logprobs.setTop(row, rank, listed ? static_cast<int32_t>(tokenOf(key)) : -1,
                       listed ? filters.drawing.logprob(logitOf(key), from.mass) : kNoLogprob);
  };
  uint32_t count = wanted.top;
  if (sources.longTop.values != nullptr) {
    const size_t start = row * op.logprobs.topCount;
#pragma unroll 1
    for (size_t rank = threadIdx.x; rank < count; rank += blockDim.x) {
      write(rank, tokenKeyOf(static_cast<const float*>(sources.longTop.values)[start + rank],
                             sources.longTop.indices[start + rank]));
    }
  } else if (count > 0) {
    const uint32_t ceiling = keyOf(kNeverDrawn) - (wanted.processed ? 1 : 0);
    const BestTokens::List list =
        best.find(reader, processor, width, {firstKept, lastKeyWith(ceiling)}, count);
    count = list.count;
    if (threadIdx.x < count) write(threadIdx.x, list.own);
  }
  if (threadIdx.x == blockDim.x - 1 && wanted.drawn && token >= 0) {
    op.logprobs.ofDrawn[row] = filters.drawing.logprob(processor.process(raw, token), from.mass);
  }
  return count;
}

__global__ void __launch_bounds__(BestTokens::kMostThreads, 2)
    logprobsKernel(Launch launch, CheckedSample op, LogprobSources sources) {
  const size_t row = launch.block();
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  const RowJob job(op, row);
  const int32_t token = op.scoredToken(row, op.error);
  const bool last = threadIdx.x == blockDim.x - 1;
  if (last && op.logprobs.ofDrawn != nullptr) op.logprobs.ofDrawn[row] = kNoLogprob;
  const size_t written =
      hasLogprobs(op, row, job, token) ? writeLogprobs(op, row, job, token, sources) : 0;
#pragma unroll 1
  for (size_t rank = written + threadIdx.x; rank < op.logprobs.topCount; rank += blockDim.x) {
    op.logprobs.setTop(row, rank, -1, kNoLogprob);
  }
  __syncthreads();
  if (last) op.requests.noteDraw(row, token);
}

PartialSort longTopOf(const CheckedSample& op) {
  const Rows& rows = op.logits.rows;
  const size_t k = op.logprobs.topCount > kLongestShortlist ? op.logprobs.topCount : 0;
  const Rows copy{nullptr, DType::Float32, rows.count, rows.width, rows.width};
  return PartialSort::of(TopK{copy, k, {.descending = true}, true, nullptr, nullptr});
}

}  // namespace

LogprobsStage::LogprobsStage(const CheckedSample& op, const Target& target)
    : longTop_(longTopOf(op), target),
      copy_(layout_.add<float>(longTopOf(op).k > 0 ? op.logits.rows.count * op.logits.rows.width
                                                   : 0)),
      topK_(layout_.add<std::byte>(longTop_.scratchBytes())) {}

void LogprobsStage::enqueue(Queue& queue, const CheckedSample& op, const Summaries& summaries,
                            const Distribution* distributions, std::byte* scratch) const {
  const size_t rows = op.logits.rows.count;
  LogprobSources sources{summaries, distributions, {}};
  if (longTopOf(op).k > 0) {
    const uint32_t blocksPerRow = ceilDiv(tilesOf(op.logits.width()), kCopyThreads);
    queue.launchDependent(copyLogitsKernel, {rows * blocksPerRow, kCopyThreads}, op, distributions,
                          copy_.in(scratch), blocksPerRow);
    sources.longTop = longTop_.enqueue(queue, copy_.in(scratch), topK_.in(scratch));
  }
  const Grid grid{rows, BestTokens::threadsFor(op.logprobs.topCount, op.logits.width())};
  queue.launchDependent(logprobsKernel, grid, op, sources);
}

}  // namespace hipsort::gpu
