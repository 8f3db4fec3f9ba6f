// A block's two views of a row for a FilterChain. Every thread of the block calls each member.
#pragma once

#include "gpu/ops/sampling/best_tokens.h"
#include "sampling/filter_chain.h"

namespace hipsort::gpu {

// What both views do token by token. A view's forEach(kept, visit) visits each token in one thread.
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

  template <class Holds>
  HIPSORT_DEVICE KeyInterval hull(KeyInterval kept, const Holds& holds) const {
    Range<TokenKey> own{kLastTokenKey, 0};
    view().forEach(kept, [&](TokenKey key) {
      if (holds(key)) own = {lesser(own.least, key), greater(own.most, key)};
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

  // The list is in this order already.
  HIPSORT_DEVICE uint64_t select(KeyInterval kept, ByKey /*rankOf*/, const TokenTerm& term,
                                 uint64_t target) const {
    const uint64_t own = kept.has(list_.own) ? term.of(list_.own) : 0;
    return leastWhere(blockScan.scan(own).before + own >= target, list_.own);
  }

  // The list is so short that each thread adds up the terms up to its own.
  template <class RankOf>
  HIPSORT_DEVICE uint64_t select(KeyInterval kept, const RankOf& rankOf, const TokenTerm& term,
                                 uint64_t target) const {
    RankedTerm own{kNeverReached, 0};
    if (kept.has(list_.own)) own = {rankOf(list_.own), term.of(list_.own)};
    if (threadIdx.x < list_.count) ranked_[threadIdx.x] = own;
    __syncthreads();
    uint64_t sum = 0;
    if (own.term > 0) {
#pragma unroll 4
      for (uint32_t i = 0; i < list_.count; ++i) {
        const RankedTerm other = ranked_[i];
        sum += other.rank <= own.rank ? other.term : 0;
      }
    }
    return leastWhere(sum >= target, own.rank);
  }

  BlockScan& blockScan;

 private:
  HIPSORT_DEVICE uint64_t leastWhere(bool holds, uint64_t rank) const {
    return blockScan.unite<uint64_t>({holds ? rank : kNeverReached, 0}).least;
  }

  Shared& ranked_;
  BestTokens::List list_;
};

// Each pass reads the row again, from a cache by now.
class RowView : public TokenLoops<RowView> {
 public:
  using Shared = WeightedSelect<uint64_t, BestTokens::kMostThreads>;

  HIPSORT_DEVICE RowView(Shared& shared, BlockScan& scan, const Logits& logits, size_t row,
                         const LogitsProcessor& processor)
      : blockScan(scan), shared_(shared), logits_(logits), row_(row), processor_(processor) {}

  template <class Visit>
  HIPSORT_DEVICE void forEach(KeyInterval kept, const Visit& visit) const {
    const float worst = logitOf(kept.last);
    RowReader(logits_, row_)
        .forEachTile(0, ~0U, processor_, processor_.changesAny(),
                     [&](const float(&logits)[kTileLogits], uint32_t first) {
                       forEachKeyOf(logits, first, bitsOfAtLeast(logits, worst), [&](TokenKey key) {
                         if (kept.has(key)) visit(key);
                       });
                     });
  }

  template <class RankOf>
  HIPSORT_DEVICE uint64_t select(KeyInterval kept, const RankOf& rankOf, const TokenTerm& term,
                                 uint64_t target) const {
    return shared_.find([&](const auto& visit) { forEach(kept, visit); }, rankOf,
                        [&](TokenKey key) { return term.of(key); }, target, blockScan);
  }

  BlockScan& blockScan;

 private:
  Shared& shared_;
  const Logits& logits_;
  size_t row_;
  const LogitsProcessor& processor_;
};

// The row has a token above -Infinity.
HIPSORT_DEVICE Drawn drawByChain(const Logits& logits, size_t row, const Request& request,
                                 const LogitsProcessor& processor, BestTokens& best) {
  __shared__ ListView::Shared listShared;
  __shared__ RowView::Shared rowShared;
  const uint32_t width = logits.width();
  const uint32_t length = request.listedForChain(width, kLongestShortlist);
  const BestTokens::List list = best.find(RowReader(logits, row), processor, width,
                                          {0, lastKeyWith(keyOf(kNeverDrawn) - 1)}, length);
  if (list.count == 0) return {};  // A lender changed the logits meanwhile.
  const bool holdsRow = list.count < length || length == width;
  const KeyInterval listed{best.at(0), holdsRow ? kLastTokenKey : best.at(length - 1)};
  ListView listView(listShared, best.blockScan(), list);
  RowView rowView(rowShared, best.blockScan(), logits, row, processor);
  return FilterChain(request, width, listed, listView, rowView).draw();
}

}  // namespace hipsort::gpu
