// Scores a few vectors against a few queries at a time, with all their sums in registers. Each sum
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
// Adding up a sum's lanes is much of a short row's work. That is shared by a row for each lane.
constexpr size_t kShortRowsAtOnce = kLanes<float>;
// In vectors. Several queries at once share the reads instead, which soon gains more.
constexpr size_t kLongestShortRow = 16;
constexpr size_t kLongestShortRowForSeveral = 2;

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

// Lane r of the result is the sum of those lanes of rows[r % Count] that differ from r below Count.
template <size_t Count, class V>
HIPSORT_INLINE V mergeRows(const V* rows) {
  if constexpr (Count == 1) {
    return rows[0];
  } else {
    V a = mergeRows<Count / 2>(rows);
    V b = mergeRows<Count / 2>(rows + Count / 2);
    tradeLanes<Count / 2>(a, b);
    return a + b;
  }
}

// Lane r of the result is the sum of all lanes of rows[r].
template <class V>
HIPSORT_INLINE auto sumEach(const V (&rows)[kRowsAtOnce]) {
  V sums = mergeRows<kRowsAtOnce>(rows);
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

  void run() {
    const size_t longest =
        block_.queryCount < kQueriesAtOnce ? kLongestShortRow : kLongestShortRowForSeveral;
    if constexpr (Kind::kElement == DType::Float32) scoreNarrowRows();
    if (rowBytes_ <= longest * kStepBytes) scoreShortRows();
    scoreLongRows();
  }

 private:
  using Widened = decltype(loadWidened<Kind>(nullptr));
  using Sums = Vec<typename Kind::Sum>;
  using Total = typename Kind::Total;
  using Totals = Vec<Total, kRowsAtOnce>;
  // The bytes of a row that one vector takes.
  static constexpr size_t kStepBytes = kLanesOf<Widened> * Kind::kElementBytes;
  static constexpr size_t kQueryLineBytes = kLineBytes / kStepBytes * kVectorBytes;

  // Neighbours that have `Span` lanes or fewer share a vector. It takes rows off the list until
  // that has a gap.
  template <size_t Span = 2>
  [[gnu::noinline]] void scoreNarrowRows() {
    if constexpr (Span < kShortRowsAtOnce) {
      const auto width = static_cast<uint32_t>(op_.vectors.width);
      if (width > Span) return scoreNarrowRows<2 * Span>();
      constexpr uint32_t kSpan = Span;
      constexpr uint32_t kSharing = kShortRowsAtOnce / Span;
      const auto lane = laneNumbers<Vec<uint32_t>>();
      const auto spread = lane / kSpan * width + lane % kSpan;
      const auto isUsed = lane % kSpan < width;
      const uint32_t* numbers = block_.rows;
      const uint32_t* end = numbers + block_.rowCount / kShortRowsAtOnce * kShortRowsAtOnce;
      for (; numbers < end; numbers += kShortRowsAtOnce) {
        const size_t last = numbers[kShortRowsAtOnce - 1];
        if (last - numbers[0] >= kShortRowsAtOnce ||
            (op_.vectors.count - last) * rowBytes_ < kVectorBytes)
          break;
        Floats rows[Span];
        unroll<Span>([&](size_t i) HIPSORT_INLINE_LAMBDA {
          const std::byte* from = data_ + (numbers[0] + i * kSharing) * rowBytes_;
          __builtin_prefetch(from + kFetchAheadBytes);
          rows[i] = isUsed ? takeLanes(load<Floats>(from), spread) : Floats{};
        });
        const auto sumsWith = [&](const auto& partOf) HIPSORT_INLINE_LAMBDA {
          Floats sums[Span];
          unroll<Span>([&](size_t i) HIPSORT_INLINE_LAMBDA {
            sums[i] = addTerms<Kind::kTerm>(Floats{}, rows[i], partOf(i));
          });
          return takeLanes(mergeRows<Span>(sums), lane % kSharing * kSpan + lane / kSharing) + 0;
        };
        if constexpr (Kind::kHasNorms) {
          if (block_.queryNorms != nullptr)
            setNorms(sumsWith([&](size_t i) HIPSORT_INLINE_LAMBDA { return rows[i]; }));
        }
        for (size_t query = 0; query < block_.queryCount; ++query) {
          const Floats part =
              takeLanes(load<Floats>(block_.queries + query * block_.queryBytes), lane % kSpan);
          storeScores(query, sumsWith([&](size_t) HIPSORT_INLINE_LAMBDA { return part; }), numbers);
        }
      }
      block_.rowCount -= numbers - block_.rows;
      block_.rows = numbers;
    }
  }

  // Takes rows off the list, for as long as reading whole vectors stays within the array.
  [[gnu::noinline]] void scoreShortRows() {
    const size_t lastStep = (rowBytes_ - 1) / kStepBytes;
    const size_t lastLanes = op_.vectors.width - lastStep * kLanesOf<Widened>;
    const auto lastMask = as<uint8_t>(laneNumbers<Bytes>() <
                                      static_cast<uint8_t>(lastLanes * sizeof(ElementOf<Widened>)));
    for (; block_.rowCount >= kShortRowsAtOnce;
         block_.rows += kShortRowsAtOnce, block_.rowCount -= kShortRowsAtOnce) {
      const uint32_t* numbers = block_.rows;
      if ((op_.vectors.count - numbers[kShortRowsAtOnce - 1]) * rowBytes_ <
          (lastStep + 1) * kStepBytes)
        return;
      // With no query, it sums the rows' squares.
      const auto sumsWith = [&](auto query) HIPSORT_INLINE_LAMBDA {
        Sums sums[kShortRowsAtOnce] = {};
        const auto addStep = [&](size_t step, auto isLast) HIPSORT_INLINE_LAMBDA {
          Widened part{};
          if constexpr (!std::is_null_pointer_v<decltype(query)>)
            part = load<Widened>(query + step * kVectorBytes);
          unroll<kShortRowsAtOnce>([&](size_t r) HIPSORT_INLINE_LAMBDA {
            const std::byte* from = data_ + step * kStepBytes + numbers[r] * rowBytes_;
            Widened x = loadWidened<Kind>(from);
            if constexpr (isLast) x = as<ElementOf<Widened>>(as<uint8_t>(x) & lastMask);
            if constexpr (!isLast) __builtin_prefetch(from + kShortRowsAtOnce * rowBytes_);
            sums[r] = addTerms<Kind::kTerm>(sums[r], x,
                                            std::is_null_pointer_v<decltype(query)> ? x : part);
          });
        };
        for (size_t step = 0; step < lastStep; ++step) addStep(step, std::false_type{});
        addStep(lastStep, std::true_type{});
        return mergeRows<kShortRowsAtOnce>(sums) + 0;  // As for a long row, -0 becomes +0.
      };
      if constexpr (Kind::kHasNorms) {
        if (block_.queryNorms != nullptr) setNorms(sumsWith(nullptr));
      }
      for (size_t query = 0; query < block_.queryCount; ++query) {
        storeScores(query, sumsWith(block_.queries + query * block_.queryBytes), numbers);
      }
    }
  }

  // The four rows come from the four quarters of the list. Each quarter is then read in order,
  // which the processor's prefetching follows better than four neighbouring rows side by side.
  void scoreLongRows() {
    const size_t quarter = (block_.rowCount + kRowsAtOnce - 1) / kRowsAtOnce;
    const size_t ahead = (kFetchAheadBytes / 2 + rowBytes_ - 1) / rowBytes_;
    for (size_t i = 0; i < quarter; ++i) {
      unroll<kRowsAtOnce>([&](size_t r) HIPSORT_INLINE_LAMBDA {
        numbers_[r] = numberAt(r * quarter + i);
        rows_[r] = data_ + numbers_[r] * rowBytes_;
        upcoming_[r] = data_ + numberAt(r * quarter + i + ahead) * rowBytes_;
        // Four long rows that are fetched whole would push the present ones out of the cache.
        if (upcoming_[r] == rows_[r] + rowBytes_)
          upcoming_[r] = rows_[r] + min(rowBytes_, 2 * kFetchAheadBytes);
        if (rowBytes_ % kLineBytes != 0) copyTail(r);
      });
      for (size_t query = 0; query < block_.queryCount;) {
        query += block_.queryCount - query >= kQueriesAtOnce ? score<kQueriesAtOnce>(query)
                                                             : score<1>(query);
      }
    }
  }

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
    if constexpr (WithNorms) setNorms(totals[Queries]);
    unroll<Queries>([&](size_t q)
                        HIPSORT_INLINE_LAMBDA { storeScores(first + q, totals[q], numbers_); });
    return Queries;
  }

  // The pragmas here keep loops whole, so that the compiler turns their branches into vector code.
  template <class V>
  HIPSORT_INLINE void setNorms(const V& squares) {
    for (size_t r = 0; r < kLanesOf<V>; ++r) squares_[r] = squares[r];
#pragma GCC unroll 1
    for (size_t r = 0; r < kLanesOf<V>; ++r) inverses_[r] = Norm::of(squares_[r]).inverse;
  }

  template <class V>
  HIPSORT_INLINE void storeScores(size_t query, const V& totals, const uint32_t* numbers) const {
    constexpr size_t kCount = kLanesOf<V>;
    auto scores = __builtin_convertvector(totals, Vec<float, kCount>);
    float* row = op_.scores + (block_.firstQuery + query) * op_.vectors.count;
    if (Kind::kHasNorms && block_.queryNorms != nullptr) {
      const Norm queryNorm = block_.queryNorms[query];
      Total dots[kCount];
      float scaled[kCount];
      for (size_t r = 0; r < kCount; ++r) dots[r] = totals[r];
      int nans = 0;
#pragma GCC unroll 1
      for (size_t r = 0; r < kCount; ++r) {
        scaled[r] = scoreOf(op_.metric, dots[r], {squares_[r], inverses_[r]}, queryNorm);
        nans |= __builtin_isnan(scaled[r]);
      }
      if (!Kind::kExact && nans != 0) [[unlikely]]
        widenCosines(scaled, numbers, kCount, query);
      scores = load<decltype(scores)>(scaled);
    }
    if (kCount > kRowsAtOnce && numbers[kCount - 1] - numbers[0] == kCount - 1) {
      store(row + numbers[0], scores);
    } else {
      for (size_t r = 0; r < kCount; ++r) row[numbers[r]] = scores[r];
    }
  }

  [[gnu::noinline]] void widenCosines(float* scores, const uint32_t* numbers, size_t count,
                                      size_t query) const {
    const Norm queryNorm = block_.queryNorms[query];
    for (size_t r = 0; r < count; ++r) {
      // More precision can't mend a NaN in the vector, or a query that isn't finite. A vector whose
      // squares add up to 0 may be all zeros, though, and then its cosine is 0.
      if (!__builtin_isnan(scores[r]) || __builtin_isnan(squares_[r]) ||
          (!__builtin_isfinite(queryNorm.squares) && squares_[r] > 0))
        continue;
      scores[r] = wideCosine(op_, Kind::kElement, numbers[r], block_.firstQuery + query, queryNorm);
    }
  }

  const Scores op_;
  ScoreBlock block_;
  const size_t rowBytes_ = op_.vectors.width * Kind::kElementBytes;
  const size_t wholeLines_ = rowBytes_ / kLineBytes;
  const std::byte* const data_ = static_cast<const std::byte*>(op_.vectors.data);
  const std::byte* const end_ = data_ + op_.vectors.count * rowBytes_;
  uint32_t numbers_[kRowsAtOnce] = {};
  const std::byte* rows_[kRowsAtOnce] = {};
  const std::byte* upcoming_[kRowsAtOnce] = {};
  // The rows' norms, by their two parts.
  Total squares_[kShortRowsAtOnce] = {};
  float inverses_[kShortRowsAtOnce] = {};
  alignas(kLineBytes) uint8_t tailMask_[kLineBytes];
  alignas(kLineBytes) std::byte tails_[kRowsAtOnce][kLineBytes] = {};
};

}  // namespace

void scoreBlock(const Scores& op, const ScoreBlock& block) {
  withScoreKind(op, [&]<class Kind>(Kind) { BlockScorer<Kind>(op, block).run(); });
}

}  // namespace hipsort::cpu::HIPSORT_ISA
