// `tokenLogprobs` of narrow rows. A few lanes take each row, so nothing goes through scratch.
#include <bit>

#include "gpu/ops/sampling/stages.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kScoreThreads = 256;
constexpr unsigned kInFlight = 4;

// Logits that were added up, as their best one and their weights against that.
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
template <DType kDType>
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

__global__ void __launch_bounds__(kScoreThreads)
    scoreRowsKernel(Launch launch, CheckedSample op, unsigned lanesLog2) {
  const uint32_t lanes = 1U << lanesLog2;
  const uint32_t lane = threadIdx.x & (lanes - 1);
  const size_t number = (launch.block() * kScoreThreads + threadIdx.x) >> lanesLog2;
  const size_t row = lesser(number, op.logits.rows.count - 1);
  const DType dtype = op.logits.rows.dtype;
  vendor::awaitPreviousKernel();
  const int32_t token = op.scoredToken(row, op.error);
  RunningMass mass = dtype == DType::Float32 ? weigh<DType::Float32>(op.logits, row, lane, lanes)
                     : dtype == DType::Float16
                         ? weigh<DType::Float16>(op.logits, row, lane, lanes)
                         : weigh<DType::BFloat16>(op.logits, row, lane, lanes);
#pragma unroll 1
  for (unsigned mask = 1; mask < lanes; mask *= 2) {
    mass.raisePeak(shuffleXorFloat(mass.softmax.peak, mask));
    mass.sum += shuffleXorFloat(mass.sum, mask);
  }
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
  const uint32_t lanes =
      std::min(std::bit_ceil(ceilDiv(op.logits.width(), 4 * kInFlight)), kSubgroupLanes);
  const Grid grid{ceilDiv<size_t>(op.logits.rows.count * lanes, kScoreThreads), kScoreThreads};
  queue.launchDependent(scoreRowsKernel, grid, op, std::countr_zero(lanes));
}

}  // namespace hipsort::gpu
