// Finds where a running sum reaches a target, without sorting its terms.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "sampling/filter_chain.h"

namespace hipsort::cpu {

// The first share at which the running sum reaches `left`, or `count` if none does. It subtracts
// the earlier shares from `left`.
inline uint32_t findCrossing(const uint64_t* shares, uint32_t count, uint64_t& left) {
  uint32_t number = 0;
  while (number < count && shares[number] < left) left -= shares[number++];
  return number;
}

// Moves the terms whose rank passes to the front. It has no branch, which would be mispredicted.
template <class Passes>
std::span<RankedTerm> keepTerms(std::span<RankedTerm> terms, const Passes& passes) {
  size_t count = 0;
  for (const RankedTerm each : terms) {
    terms[count] = each;
    count += passes(each.rank) ? 1 : 0;
  }
  return terms.first(count);
}

// A round of a radix select. It keeps the terms of the bin in which their sum reaches `left`, and
// subtracts those of the earlier bins from that.
inline std::span<RankedTerm> keepCrossingBin(std::span<RankedTerm> terms, uint64_t& left) {
  constexpr unsigned kBits = 9;
  uint64_t least = UINT64_MAX;
  uint64_t most = 0;
  for (const RankedTerm& each : terms) {
    least = std::min(least, each.rank);
    most = std::max(most, each.rank);
  }
  const auto shift = static_cast<unsigned>(std::bit_width((most - least) >> kBits));
  std::array<uint64_t, 1 << kBits> sums{};
  for (const RankedTerm& each : terms) sums[(each.rank - least) >> shift] += each.term;
  const uint32_t bin = findCrossing(sums.data(), sums.size(), left);
  return keepTerms(terms, [&](uint64_t rank) { return (rank - least) >> shift == bin; });
}

// The rank at which the terms add up to `left`, which is above zero, or kNeverReached. It
// overwrites the terms.
inline uint64_t weightedSelect(std::span<RankedTerm> terms, uint64_t left) {
  // A quickselect takes only short lists, since its worst case is quadratic.
  while (terms.size() > kLongestShortlist) terms = keepCrossingBin(terms, left);
  while (!terms.empty()) {
    const RankedTerm pivot = terms[(terms.size() - 1) / 2];
    uint64_t before = 0;
    for (const RankedTerm& each : terms) before += each.term * (each.rank < pivot.rank ? 1 : 0);
    if (left <= before) {
      terms = keepTerms(terms, [&](uint64_t rank) { return rank < pivot.rank; });
    } else if (left <= before + pivot.term) {
      return pivot.rank;
    } else {
      left -= before + pivot.term;
      terms = keepTerms(terms, [&](uint64_t rank) { return rank > pivot.rank; });
    }
  }
  return kNeverReached;
}

}  // namespace hipsort::cpu
