// `tokenLogprobs` of narrow rows. From 1 to 256 lanes of one block take each row, so it needs one
// launch and no scratch.
#include <bit>

#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kScoreThreads = 256;
constexpr unsigned kScoreSubgroups = kScoreThreads / kSubgroupLanes;

// An online softmax: the greatest logit so far, and the sum of the weights relative to it.
struct RunningMass {
  Softmax softmax{kNeverDrawn, Softmax::kUnitScale, 0};
  float sum = 0;

  HIPSORT_DEVICE float weightOf(float logit) const {
    return vendor::approximateExp2(softmax.exponent(logit));
  }

  HIPSORT_DEVICE void raisePeak(float peak) {
    const float before = softmax.peak;
    softmax.peak = greater(before, peak);
    sum *= weightOf(before);
  }
};

// One lane's share of a row.
template <DType kDType, unsigned kInFlight>
HIPSORT_DEVICE RunningMass weigh(const Logits& logits, size_t row, uint32_t lane, uint32_t lanes) {
  using Bits = std::conditional_t<kDType == DType::Float32, uint32_t, uint16_t>;
  const Bits* const data = static_cast<const Bits*>(logits.rows.data) + row * logits.rows.stride;
  const uint32_t width = logits.width();
  constexpr uint32_t kNan = ~0U;  // In each dtype.
  RunningMass mass;
#pragma unroll 1
  for (uint32_t first = lane; first < width; first += kInFlight * lanes) {
    float own[kInFlight];
    float peak = kNeverDrawn;
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      const uint32_t token = first + i * lanes;
      const uint32_t bits = token < width ? data[token] : kNan;
      own[i] = withoutNan(logitIn<kDType>(&bits, 0));
      peak = __builtin_fmaxf(peak, own[i]);
    }
    mass.raisePeak(peak);
#pragma unroll
    for (const float logit : own) mass.sum += mass.weightOf(logit);
  }
  return mass;
}

template <unsigned kInFlight>
HIPSORT_DEVICE RunningMass weighAny(const Logits& logits, size_t row, uint32_t lane,
                                    uint32_t lanes) {
  const DType dtype = logits.rows.dtype;
  return dtype == DType::Float32   ? weigh<DType::Float32, kInFlight>(logits, row, lane, lanes)
         : dtype == DType::Float16 ? weigh<DType::Float16, kInFlight>(logits, row, lane, lanes)
                                   : weigh<DType::BFloat16, kInFlight>(logits, row, lane, lanes);
}

// Gives the first of a row's lanes the mass of them all. The whole block calls it.
HIPSORT_DEVICE void joinLanes(RunningMass& mass, uint32_t lanes) {
  __shared__ PartialMass parts[kScoreSubgroups];
#pragma unroll 1
  for (unsigned mask = 1; mask < lanes && mask < kSubgroupLanes; mask *= 2) {
    mass.raisePeak(shuffleXorFloat(mass.softmax.peak, mask));
    mass.sum += shuffleXorFloat(mass.sum, mask);
  }
  if (lanes <= kSubgroupLanes) return;
  const unsigned subgroup = threadIdx.x / kSubgroupLanes;
  if (threadIdx.x % kSubgroupLanes == 0) parts[subgroup] = {mass.softmax.peak, mass.sum};
  __syncthreads();
  if ((threadIdx.x & (lanes - 1)) != 0) return;
#pragma unroll 1
  for (unsigned i = 1; i < lanes / kSubgroupLanes; ++i) {
    const PartialMass part = parts[subgroup + i];
    mass.raisePeak(part.peak);
    mass.sum += part.sum * mass.weightOf(part.peak);
  }
}

__global__ void __launch_bounds__(kScoreThreads)
    scoreRowsKernel(Launch launch, CheckedSample op, unsigned lanesLog2) {
  const uint32_t lanes = 1U << lanesLog2;
  const uint32_t lane = threadIdx.x & (lanes - 1);
  const size_t number = (launch.block() * kScoreThreads + threadIdx.x) >> lanesLog2;
  const size_t row = lesser(number, op.logits.rows.count - 1);
  vendor::awaitPreviousKernel();
  const int32_t token = op.scoredToken(row, op.error);
  RunningMass mass = lanes < 8 ? weighAny<4>(op.logits, row, lane, lanes)
                               : weighAny<8>(op.logits, row, lane, lanes);
  joinLanes(mass, lanes);
  if (lane != 0 || row != number) return;

  float logprob = kNoLogprob;
  if (token >= 0) {
    const float logit = op.logits.at(row, token);
    const float below = logit >= mass.softmax.peak ? 0 : logit - mass.softmax.peak;
    logprob = logit > kNeverDrawn ? below - __builtin_logf(mass.sum) : kNeverDrawn;
  }
  op.logprobs.ofDrawn[row] = logprob;
}

}  // namespace

void scoreNarrowRows(Queue& queue, const CheckedSample& op) {
  // Only the width decides, so that a row's logprob is the same in any batch.
  const uint32_t width = op.logits.width();
  const uint32_t lanes = std::bit_ceil(ceilDiv(width, width <= 512 ? 16U : 32U));
  static_assert(kWidestScoredRow <= 32 * kScoreThreads);
  const Grid grid{ceilDiv<size_t>(op.logits.rows.count * lanes, kScoreThreads), kScoreThreads};
  queue.launchDependent(scoreRowsKernel, grid, op, std::countr_zero(lanes));
}

}  // namespace hipsort::gpu
