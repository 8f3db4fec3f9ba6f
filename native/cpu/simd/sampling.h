// The loops of sampling. They are plain, for the compiler to vectorise: the arithmetic is shared
// with the GPUs.
#pragma once

#include "common/half.h"
#include "cpu/simd/dispatch.h"
#include "cpu/simd/vector.h"
#include "ops/sampling/filters.h"

namespace hipsort::cpu::HIPSORT_ISA {

inline void widen(const uint16_t* halves, size_t count, HalfFormat format, float* logits) {
  for (size_t i = 0; i < count; ++i) logits[i] = format(halves[i]);
}

inline void applyMask(const uint32_t* words, size_t count, float* logits) {
  forEachVector<kLanes<float>>(count, [&]<size_t N>(size_t i, Constant<N>) {
    using Words = Vec<uint32_t, N>;
    const Words bits = splat<Words>(words[i / 32] >> i % 32) & splat<Words>(1)
                                                                   << laneNumbers<Words>();
    store(logits + i,
          bits != 0 ? load<Vec<float, N>>(logits + i) : splat<Vec<float, N>>(kNeverDrawn));
  });
}

// Few tokens have been seen, so most runs are skipped.
inline void penalise(const Request& request, size_t count, float* logits) {
  constexpr size_t kRun = 64;
  const Request own = request;
  for (size_t first = 0; first < count; first += kRun) {
    const size_t end = first + kRun < count ? first + kRun : count;
    uint32_t seen = 0;
    for (size_t i = first; i < end; ++i) seen |= own.history[i];
    if (seen == 0) continue;
    for (size_t i = first; i < end; ++i) logits[i] = own.penalised(logits[i], own.history[i]);
  }
}

inline float peak(const float* logits, size_t count) {
  uint32_t best = keyOf(kNeverDrawn);
  for (size_t i = 0; i < count; ++i) {
    const uint32_t key = keyOf(withoutNan(logits[i]));
    best = key < best ? key : best;
  }
  return logitOfKey(best);
}

inline void weigh(const float* logits, size_t count, const Filters& filters, uint16_t* bins,
                  uint64_t* masses) {
  const Filters own = filters;
  // g++ vectorises these steps only when each has a loop of its own.
  float powers[kWeighedRun];
  for (size_t i = 0; i < count; ++i) bins[i] = static_cast<uint16_t>(own.binOf(logits[i]));
  for (size_t i = 0; i < count; ++i) powers[i] = own.filtering.exponent(logits[i]);
  for (size_t i = 0; i < count; ++i) powers[i] = own.measured(powers[i]);
  for (size_t i = 0; i < count; ++i) masses[i] = own.filtering.weightAt(powers[i]);
}

inline uint64_t drawWeightUpTo(const float* logits, uint32_t first, uint32_t end,
                               const Filters& filters, TokenKey cut) {
  const Filters own = filters;
  const auto cutKey = static_cast<uint32_t>(cut >> 32);
  const auto cutToken = static_cast<uint32_t>(cut);
  uint64_t total = 0;
  for (uint32_t i = 0; i < end - first; ++i) {
    const float logit = (logits + first)[size_t{i}];
    const uint32_t key = keyOf(logit) + (first + i > cutToken ? 1 : 0);
    total += own.drawWeightOf(logit, key <= cutKey);
  }
  return total;
}

}  // namespace hipsort::cpu::HIPSORT_ISA
