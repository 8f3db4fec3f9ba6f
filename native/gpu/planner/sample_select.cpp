#include "gpu/planner/sample_select.h"

#include <algorithm>

#include "gpu/planner/tuning.h"

namespace hipsort::gpu {
namespace {

constexpr size_t kListBytes = kSharedBytes - kRadixSelectSharedBytes - tuning::kMostBitmapInShared;

size_t samplesFor(const Problem& problem) {
  return std::clamp<size_t>(problem.width / tuning::kKeysPerSample, tuning::kLeastSamples,
                            kFilterThreads * kThreadTileKeys);
}

size_t mostCandidates(size_t keyBytes) {
  return std::min<size_t>(mostSelectThreads(keyBytes) * kThreadTileKeys,
                          kListBytes / sizeof(uint32_t));
}

size_t candidatesWith(const Problem& problem, float deviations) {
  const auto width = static_cast<uint32_t>(problem.width);
  const auto samples = static_cast<uint32_t>(samplesFor(problem));
  const auto rank = static_cast<float>(
      looseSampleRank(sampleRank(static_cast<uint32_t>(problem.k), width, samples, deviations)));
  const float share =
      likelyMost(rank, std::min(rank / static_cast<float>(samples), 1.0F), tuning::kDeviations) /
      static_cast<float>(samples);
  return std::min(static_cast<size_t>(share * static_cast<float>(width)), problem.width);
}

// After a bad guess, one block filters the row again while the rest of the batch waits. So a long
// row guesses with more care, where the extra candidates fit.
float deviationsFor(const Problem& problem) {
  const bool careful =
      problem.width > kMostKeysUnsplit &&
      candidatesWith(problem, tuning::kCarefulDeviations) <= mostCandidates(problem.keyBytes);
  return careful ? tuning::kCarefulDeviations : tuning::kDeviations;
}

}  // namespace

size_t likelyCandidates(const Problem& problem) {
  return candidatesWith(problem, deviationsFor(problem));
}

// Each byte of the bitmap must cover whole vectors, and a vector of 8-bit keys would need two.
bool canSampleSelect(const Problem& problem) {
  return problem.keyBytes > 1 && problem.k < problem.width &&
         likelyCandidates(problem) <= mostCandidates(problem.keyBytes);
}

SampleSelectPlan planSampleSelect(const Problem& problem, const Hardware& hardware) {
  const size_t width = problem.width;
  const size_t units = hardware.computeUnits;
  const size_t most = mostCandidates(problem.keyBytes);
  size_t candidates = likelyCandidates(problem);
  // A row that is little longer than its candidates isn't worth a guess.
  if (width <= std::min(most, candidates * 3 / 2)) candidates = width;

  // Few rows finish soonest in large blocks, and many do least work in small ones.
  const size_t eager = problem.rows > units ? std::min<size_t>(width / 64, kFilterThreads)
                       : width < tuning::kKeysForLargestBlock
                           ? std::min<size_t>(width / 8, kFilterThreads)
                           : mostSelectThreads(problem.keyBytes);
  const size_t needed = ceilDiv<size_t>(std::max(candidates, samplesFor(problem)), kThreadTileKeys);
  const auto threads = roundUp<size_t>(std::max({eager, needed, size_t{64}}), hardware.waveLanes);
  // A second block on a compute unit repeats the guess, which only a long part pays for.
  const size_t blocks = problem.rows * width > units * tuning::kKeysForTwoParts ? 2 * units : units;
  const size_t parts =
      width > kMostKeysUnsplit ? std::min(blocks / problem.rows, width / (8 * kFilterThreads)) : 1;
  const auto perThread = [&](size_t among) {
    return static_cast<unsigned>(
        roundUp(ceilDiv(samplesFor(problem), among), kVectorBytes / problem.keyBytes));
  };
  const size_t bitmapBytes =
      roundUp<size_t>(ceilDiv<size_t>(width + kVectorBytes, 8), kVectorBytes);
  const size_t spare = std::min(threads * kThreadTileKeys, tuning::kSpareCandidates);
  return {static_cast<unsigned>(threads),
          perThread(threads),
          deviationsFor(problem),
          static_cast<uint32_t>(roundUp<size_t>(std::max(candidates, spare), 4)),
          static_cast<uint32_t>(std::max<size_t>(parts, 1)),
          perThread(kFilterThreads),
          static_cast<uint32_t>(bitmapBytes),
          parts <= 1 && bitmapBytes <= tuning::kMostBitmapInShared};
}

}  // namespace hipsort::gpu
