// Draws from rows that fit shared memory. One block holds a whole row, so one launch does it all.
#include <bit>

#include "gpu/ops/sampling/stages.h"
#include "gpu/ops/sampling/weighted_select.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kMostRowThreads = 512;
// With more keys than this a thread, RDNA would have too few waves. The number must be odd.
constexpr uint32_t kMostPerThread = 27;
constexpr uint32_t kWidestNarrowRow = kMostRowThreads * kMostPerThread;

// A row's processed logits in shared memory, encoded by keyOf(). Each thread has some consecutive
// tokens, and a bit for each that the filters have left. The whole block calls each member.
class HeldRow {
 public:
  struct Shared {
    BlockScan::Shared scan;
    WeightedSelect<uint64_t, kMostRowThreads> select;
  };

  HIPSORT_DEVICE HeldRow(Shared& shared, uint32_t width)
      : shared_(shared), blockScan_(shared.scan) {
    // An odd number keeps the threads in different banks.
    const uint32_t perThread = ceilDiv<uint32_t>(width, blockDim.x) | 1;
    first_ = lesser(threadIdx.x * perThread, width);
    left_ = (1U << lesser(perThread, width - first_)) - 1;
  }

  // Gives the best logit.
  HIPSORT_DEVICE float load(const Logits& logits, size_t row, const LogitsProcessor& processor) {
    constexpr unsigned kInFlight = 4;
    const uint32_t width = logits.width();
    uint32_t best = ~0U;
    const auto store = [&](uint32_t token, float logit) {
      best = lesser(best, keys()[token] = keyOf(logit));
    };
    if (processor.changesAny()) {
#pragma unroll 1
      for (uint32_t token = threadIdx.x; token < width; token += blockDim.x) {
        store(token, processor.processIfAllowed(logits.at(row, token), token));
      }
    } else {
#pragma unroll 1
      for (uint32_t first = threadIdx.x; first < width; first += kInFlight * blockDim.x) {
        float own[kInFlight];
#pragma unroll
        for (unsigned i = 0; i < kInFlight; ++i) {
          own[i] = logits.at(row, lesser(first + i * blockDim.x, width - 1));
        }
#pragma unroll
        for (unsigned i = 0; i < kInFlight; ++i) {
          if (first + i * blockDim.x < width) store(first + i * blockDim.x, own[i]);
        }
      }
    }
    return logitOfKey(blockScan_.unite<uint32_t>({best, 0}).least);
  }

  template <class WeightOf>
  HIPSORT_DEVICE uint64_t sum(const WeightOf& weightOf) {
    return blockScan_.sum(ownSum(weightOf));
  }

  // Keeps the best tokens, until their weights add up to `total`. `slack` is WeightedSelect's.
  template <class WeightOf>
  HIPSORT_DEVICE void keepUpTo(uint64_t total, const WeightOf& weightOf, uint64_t slack) {
    const TokenKey last =
        shared_.select.find([&](const auto& visit) { forEachKey(visit); },
                            [](TokenKey key) { return key; }, weightOf, total, blockScan_, slack);
    forEachKey([&](TokenKey key) { left_ ^= key > last ? 1U << (tokenOf(key) - first_) : 0; });
  }

  // One thread gets the drawn token, and the others -1. Some token must have a weight.
  template <class WeightOf>
  HIPSORT_DEVICE int32_t draw(const WeightOf& weightOf, uint64_t random) {
    const uint64_t own = ownSum(weightOf);
    const Prefix<uint64_t> prefix = blockScan_.scan(own);
    const uint64_t target = massToDraw(random, prefix.total);
    uint64_t before = prefix.before;
    int32_t drawn = -1;
    if (target <= before || target > before + own) return drawn;
    forEachKey([&](TokenKey key) {
      if (before < target) drawn = static_cast<int32_t>(tokenOf(key));
      before += weightOf(key);
    });
    return drawn;
  }

 private:
  static HIPSORT_DEVICE uint32_t* keys() {
    return reinterpret_cast<uint32_t*>(vendor::launchShared());
  }

  template <class Visit>
  HIPSORT_DEVICE void forEachKey(const Visit& visit) const {
#pragma unroll 1
    for (uint32_t bits = left_; bits != 0; bits &= bits - 1) {
      const uint32_t token = first_ + lowestBit(bits);
      visit(TokenKey{keys()[token]} << 32 | token);
    }
  }

  template <class WeightOf>
  HIPSORT_DEVICE uint64_t ownSum(const WeightOf& weightOf) const {
    uint64_t sum = 0;
    forEachKey([&](TokenKey key) { sum += weightOf(key); });
    return sum;
  }

  Shared& shared_;
  BlockScan blockScan_;
  uint32_t first_;
  uint32_t left_;
};

__global__ void __launch_bounds__(kMostRowThreads, 2)
    drawNarrowRowsKernel(Launch launch, CheckedSample op) {
  __shared__ HeldRow::Shared shared;
  const size_t row = launch.block();
  HeldRow held(shared, op.logits.width());
  vendor::awaitPreviousKernel();
  const RowJob job(op, row);
  const float peak = job.request.active ? held.load(op.logits, row, job.processor) : kNeverDrawn;
  if (peak == kNeverDrawn) {
    if (threadIdx.x == 0) op.tokens[row] = -1;
    return;
  }
  const Filters filters = Filters::of(job.request, peak, op.logits.width());
  const uint64_t random = randomBits(job.request.seed, job.request.step);

  // Top-p measures the whole row, or what top-k leaves of it.
  const auto massOf = [&](TokenKey key) { return filters.massOf(logitOf(key)); };
  const bool cutsMass = filters.cuts(Measure::Mass);
  uint64_t mass = cutsMass && filters.fullMass ? held.sum(massOf) : 0;
  if (filters.cuts(Measure::Count)) {
    held.keepUpTo(filters.topK, [](TokenKey /*key*/) { return 1U; }, 1);
  }
  if (cutsMass) {
    if (!filters.fullMass) mass = held.sum(massOf);
    held.keepUpTo(filters.massToKeep(mass), massOf, 0);
  }

  const int32_t token =
      held.draw([&](TokenKey key) { return filters.drawWeightOf(logitOf(key), true); }, random);
  if (token >= 0) op.requests.noteDraw(row, op.tokens[row] = token);
}

// In nanoseconds, fitted to an H100.
struct DrawTime {
  size_t fixed;
  size_t perRow;  // Of a compute unit's rows.

  size_t of(size_t rows, const Hardware& hardware) const {
    return fixed + rows * perRow / hardware.computeUnits;
  }
};

bool drawsFromAll(const SamplingPlan& plan) {
  return plan.fullRow && !plan.cutsCount && !plan.cutsMass;
}

DrawTime timeFromSummaries(const SamplingPlan& plan, size_t width) {
  if (drawsFromAll(plan)) return {12000, 3300};
  if (plan.cutsCount) return {31000, 10500 + width};
  // A shortlist settles top-p on a peaked row, and a flat one takes three times as long as this.
  if (plan.cutsMass) return {15000, 6000 + width};
  // With fewer groups than the list's length, a Summary rules out no token.
  const size_t k = plan.shortlist;
  if (k * kGroupTiles * kTileLogits > width) return {12000 + 40 * k, 660 + 33 * k + width * 4 / 3};
  return {9000 + 50 * k, 530 + 26 * k + width / 8};
}

}  // namespace

bool suitsNarrowRows(const Sample& op, const Hardware& hardware) {
  const SamplingPlan& plan = op.neededSoFar != nullptr ? *op.neededSoFar : op.plan;
  const size_t width = op.logits.width();
  if (plan.listChains || plan.rowChains || op.logprobs.wanted()) return false;
  if (width == 0 || width > kWidestNarrowRow) return false;
  const size_t rows = op.logits.rows.count;
  const size_t here = DrawTime{10000 + width * 3 / 2, 300 + width * 5 / 3}.of(rows, hardware);
  return hardware.reaches("narrowDraws", timeFromSummaries(plan, width).of(rows, hardware),
                          drawsFromAll(plan) ? here / 2 : here);
}

void drawNarrowRows(Queue& queue, const CheckedSample& op, const Hardware& hardware) {
  const size_t rows = op.logits.rows.count;
  const size_t width = op.logits.width();
  // More threads finish a row sooner, and fewer do less work in all.
  const size_t spare = std::bit_floor(size_t{1024} * hardware.computeUnits / rows);
  const size_t wanted =
      std::max(std::min(spare, width * 2 / 3), ceilDiv<size_t>(width, kMostPerThread));
  const auto threads = static_cast<unsigned>(
      std::clamp<size_t>(std::bit_ceil(wanted), hardware.waveLanes, kMostRowThreads));
  queue.launchDependent(drawNarrowRowsKernel, {rows, threads, width * sizeof(uint32_t)}, op);
}

}  // namespace hipsort::gpu
