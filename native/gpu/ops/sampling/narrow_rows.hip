// Draws from many narrow rows. A subgroup holds a whole row, so there is no Summary and no barrier.
#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kNarrowThreads = 128;
constexpr unsigned kRowsPerBlock = kNarrowThreads / kSubgroupLanes;
constexpr uint32_t kWidestNarrowRow = 1024;  // Wider ones would leave RDNA too few waves.

// A row's processed logits in shared memory, encoded by keyOf(). Each lane reads only the keys that
// it wrote, so no barrier is needed. The whole subgroup calls each member.
struct HeldRow {
  uint32_t* keys;
  uint32_t width;

  static HIPSORT_DEVICE uint32_t lane() { return threadIdx.x % kSubgroupLanes; }

  // Gives the best logit.
  HIPSORT_DEVICE float load(const Logits& logits, size_t row,
                            const LogitsProcessor& processor) const {
    const bool processes = processor.changesAny();
    uint32_t best = ~0U;
#pragma unroll 1
    for (uint32_t token = lane(); token < width; token += kSubgroupLanes) {
      float logit = logits.at(row, token);
      if (processes) logit = processor.processIfAllowed(logit, token);
      best = lesser(best, keys[token] = keyOf(logit));
    }
    return logitOfKey(subgroupMin(best));
  }

  template <class Visit>
  HIPSORT_DEVICE void forEachKey(const Visit& visit) const {
#pragma unroll 2
    for (uint32_t token = lane(); token < width; token += kSubgroupLanes) {
      visit(TokenKey{keys[token]} << 32 | token);
    }
  }

  template <class WeightOf>
  HIPSORT_DEVICE uint64_t sum(const WeightOf& weightOf) const {
    uint64_t sum = 0;
    forEachKey([&](TokenKey key) { sum += weightOf(key); });
    return subgroupSum(sum);
  }

  // The key at which the weights, best token first, add up to `left`, or the last key if they never
  // do. It bisects the range of the keys, and shrinks each half to the keys that lie in it.
  template <class WeightOf>
  HIPSORT_DEVICE TokenKey cut(const WeightOf& weightOf, uint64_t left) const {
    Range<TokenKey> range{kLastTokenKey, 0};
    forEachKey([&](TokenKey key) { range = {lesser(range.least, key), greater(range.most, key)}; });
    range = {subgroupMin(range.least), ~subgroupMin(~range.most)};
#pragma unroll 1
    while (range.least < range.most) {
      const TokenKey middle = range.least + (range.most - range.least) / 2;
      uint64_t lower = 0;
      TokenKey lastLower = range.least;
      TokenKey firstUpper = range.most;
      forEachKey([&](TokenKey key) {
        if (key > middle) {
          firstUpper = lesser(firstUpper, key);
        } else if (key >= range.least) {
          lower += weightOf(key);
          lastLower = greater(lastLower, key);
        }
      });
      lower = subgroupSum(lower);
      if (lower >= left) {
        range.most = ~subgroupMin(~lastLower);
      } else {
        left -= lower;
        range.least = subgroupMin(firstUpper);
      }
    }
    return range.least;
  }

  // The first token, in the row's order, at which the weights add up to `left`. Their total must be
  // at least that, or the loop never ends.
  template <class WeightOf>
  HIPSORT_DEVICE uint32_t draw(const WeightOf& weightOf, uint64_t left) const {
#pragma unroll 1
    for (uint32_t token = lane();; token += kSubgroupLanes) {
      const uint64_t own = token < width ? weightOf(TokenKey{keys[token]} << 32 | token) : 0;
      const uint64_t all = subgroupSum(own);
      if (all >= left) {
        const uint64_t through = subgroupScan(own, [](uint64_t a, uint64_t b) { return a + b; });
        return subgroupMin(through >= left ? token : ~0U);
      }
      left -= all;
    }
  }
};

// The row has a logit above -Infinity.
HIPSORT_DEVICE uint32_t drawFrom(const HeldRow& row, const Filters& filters, uint64_t random) {
  TokenKey last = kLastTokenKey;
  if (filters.cuts(Measure::Count)) {
    last = row.cut([](TokenKey /*key*/) { return 1U; }, filters.topK);
  }
  if (filters.cuts(Measure::Mass)) {
    const TokenKey measured = filters.fullMass ? kLastTokenKey : last;
    const auto massOf = [&](TokenKey key) {
      return key <= measured ? filters.massOf(logitOf(key)) : 0;
    };
    last = lesser(last, row.cut(massOf, filters.massToKeep(row.sum(massOf))));
  }
  const auto weightOf = [&](TokenKey key) {
    return filters.drawWeightOf(logitOf(key), key <= last);
  };
  return row.draw(weightOf, massToDraw(random, row.sum(weightOf)));
}

__global__ void __launch_bounds__(kNarrowThreads)
    drawNarrowRowsKernel(Launch launch, CheckedSample op) {
  const unsigned subgroup = threadIdx.x / kSubgroupLanes;
  const size_t row = launch.block() * kRowsPerBlock + subgroup;
  const uint32_t width = op.logits.width();
  vendor::awaitPreviousKernel();
  if (row >= op.logits.rows.count) return;
  const RowJob job(op, row);
  const HeldRow held{reinterpret_cast<uint32_t*>(vendor::launchShared()) + subgroup * width, width};
  const float peak = job.request.active ? held.load(op.logits, row, job.processor) : kNeverDrawn;
  int32_t token = -1;
  if (peak > kNeverDrawn) {
    const Filters filters = Filters::of(job.request, peak, width);
    token = static_cast<int32_t>(
        drawFrom(held, filters, randomBits(job.request.seed, job.request.step)));
  }
  if (HeldRow::lane() == 0) op.requests.noteDraw(row, op.tokens[row] = token);
}

}  // namespace

bool suitsNarrowRows(const CheckedSample& op, const Hardware& hardware) {
  const SamplingPlan& plan = op.plan;
  const size_t width = op.logits.width();
  if (plan.listChains || plan.rowChains || op.logprobs.wanted()) return false;
  if (width == 0 || width > kWidestNarrowRow) return false;
  // Estimated times of this kernel and of the usual ones, in nanoseconds on an H200. With few rows,
  // this kernel takes as long as one subgroup does.
  const size_t rows = op.logits.rows.count;
  const size_t here = std::max(130 * width, rows * width / 16);
  const size_t otherwise =
      4000 + rows * (5 + (plan.fullRow ? kLongestShortlist : plan.shortlist) / 4);
  return hardware.reaches("narrowDraws", otherwise, here);
}

void drawNarrowRows(Queue& queue, const CheckedSample& op) {
  const Grid grid{ceilDiv<size_t>(op.logits.rows.count, kRowsPerBlock), kNarrowThreads,
                  kRowsPerBlock * op.logits.width() * sizeof(uint32_t)};
  queue.launchDependent(drawNarrowRowsKernel, grid, op);
}

}  // namespace hipsort::gpu
