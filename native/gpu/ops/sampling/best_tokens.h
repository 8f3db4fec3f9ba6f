// One block finds a row's best tokens from its Summary. Only the k best groups can hold any of the
// k best tokens, so only about that many are read again.
#pragma once

#include <algorithm>
#include <bit>

#include "gpu/ops/sampling/summary.h"

namespace hipsort::gpu {

// Every thread of the block calls each member.
class BestTokens {
 public:
  static constexpr unsigned kMostThreads = 2 * kLongestShortlist;

  struct Bin {
    uint32_t number;
    uint32_t before;
    uint32_t count;
  };

  struct Shared {
    alignas(16) TokenKey listed[kMostThreads];
    TokenKey sorted[kMostThreads];
    uint32_t groups[kMostThreads];
    uint32_t histogram[kMostThreads];
    uint32_t appended;  // Over all lists so far, which saves a barrier for each.
    Bin found;
  };

  struct List {
    uint32_t count;
    TokenKey own;  // Of the rank threadIdx.x, if that is below `count`.
  };

  // Of a block that serves any k up to this one.
  static unsigned threadsFor(size_t k, uint32_t width) {
    return std::bit_ceil(std::clamp<unsigned>(
        std::max<unsigned>(2 * std::min<size_t>(k, kLongestShortlist), width / 128), 64,
        kMostThreads));
  }

  HIPSORT_DEVICE BestTokens(Shared& shared, BlockScan& blockScan, const Summary& summary,
                            size_t row)
      : shared_(shared),
        blockScan_(blockScan),
        groupKeys_(summary.groupKeys + row * summary.groups),
        groups_(summary.groups) {
    if (threadIdx.x == 0) shared.appended = 0;
    forEachGroup([&](TokenKey key) { bestGroup_ = lesser(bestGroup_, key); });
  }

  // Call it before `find`.
  HIPSORT_DEVICE float peak() {
    return logitOfKey(blockScan_.unite<uint32_t>({logitKeyOf(bestGroup_), 0}).least);
  }

  // At least this many tokens have a logit whose key is at most `ceiling`.
  HIPSORT_DEVICE uint32_t leastCount(uint32_t ceiling) {
    return blockScan_.scan<uint32_t>(logitKeyOf(bestGroup_) <= ceiling ? 1 : 0).total;
  }

  // The k best of those tokens, or all of them.
  HIPSORT_DEVICE List find(const RowReader& reader, const LogitsProcessor& processor,
                           uint32_t width, uint32_t ceiling, uint32_t k) {
    TokenKey bound = lastWith(ceiling);
    uint32_t count = 0;
    // The first bound comes from each thread's best group. Any later one comes from a list that was
    // too long. One loop serves the groups and then their tokens, which keeps the code short.
    TokenKey own = bestGroup_ <= bound ? bestGroup_ : kLastTokenKey;
    uint32_t tiles = 0;
    for (bool ofGroups = true, tighten = true;;) {
      if (tighten) bound = lesser(bound, boundOf(own, k));
      if (ofGroups) {
        forEachGroup([&](TokenKey key) { append(key, bound); });
      } else {
        appendTokens(reader, processor, width, tiles, bound);
      }
      __syncthreads();
      count = shared_.appended - appended_;
      appended_ += count;
      own = threadIdx.x < count ? shared_.listed[threadIdx.x] : kLastTokenKey;
      tighten = count > (ofGroups ? blockDim.x : lesser<uint32_t>(blockDim.x, 2 * k + 32));
      if (tighten) continue;
      if (!ofGroups) break;
      shared_.groups[threadIdx.x] = tokenOf(own);
      __syncthreads();
      ofGroups = false;
      tiles = count * kGroupTiles;
      bound = lastWith(logitKeyOf(bound));
    }
    return {lesser(count, k), sort(own, count)};
  }

 private:
  static HIPSORT_DEVICE uint32_t logitKeyOf(TokenKey key) {
    return static_cast<uint32_t>(key >> 32);
  }

  static HIPSORT_DEVICE TokenKey lastWith(uint32_t logitKey) {
    return TokenKey{logitKey} << 32 | ~0U;
  }

  // A group's number stands in for a token, so that ties go to the lower ids.
  template <class Visit>
  HIPSORT_DEVICE void forEachGroup(const Visit& visit) const {
    constexpr unsigned kInFlight = 5;
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < groups_; first += kInFlight * blockDim.x) {
      uint32_t keys[kInFlight];
#pragma unroll
      for (unsigned i = 0; i < kInFlight; ++i) {
        keys[i] = groupKeys_[lesser<uint32_t>(first + i * blockDim.x, groups_ - 1)];
      }
#pragma unroll
      for (unsigned i = 0; i < kInFlight; ++i) {
        const uint32_t group = first + i * blockDim.x;
        visit(TokenKey{group < groups_ ? keys[i] : ~0U} << 32 | group);
      }
    }
  }

  HIPSORT_DEVICE void append(TokenKey key, TokenKey bound) {
    if (key > bound) return;
    const uint32_t slot = atomicAdd(&shared_.appended, 1U) - appended_;
    if (slot < blockDim.x) shared_.listed[slot] = key;
  }

  HIPSORT_DEVICE void appendTokens(const RowReader& reader, const LogitsProcessor& processor,
                                   uint32_t width, uint32_t tiles, TokenKey bound) {
    const float least = logitOf(bound);
#pragma unroll 1
    for (uint32_t slot = threadIdx.x; slot < tiles; slot += blockDim.x) {
      const uint32_t tile = shared_.groups[slot / kGroupTiles] * kGroupTiles + slot % kGroupTiles;
      float logits[kTileLogits];
      reader.readTile(tile, processor, processor.changesAny(), logits);
      uint32_t passing = 0;
#pragma unroll
      for (unsigned i = 0; i < kTileLogits; ++i) passing |= logits[i] < least ? 0 : 1U << i;
#pragma unroll 1
      for (; passing != 0; passing &= passing - 1) {
        const unsigned bit = lowestBit(passing);
        const uint32_t token = reader.tokenAt(tile * kTileLogits + bit);
        if (token < width) append(tokenKeyOf(withoutNan(logitAt(logits, bit)), token), bound);
      }
    }
  }

  // A radix select among one key a thread, where kLastTokenKey is none. It gives a bound that k or
  // a few more meet, or kLastTokenKey if there are fewer.
  HIPSORT_DEVICE TokenKey boundOf(TokenKey own, uint32_t k) {
    const uint32_t spare = k / 8 + 4;
    for (;;) {
      const bool present = own != kLastTokenKey;
      shared_.histogram[threadIdx.x] = 0;
      const Range<TokenKey> range = blockScan_.unite<TokenKey>({own, present ? own : 0});
      const unsigned bits = bitWidth(range.most - range.least);
      const unsigned shift = bits - lesser(bits, bitWidth(uint32_t{blockDim.x} - 1));
      const auto bin = static_cast<uint32_t>((own - range.least) >> shift);
      if (present) atomicAdd(&shared_.histogram[bin], 1U);
      __syncthreads();
      const uint32_t count = shared_.histogram[threadIdx.x];
      const Prefix<uint32_t> prefix = blockScan_.scan(count);
      if (prefix.total < k) return kLastTokenKey;
      if (prefix.before < k && k <= prefix.before + count) {
        shared_.found = {threadIdx.x, prefix.before, count};
      }
      __syncthreads();
      const Bin found = shared_.found;
      k -= found.before;
      if (found.count <= k + spare) {
        return range.least + lesser(range.most - range.least,
                                    TokenKey{found.number} << shift | ((TokenKey{1} << shift) - 1));
      }
      if (bin != found.number) own = kLastTokenKey;
    }
  }

  // The list is so short that each thread counts the keys before its own.
  HIPSORT_DEVICE TokenKey sort(TokenKey own, uint32_t count) {
    if (threadIdx.x < count) {
      uint32_t rank = 0;
#pragma unroll 8
      for (uint32_t i = 0; i < count; ++i) rank += shared_.listed[i] < own ? 1 : 0;
      shared_.sorted[rank] = own;
    }
    __syncthreads();
    return threadIdx.x < count ? shared_.sorted[threadIdx.x] : kLastTokenKey;
  }

  Shared& shared_;
  BlockScan& blockScan_;
  const uint32_t* groupKeys_;
  uint32_t groups_;
  TokenKey bestGroup_ = kLastTokenKey;  // Of this thread's.
  uint32_t appended_ = 0;
};

}  // namespace hipsort::gpu
