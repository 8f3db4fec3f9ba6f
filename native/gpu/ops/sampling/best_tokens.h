// One block finds a row's best tokens from its Summary. Only the k best groups can hold any of the
// k best tokens, so only about that many are read again.
#pragma once

#include <algorithm>
#include <bit>

#include "gpu/ops/sampling/summary.h"
#include "gpu/ops/sampling/weighted_select.h"
#include "sampling/terms.h"

namespace hipsort::gpu {

// Every thread of the block calls each member.
class BestTokens {
 public:
  static constexpr unsigned kMostThreads = 2 * kLongestShortlist;

  struct Shared {
    BlockScan::Shared scan;
    WeightedSelect<uint32_t, kMostThreads> select;
    alignas(16) TokenKey listed[kMostThreads];
    union {
      uint32_t groups[kMostThreads];
      TokenKey sorted[kLongestShortlist];
    };
    uint32_t appended;  // Over all lists so far, which saves a barrier for each.
  };

  struct List {
    uint32_t count;
    TokenKey own;  // The entry number threadIdx.x, or kLastTokenKey if there is none.
  };

  // Of a block that serves any k up to this one.
  static unsigned threadsFor(size_t k, uint32_t width) {
    return std::bit_ceil(std::clamp<unsigned>(
        std::max<unsigned>(2 * std::min<size_t>(k, kLongestShortlist), width / 128), 64,
        kMostThreads));
  }

  HIPSORT_DEVICE BestTokens(Shared& shared, const Summary& summary, size_t row)
      : shared_(shared),
        blockScan_(shared.scan),
        groupKeys_(summary.groupKeys + row * summary.groups),
        groups_(summary.groups) {
    if (threadIdx.x == 0) shared.appended = 0;
    forEachGroup([&](TokenKey key) { bestGroup_ = lesser(bestGroup_, key); });
  }

  HIPSORT_DEVICE BlockScan& blockScan() { return blockScan_; }

  // Call it before `find`.
  HIPSORT_DEVICE float peak() {
    return logitOfKey(blockScan_.unite<uint32_t>({logitKeyOf(bestGroup_), 0}).least);
  }

  // At least this many tokens have a key up to `last`.
  HIPSORT_DEVICE uint32_t leastCount(TokenKey last) {
    return blockScan_.scan<uint32_t>(bestGroup_ <= last ? 1 : 0).total;
  }

  // The k best tokens of an interval, or all of them, in order. The interval ends at a lastKeyWith,
  // and the Summary has no token from before its start.
  HIPSORT_DEVICE List find(const RowReader& reader, const LogitsProcessor& processor,
                           uint32_t width, KeyInterval among, uint32_t k) {
    TokenKey bound = among.last;
    const uint32_t groups = listGroups(bound, k);
    return sort(listTokens(reader, processor, width, groups,
                           {among.first, lastKeyWith(logitKeyOf(bound))}, k),
                k);
  }

  // Of the last list that `find` gave.
  HIPSORT_DEVICE TokenKey at(uint32_t rank) const { return shared_.sorted[rank]; }

 private:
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

  // Lowers `bound` until a few more than k groups meet it, lists those, and counts them. The first
  // bound comes from each thread's best group, and any later one from a list that was too long.
  HIPSORT_DEVICE uint32_t listGroups(TokenKey& bound, uint32_t k) {
    List list{0, bestGroup_ <= bound ? bestGroup_ : kLastTokenKey};
    do {
      bound = lesser(bound, cutoffOf(list.own, k));
      forEachGroup([&](TokenKey key) { append(key, bound); });
      list = finishList();
    } while (list.count > blockDim.x);
    shared_.groups[threadIdx.x] = tokenOf(list.own);
    __syncthreads();
    return list.count;
  }

  // Lists the tokens of those groups, and ends the interval earlier while they are too many.
  HIPSORT_DEVICE List listTokens(const RowReader& reader, const LogitsProcessor& processor,
                                 uint32_t width, uint32_t groups, KeyInterval among, uint32_t k) {
    for (;;) {
      appendTokens(reader, processor, width, groups, among);
      const List list = finishList();
      if (list.count <= lesser<uint32_t>(blockDim.x, 2 * k + 32)) return list;
      among.last = cutoffOf(list.own, k);
    }
  }

  // Its count may be more than the block can hold.
  HIPSORT_DEVICE List finishList() {
    __syncthreads();
    const uint32_t count = shared_.appended - appended_;
    appended_ += count;
    return {count, threadIdx.x < count ? shared_.listed[threadIdx.x] : kLastTokenKey};
  }

  HIPSORT_DEVICE void append(TokenKey key, TokenKey bound) {
    if (key > bound) return;
    const uint32_t slot = atomicAdd(&shared_.appended, 1U) - appended_;
    if (slot < blockDim.x) shared_.listed[slot] = key;
  }

  HIPSORT_DEVICE void appendTokens(const RowReader& reader, const LogitsProcessor& processor,
                                   uint32_t width, uint32_t groups, KeyInterval among) {
    const float least = logitOf(among.last);
#pragma unroll 1
    for (uint32_t slot = threadIdx.x; slot < groups * kGroupTiles; slot += blockDim.x) {
      const uint32_t tile = shared_.groups[slot / kGroupTiles] * kGroupTiles + slot % kGroupTiles;
      float logits[kTileLogits];
      reader.readTile(tile, processor, processor.changesAny(), logits);
      forEachKeyOf(logits, reader.tokenAt(tile * kTileLogits), bitsOfAtLeast(logits, least),
                   [&](TokenKey key) {
                     if (tokenOf(key) < width && key >= among.first) append(key, among.last);
                   });
    }
  }

  // Among one key a thread, where kLastTokenKey is none: a bound that k keys meet, or a few more.
  // It is kLastTokenKey if there are fewer.
  HIPSORT_DEVICE TokenKey cutoffOf(TokenKey own, uint32_t k) {
    const auto visitOwn = [&](const auto& visit) {
      if (own != kLastTokenKey) visit(own);
    };
    return shared_.select.find(
        visitOwn, [](TokenKey key) { return key; }, [](TokenKey /*key*/) { return 1U; }, k,
        blockScan_, k / 8 + 5);
  }

  // The list is so short that each thread counts the keys before its own.
  HIPSORT_DEVICE List sort(List list, uint32_t k) {
    if (threadIdx.x < list.count) {
      uint32_t rank = 0;
#pragma unroll 8
      for (uint32_t i = 0; i < list.count; ++i) rank += shared_.listed[i] < list.own ? 1 : 0;
      if (rank < k) shared_.sorted[rank] = list.own;
    }
    __syncthreads();
    const uint32_t count = lesser(list.count, k);
    return {count, threadIdx.x < count ? shared_.sorted[threadIdx.x] : kLastTokenKey};
  }

  Shared& shared_;
  BlockScan blockScan_;
  const uint32_t* groupKeys_;
  uint32_t groups_;
  TokenKey bestGroup_ = kLastTokenKey;  // Of this thread's.
  uint32_t appended_ = 0;
};

}  // namespace hipsort::gpu
