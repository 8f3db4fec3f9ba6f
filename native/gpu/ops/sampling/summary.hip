// The one read of the logits. A lane takes 64 bytes as they are, and then the few tokens that a
// bias or a penalty changes, one by one.
#include "gpu/ops/sampling/summary.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kSummaryThreads = 256;
constexpr unsigned kSummaryBlocksPerUnit = 4;
constexpr unsigned kLaneWords = 16;

HIPSORT_PORTABLE constexpr unsigned laneLogitsOf(DType dtype) {
  return dtype == DType::Float32 ? kLaneWords : 2 * kLaneWords;
}

template <DType kDType>
struct LaneLogits {
  static constexpr unsigned kCount = laneLogitsOf(kDType);

  uint32_t words[kLaneWords];

  // Turns those whose bit is clear into -Infinity.
  HIPSORT_DEVICE void keep(uint32_t bits) {
    if (bits == ~0U >> (32 - kCount)) return;
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i) {
      if ((bits >> i & 1) != 0) continue;
      if constexpr (kDType == DType::Float32) {
        words[i] = 0xFF800000U;
      } else {
        constexpr uint32_t kNever = kDType == DType::Float16 ? 0xFC00FC00U : 0xFF80FF80U;
        const uint32_t half = 0xFFFFU << i % 2 * 16;
        words[i / 2] = (words[i / 2] & ~half) | (kNever & half);
      }
    }
  }

  // Either it ignores NaN, or it is NaN.
  HIPSORT_DEVICE float peak() const {
    if constexpr (kDType == DType::Float32) {
      float best = kNeverDrawn;
#pragma unroll
      for (unsigned i = 0; i < kCount; ++i) best = greater(best, logitIn<kDType>(words, i));
      return best;
    } else {
      // As integers, two at a time: the greatest if that is positive, or else the least magnitude.
      uint32_t most = words[0];
      uint32_t least = words[0];
#pragma unroll
      for (unsigned i = 1; i < kLaneWords; ++i) {
        most = vendor::halvesMax<int16_t>(most, words[i]);
        least = vendor::halvesMin<uint16_t>(least, words[i]);
      }
      most = vendor::halvesMax<int16_t>(most, most >> 16);
      least = vendor::halvesMin<uint16_t>(least, least >> 16);
      const uint32_t best = (most & 0x8000U) == 0 ? most : least;
      return logitIn<kDType>(&best, 0);
    }
  }

  // NaN if any logit is NaN or +Infinity.
  HIPSORT_DEVICE float mass(const Softmax& softmax) const {
    float sum = 0;
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i) {
      sum += vendor::approximateExp2((logitIn<kDType>(words, i) - softmax.peak) * softmax.scale);
    }
    return sum;
  }
};

// One lane's part of a row. A whole subgroup calls `summarise`.
template <DType kDType>
struct LaneSummariser {
  static constexpr unsigned kCount = laneLogitsOf(kDType);
  static constexpr unsigned kGroupLanes = kGroupTiles * kTileLogits / kCount;

  const RowReader& reader;
  size_t row;
  uint32_t lane;

  // A `scale` of zero asks for no mass.
  HIPSORT_DEVICE void summarise(LaneLogits<kDType>& logits, const LogitsProcessor& processor,
                                bool processes, float scale, const Summary& summary) const {
    const uint32_t first = lane * kCount;
    const uint32_t token = reader.tokenAt(first);
    uint32_t allowed = reader.inside<kCount>(first);
    uint32_t changed = 0;
    uint32_t mayRise = 0;
    if (processes) {
      allowed &= processor.allowedFrom(token);
      const uint32_t penalised = processor.penalisedFrom(token);
      const uint32_t biased = processor.biasedFrom(token);
      changed = allowed & (penalised | biased);
      mayRise = processor.penalties.onlyLower() ? biased : ~0U;
    }
    logits.keep(allowed & ~changed);

    float best = logits.peak();
    const uint32_t singly = best == best ? changed : allowed;
    best = withoutNan(best);
#pragma unroll 1
    for (uint32_t bits = singly; bits != 0; bits &= bits - 1) {
      const unsigned bit = lowestBit(bits);
      const float raw = reader.rawAt(first + bit);
      // A penalty that can only lower a logit needn't be looked up where that loses anyway.
      if (raw > best || (mayRise >> bit & 1) != 0) {
        best = greater(best, processor.process(raw, token + bit));
      }
    }
    uint32_t key = keyOf(best);
#pragma unroll
    for (unsigned mask = 1; mask < kGroupLanes; mask *= 2) key = lesser(key, shuffleXor(key, mask));
    if (lane % kGroupLanes == 0 && lane / kGroupLanes < summary.groups) {
      summary.groupKeys[row * summary.groups + lane / kGroupLanes] = key;
    }
    if (scale == 0) return;

    const Softmax softmax{logitOfKey(subgroupMin(key)), scale, 0};
    float sum = 0;
    if (softmax.peak > kNeverDrawn) {
      sum = logits.mass(softmax);
      uint32_t bits = sum == sum ? changed : allowed;
      if (sum != sum) sum = 0;
#pragma unroll 1
      for (; bits != 0; bits &= bits - 1) {
        const unsigned bit = lowestBit(bits);
        sum += vendor::approximateExp2(
            softmax.exponent(processor.process(reader.rawAt(first + bit), token + bit)));
      }
    }
#pragma unroll
    for (unsigned mask = 1; mask < kSubgroupLanes; mask *= 2) sum += shuffleXorFloat(sum, mask);
    if (lane % kSubgroupLanes == 0 && lane / kSubgroupLanes < summary.parts) {
      summary.masses[row * summary.parts + lane / kSubgroupLanes] = {softmax.peak, sum};
    }
  }
};

struct Counters {
  uint32_t* words;
  size_t count;
};

// A block takes several rounds where there are many, so that it fetches the request less often.
template <DType kDType>
__global__ void __launch_bounds__(kSummaryThreads, kSummaryBlocksPerUnit)
    summariseKernel(Launch launch, CheckedSample op, Summaries summaries, Counters counters,
                    uint32_t blocksPerRow, bool letsNextStart) {
  __shared__ SharedProcessor shared;
  const size_t row = launch.block() / blocksPerRow;
  uint32_t first = static_cast<uint32_t>(launch.block() - row * blocksPerRow) * blockDim.x;
  const uint32_t width = op.logits.width();
  const RowReader reader(op.logits, row);
  // DRY's kernel lets this one start only once all before it have ended.
  if (!op.plan.dry) vendor::awaitPreviousKernel();
  // Not before: the next kernel reads the requests as soon as it starts.
  if (letsNextStart) vendor::letNextKernelStart();
  if (threadIdx.x == 0 && launch.block() < counters.count) counters.words[launch.block()] = 0;
  const bool hasSlot = op.requests.slots == nullptr || op.requests.slots[row / op.positions] >= 0;
  LaneLogits<kDType> logits{};
  const auto load = [&] {
    reader.load<kDType>((first + threadIdx.x) * laneLogitsOf(kDType), logits.words);
  };
  // The first logits are on their way while the request is fetched.
  if (width > 0 && hasSlot) load();
  const RowJob job(op, row);
  const Request& request = job.request;
  const bool processes = job.processor.changesAny();
  const LogitsProcessor& processor = shared.store(job.processor);
  __syncthreads();
  const bool wantsRaw = request.logprobs.any() && !request.logprobs.processed;
  const float scale = request.chained()             ? 0
                      : request.weighsRow(width)    ? request.filteringScale()
                      : request.drawsFromAll(width) ? request.scale
                                                    : 0;
  if (op.plan.dry) vendor::awaitPreviousKernel();
  if (!request.active) return;
#pragma unroll 1
  for (;; load()) {
    const LaneSummariser<kDType> own{reader, row, first + threadIdx.x};
    if (wantsRaw) own.summarise(logits, {}, false, Softmax::kUnitScale, summaries.raw);
    if (op.tokens != nullptr)
      own.summarise(logits, processor, processes, scale, summaries.processed);
    first += blocksPerRow * blockDim.x;
    if (first >= summaries.raw.parts * kSubgroupLanes) return;
  }
}

}  // namespace

Summary Summaries::shapeOf(const Rows& rows) {
  const uint32_t tiles = tilesOf(static_cast<uint32_t>(rows.width));
  const uint32_t partTiles = kSubgroupLanes * laneLogitsOf(rows.dtype) / kTileLogits;
  return {nullptr, nullptr, ceilDiv(tiles, kGroupTiles), ceilDiv(tiles, partTiles), partTiles};
}

void Summaries::enqueue(Queue& queue, const CheckedSample& op, const Hardware& hardware,
                        uint32_t* counters, size_t count) const {
  // More would leave most of the device idle behind its last blocks.
  constexpr size_t kMostRounds = 5;
  const Rows& rows = op.logits.rows;
  const uint32_t lanes = raw.parts * kSubgroupLanes;
  const unsigned threads = std::min(roundUp(lanes, 64U), kSummaryThreads);
  const uint32_t chunks = ceilDiv(lanes, threads);
  const size_t rounds =
      std::min(ceilDiv<size_t>(rows.count * chunks, kSummaryBlocksPerUnit * hardware.computeUnits),
               kMostRounds);
  const auto blocksPerRow = static_cast<uint32_t>(ceilDiv<size_t>(chunks, rounds));
  const auto kernel = rows.dtype == DType::Float32   ? summariseKernel<DType::Float32>
                      : rows.dtype == DType::Float16 ? summariseKernel<DType::Float16>
                                                     : summariseKernel<DType::BFloat16>;
  const Grid grid{rows.count * blocksPerRow, threads};
  // The next kernel has a block for each row. If those wait for room, they crowd onto the first
  // units to finish, though each could have had its own.
  const bool crowds =
      grid.blocks > 2 * hardware.computeUnits && rows.count <= hardware.computeUnits;
  queue.launchDependent(kernel, grid, op, *this, {counters, count}, blocksPerRow, !crowds);
}

}  // namespace hipsort::gpu
