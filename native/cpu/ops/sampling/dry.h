// Runs a DryStep on one thread.
#pragma once

#include <array>
#include <utility>

#include "cpu/simd/dispatch.h"
#include "sampling/dry_step.h"

namespace hipsort::cpu {

// A team as DryStep describes it.
class SoloTeam {
 public:
  static constexpr uint32_t kBatch = 1024;

  static uint32_t rank() { return 0; }
  static uint32_t size() { return 1; }
  static void synchronize() {}
  static uint64_t least(uint64_t value) { return value; }
  static void prefetch(const void* /*words*/, uint32_t /*count*/) {}
  static void raise(uint32_t& word, uint32_t value) { word = std::max(word, value); }

  void setBit(uint32_t& word, uint32_t bit) {
    bitsSet_ += (word & bit) == 0 ? 1 : 0;
    word |= bit;
  }

  template <class Visit>
  static void find(const uint32_t* tokens, uint32_t count, TokenPair pair, const Visit& visit) {
    std::array<uint32_t, kBatch> places;
    const uint32_t found = isa().findPairs(tokens, count, pair, places.data());
    for (uint32_t i = 0; i < found; ++i) visit(places[i]);
  }

  void add(uint32_t distance) { matches_[added_++].distance = distance; }
  uint32_t finishBatch() { return std::exchange(added_, 0); }
  DryMatch& match(uint32_t number) { return matches_[number]; }

  uint32_t bitsSet() const { return bitsSet_; }

 private:
  std::array<DryMatch, kBatch> matches_;
  uint32_t added_ = 0;
  uint32_t bitsSet_ = 0;
};

// Gives how many tokens lose anything.
inline uint32_t writeDryPenalties(Dry& dry) {
  SoloTeam team;
  DryStep(team, dry, nullptr, 0).writePenalties(dry.penalties(), dry);
  return team.bitsSet();
}

}  // namespace hipsort::cpu
