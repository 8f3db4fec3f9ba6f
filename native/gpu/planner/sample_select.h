// Sample select's launch sizes, and the statistics that its planner and its kernels share.
#pragma once

#include <cstdint>

#include "gpu/planner/plan.h"

namespace hipsort::gpu {

inline constexpr unsigned kFilterThreads = 512;
inline constexpr uint32_t kMostKeysUnsplit = 16384;  // One block filters a row this short.

// A bound on a binomial count with this mean and chance, so many standard deviations above the
// mean.
HIPSORT_PORTABLE inline float likelyMost(float mean, float chance, float deviations) {
  return mean + deviations * __builtin_sqrtf(mean * (1 - chance)) + 3;
}

// The rank in a sample of a threshold that at least k keys of the row are very likely to pass.
HIPSORT_PORTABLE inline uint32_t sampleRank(uint32_t k, uint32_t width, uint32_t samples,
                                            float deviations) {
  const float share = static_cast<float>(k) / static_cast<float>(width);
  const auto rank =
      static_cast<uint32_t>(likelyMost(share * static_cast<float>(samples), share, deviations));
  return rank < samples ? rank : samples;
}

// The search in a sample may stop once at most this many pass.
HIPSORT_PORTABLE constexpr uint32_t looseSampleRank(uint32_t rank) { return rank + rank / 16 + 1; }

struct SampleSelectPlan {
  unsigned threads;
  unsigned samplesPerThread;
  float deviations;   // For sampleRank.
  uint32_t capacity;  // Of the list of candidates.
  uint32_t parts;     // Above 1, that many blocks filter each row, in a kernel of their own.
  unsigned samplesPerFilterThread;
  uint32_t bitmapBytes;  // Per row.
  bool bitmapInShared;
};

// How many candidates a row may well have.
size_t likelyCandidates(const Problem& problem);
bool canSampleSelect(const Problem& problem);
SampleSelectPlan planSampleSelect(const Problem& problem, const Hardware& hardware);

}  // namespace hipsort::gpu
