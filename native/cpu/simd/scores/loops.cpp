// Scores four vectors against a few queries at a time, with all their sums in registers. Each sum
// is added up in the same order whatever its company, so equal rows get equal scores.
#include "cpu/simd/arithmetic_intrinsics.h"
#include "cpu/simd/intrinsics.h"
#include "cpu/simd/scores/dispatch.h"

namespace hipsort::cpu::HIPSORT_ISA {
namespace {

constexpr size_t kRowsAtOnce = 4;
constexpr size_t kQueriesAtOnce = kRegisters / 8;
// Sums start anew after this many lines, so that int32 can't overflow and floats stay accurate.
constexpr size_t kStretchLines = 256;

template <class Kind>
HIPSORT_INLINE auto loadWidened(const std::byte* from) {
  if constexpr (Kind::kTerm == Term::DifferentBits)
    return load<Bytes>(from);
  else if constexpr (Kind::kExact)
    return widenInt8<int16_t>(from);
  else if constexpr (Kind::kElement == DType::Int8)
    return widenInt8<float>(from);
  else if constexpr (Kind::kElement == DType::Float16)
    return widenFloat16(from);
  else if constexpr (Kind::kElement == DType::BFloat16)
    return widenBFloat16(from);
  else
    return load<Floats>(from);
}

template <Term Summed, class V, class Sums>
HIPSORT_INLINE Sums addTerms(Sums sums, V x, V query) {
  if constexpr (Summed == Term::Product)
    return fused(x, query, sums);
  else if constexpr (Summed == Term::SquaredDifference)
    return fused(x - query, x - query, sums);
  else if constexpr (Summed == Term::ExactProduct)
    return sums + pairProducts(x, query);
  else
    return sums + bitCounts(x ^ query);
}

// Lane r of the result is the sum of all lanes of rows[r].
template <class V>
HIPSORT_INLINE auto sumEach(const V (&rows)[kRowsAtOnce]) {
  const auto merge = []<size_t Bit>(V a, V b, Constant<Bit>) HIPSORT_INLINE_LAMBDA {
    tradeLanes<Bit>(a, b);
    return a + b;
  };
  V sums = merge(merge(rows[0], rows[1], Constant<1>{}), merge(rows[2], rows[3], Constant<1>{}),
                 Constant<2>{});
  if constexpr (kLanesOf<V> > 4) sums += swapLanes<4>(sums);
  if constexpr (kLanesOf<V> > 8) sums += swapLanes<8>(sums);
  return __builtin_shufflevector(sums, sums, 0, 1, 2, 3);
}

template <class Kind>
class BlockScorer {
 public:
  BlockScorer(const Scores& op, const ScoreBlock& block) : op_(op), block_(block) {
    for (size_t i = 0; i < kLineBytes; ++i) tailMask_[i] = i < rowBytes_ % kLineBytes ? 0xFF : 0;
  }

  // The four rows come from the four quarters of the list. Each quarter is then read in order,
  // which the processor's prefetching follows better than four neighbouring rows side by side.
  void run() {
    const size_t quarter = (block_.rowCount + kRowsAtOnce - 1) / kRowsAtOnce;
    const size_t ahead = (kFetchAheadBytes / 2 + rowBytes_ - 1) / rowBytes_;
    for (size_t i = 0; i < quarter; ++i) {
      unroll<kRowsAtOnce>([&](size_t r) HIPSORT_INLINE_LAMBDA {
        numbers_[r] = numberAt(r * quarter + i);
        rows_[r] = data_ + numbers_[r] * rowBytes_;
        upcoming_[r] = data_ + numberAt(r * quarter + i + ahead) * rowBytes_;
        if (rowBytes_ % kLineBytes != 0) copyTail(r);
      });
      for (size_t query = 0; query < block_.queryCount;) {
        query += block_.queryCount - query >= kQueriesAtOnce ? score<kQueriesAtOnce>(query)
                                                             : score<1>(query);
      }
    }
  }

 private:
  using Widened = decltype(loadWidened<Kind>(nullptr));
  using Sums = Vec<typename Kind::Sum>;
  using Totals = Vec<typename Kind::Total, kRowsAtOnce>;
  // The bytes of a row that one vector takes.
  static constexpr size_t kStepBytes = kLanesOf<Widened> * Kind::kElementBytes;
  static constexpr size_t kQueryLineBytes = kLineBytes / kStepBytes * kVectorBytes;

  HIPSORT_INLINE size_t numberAt(size_t position) const {
    return block_.rows[min(position, block_.rowCount - 1)];
  }

  HIPSORT_INLINE void copyTail(size_t r) {
    __builtin_prefetch(upcoming_[r] + wholeLines_ * kLineBytes);
    const std::byte* tail = rows_[r] + wholeLines_ * kLineBytes;
    if (static_cast<size_t>(end_ - tail) < kLineBytes) {
      std::memcpy(tails_[r], tail, rowBytes_ % kLineBytes);
      return;
    }
    for (size_t i = 0; i < kLineBytes; i += kVectorBytes) {
      store(tails_[r] + i, load<Bytes>(tail + i) & load<Bytes>(tailMask_ + i));
    }
  }

  // Gives how many queries it scored. The first of them also find the rows' norms.
  template <size_t Queries>
  HIPSORT_INLINE size_t score(size_t first) {
    if constexpr (Kind::kHasNorms) {
      if (first == 0 && block_.queryNorms != nullptr) return score<Queries, true>(first);
    }
    return score<Queries, false>(first);
  }

  template <size_t Queries, bool WithNorms>
  HIPSORT_INLINE size_t score(size_t first) {
    constexpr size_t kSums = Queries + (WithNorms ? 1 : 0);
    const std::byte* queries = block_.queries + first * block_.queryBytes;
    Totals totals[kSums] = {};
    for (size_t line = 0; line * kLineBytes < rowBytes_;) {
      Sums sums[kSums][kRowsAtOnce] = {};
      const auto addLine = [&](const auto& lineOf) HIPSORT_INLINE_LAMBDA {
        for (size_t step = 0; step < kLineBytes / kStepBytes; ++step) {
          const std::byte* parts = queries + line * kQueryLineBytes + step * kVectorBytes;
          Widened query[Queries];
          unroll<Queries>([&](size_t q) HIPSORT_INLINE_LAMBDA {
            query[q] = load<Widened>(parts + q * block_.queryBytes);
          });
          unroll<kRowsAtOnce>([&](size_t r) HIPSORT_INLINE_LAMBDA {
            const Widened x = inRegister(loadWidened<Kind>(lineOf(r) + step * kStepBytes));
            unroll<kSums>([&](size_t q) HIPSORT_INLINE_LAMBDA {
              sums[q][r] = addTerms<Kind::kTerm>(sums[q][r], x, q < Queries ? query[q] : x);
            });
          });
        }
      };
      for (const size_t end = min(line + kStretchLines, wholeLines_); line < end; ++line) {
        unroll<kRowsAtOnce>([&](size_t r) HIPSORT_INLINE_LAMBDA {
          __builtin_prefetch(upcoming_[r] + line * kLineBytes);
        });
        addLine([&](size_t r) HIPSORT_INLINE_LAMBDA { return rows_[r] + line * kLineBytes; });
      }
      if (line == wholeLines_ && rowBytes_ % kLineBytes != 0) {
        addLine([&](size_t r) HIPSORT_INLINE_LAMBDA { return tails_[r]; });
        ++line;
      }
      unroll<kSums>([&](size_t q) HIPSORT_INLINE_LAMBDA {
        totals[q] += __builtin_convertvector(sumEach(sums[q]), Totals);
      });
    }
    if constexpr (WithNorms) {
      for (size_t r = 0; r < kRowsAtOnce; ++r) norms_[r] = Norm::of(totals[Queries][r]);
    }
    unroll<Queries>([&](size_t q) HIPSORT_INLINE_LAMBDA { storeScores(first + q, totals[q]); });
    return Queries;
  }

  HIPSORT_INLINE void storeScores(size_t query, const Totals& totals) const {
    auto scores = __builtin_convertvector(totals, Vec<float, kRowsAtOnce>);
    if (Kind::kHasNorms && block_.queryNorms != nullptr) {
      unroll<kRowsAtOnce>([&](size_t r) HIPSORT_INLINE_LAMBDA {
        scores[r] = scoreOf(op_.metric, totals[r], norms_[r], block_.queryNorms[query]);
        if (!Kind::kExact && __builtin_isnan(scores[r])) {
          scores[r] = wideCosineOf(r, query);
        }
      });
    }
    float* row = op_.scores + (block_.firstQuery + query) * op_.vectors.count;
    for (size_t r = 0; r < kRowsAtOnce; ++r) row[numbers_[r]] = scores[r];
  }

  [[gnu::noinline]] float wideCosineOf(size_t r, size_t query) const {
    return wideCosine(op_, Kind::kElement, numbers_[r], block_.firstQuery + query,
                      block_.queryNorms[query]);
  }

  const Scores op_;
  const ScoreBlock block_;
  const size_t rowBytes_ = op_.vectors.width * Kind::kElementBytes;
  const size_t wholeLines_ = rowBytes_ / kLineBytes;
  const std::byte* const data_ = static_cast<const std::byte*>(op_.vectors.data);
  const std::byte* const end_ = data_ + op_.vectors.count * rowBytes_;
  size_t numbers_[kRowsAtOnce] = {};
  const std::byte* rows_[kRowsAtOnce] = {};
  const std::byte* upcoming_[kRowsAtOnce] = {};
  Norm norms_[kRowsAtOnce] = {};
  alignas(kLineBytes) uint8_t tailMask_[kLineBytes];
  alignas(kLineBytes) std::byte tails_[kRowsAtOnce][kLineBytes] = {};
};

}  // namespace

void scoreBlock(const Scores& op, const ScoreBlock& block) {
  withScoreKind(op, [&]<class Kind>(Kind) { BlockScorer<Kind>(op, block).run(); });
}

}  // namespace hipsort::cpu::HIPSORT_ISA
