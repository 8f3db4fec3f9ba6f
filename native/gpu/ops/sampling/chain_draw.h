// A block's view of a list of tokens for a FilterChain. Every thread of the block calls each
// member.
#pragma once

#include "gpu/ops/sampling/best_tokens.h"
#include "sampling/filter_chain.h"

namespace hipsort::gpu {

// What this view and row_chain.hip's do token by token. A view's forEach(kept, visit) visits each
// token in one thread.
template <class View>
class TokenLoops {
 public:
  HIPSORT_DEVICE uint64_t sum(KeyInterval kept, const TokenTerm& term) const {
    uint64_t sum = 0;
    view().forEach(kept, [&](TokenKey key) { sum += term.of(key); });
    return view().blockScan.sum(sum);
  }

  HIPSORT_DEVICE KeptExtent extent(KeyInterval kept) const {
    uint32_t count = 0;
    uint32_t worst = 0;
    view().forEach(kept, [&](TokenKey key) {
      ++count;
      worst = greater(worst, logitKeyOf(key));
    });
    BlockScan& blockScan = view().blockScan;
    return {blockScan.sum(count), logitOfKey(blockScan.unite<uint32_t>({0, worst}).most)};
  }

  HIPSORT_DEVICE KeyInterval hull(KeyInterval kept, const Ranking& rankOf, uint64_t edge) const {
    Range<TokenKey> own{kLastTokenKey, 0};
    view().forEach(kept, [&](TokenKey key) {
      if (rankOf(key) <= edge) own = {lesser(own.least, key), greater(own.most, key)};
    });
    const Range<TokenKey> all = view().blockScan.unite(own);
    return {all.least, all.most};
  }

 private:
  TokenLoops() = default;
  HIPSORT_DEVICE const View& view() const { return static_cast<const View&>(*this); }
  friend View;
};

class ListView : public TokenLoops<ListView> {
 public:
  using Shared = RankedTerm[kLongestShortlist];

  HIPSORT_DEVICE ListView(Shared& shared, BlockScan& scan, BestTokens::List list)
      : blockScan(scan), ranked_(shared), list_(list) {}

  template <class Visit>
  HIPSORT_DEVICE void forEach(KeyInterval kept, const Visit& visit) const {
    if (kept.has(list_.own)) visit(list_.own);
  }

  HIPSORT_DEVICE uint32_t size() const { return list_.count; }

  template <class Passes>
  HIPSORT_DEVICE TokenKey lastThat(KeyInterval kept, const Passes& passes) const {
    const bool passed = kept.has(list_.own) && passes(logitOf(list_.own));
    return blockScan.unite<TokenKey>({0, passed ? list_.own : kept.first}).most;
  }

  HIPSORT_DEVICE uint64_t select(KeyInterval kept, const Ranking& rankOf, const TokenTerm& term,
                                 uint64_t target) const {
    RankedTerm own{kNeverReached, 0};
    if (kept.has(list_.own)) own = {rankOf(list_.own), term.of(list_.own)};
    // The list is in the order of its keys already.
    const uint64_t sum =
        rankOf.by == Ranking::By::Key ? blockScan.scan(own.term).before + own.term : sumUpTo(own);
    return blockScan.unite<uint64_t>({sum >= target ? own.rank : kNeverReached, 0}).least;
  }

  BlockScan& blockScan;

 private:
  // The list is so short that each thread adds up the terms up to its own.
  HIPSORT_DEVICE uint64_t sumUpTo(RankedTerm own) const {
    if (threadIdx.x < list_.count) ranked_[threadIdx.x] = own;
    __syncthreads();
    uint64_t sum = 0;
    if (own.term == 0) return sum;
#pragma unroll 8
    for (uint32_t i = 0; i < list_.count; ++i) {
      const RankedTerm other = ranked_[i];
      sum += other.rank <= own.rank ? other.term : 0;
    }
    return sum;
  }

  Shared& ranked_;
  BestTokens::List list_;
};

// The best tokens that a chain starts from.
HIPSORT_DEVICE BestTokens::List listForChain(const CheckedSample& op, size_t row,
                                             const Request& request,
                                             const LogitsProcessor& processor, BestTokens& best) {
  const uint32_t width = op.logits.width();
  return best.find(RowReader(op.logits, row), processor, width,
                   {0, lastKeyWith(keyOf(kNeverDrawn) - 1)},
                   request.listedForChain(width, kLongestShortlist));
}

HIPSORT_DEVICE void storeDraw(const CheckedSample& op, size_t row, const Drawn& drawn,
                              Distribution* distributions) {
  if (threadIdx.x != 0) return;
  op.requests.noteDraw(row, op.tokens[row] = drawn.token);
  if (distributions != nullptr) distributions[row] = drawn.from;
}

}  // namespace hipsort::gpu
