// Widens the queries once, and shares blocks of vectors and queries among threads.
#include "ops/scores.h"

#include <array>
#include <bit>
#include <numeric>

#include "cpu/runtime/workspace.h"
#include "cpu/simd/scores/dispatch.h"

namespace hipsort::cpu {
namespace {

constexpr size_t kScoreBlockBytes = 512 << 10;  // Of vectors.
// Not a power of two, or the scores of a block's four quarters would share a set of the cache.
constexpr size_t kMostScoreBlockRows = 2048 - 64;
constexpr size_t kScoreBlockQueryBytes = 128 << 10;  // They stay in the second-level cache.

ScoreLoop* scoreLoop() {
  [[maybe_unused]] const std::string_view level = instructionSet();
#ifdef HIPSORT_X86_ISAS
  if (level == "avx512") return avx512::scoreBlock;
  if (level == "avx2") return avx2::scoreBlock;
#endif
  return portable::scoreBlock;
}

class Scorer {
 public:
  explicit Scorer(const Scores& op) : op_(op) {}

  size_t scratchBytes() const {
    return op_.queries.count * queryBytes_ + scratchFor<Norm>(op_.queries.count);
  }

  void run(std::byte* scratch) const {
    const size_t count = op_.queries.count;
    auto* norms = reinterpret_cast<Norm*>(scratch + count * queryBytes_);
    streamChunks<std::byte>(count * queryBytes_, threads_, [&](Chunk bytes) {
      for (size_t query = ceilDiv(bytes.first, queryBytes_); query * queryBytes_ < bytes.end();
           ++query) {
        norms[query] = widenQuery(query, scratch + query * queryBytes_);
      }
    });
    const size_t passes = ceilDiv(count, blockQueries_);
    parallelFor(ceilDiv(op_.vectors.count, blockRows_) * passes, threads_,
                [&](size_t task, size_t /*worker*/) {
                  score(task / passes * blockRows_, task % passes * blockQueries_, scratch, norms);
                });
  }

 private:
  Norm widenQuery(size_t query, std::byte* to) const {
    if (!op_.exact()) return Norm::of(widenAs<float>(query, to));
    return Norm::of(op_.metric == Metric::Hamming ? widenAs<uint8_t>(query, to)
                                                  : widenAs<int16_t>(query, to));
  }

  // Gives the sum of its squares, if the scores need it.
  template <class T>
  double widenAs(size_t query, std::byte* to) const {
    const Rows queries = op_.queries;
    const HalfFormat half = HalfFormat::of(queries.dtype);
    T* widened = reinterpret_cast<T*>(to);
    const auto widenFrom = [&](DType dtype) {
      for (size_t i = 0; i < queries.width; ++i) {
        widened[i] =
            static_cast<T>(elementOf(queries.data, dtype, half, query * queries.stride + i));
      }
    };
    // With a constant, the usual case is a plain copy.
    queries.dtype == DType::Float32 ? widenFrom(DType::Float32) : widenFrom(queries.dtype);
    double squares = 0;
    for (size_t i = 0; op_.needsNorms() && i < queries.width; ++i) {
      squares += static_cast<double>(widened[i]) * widened[i];
    }
    std::fill(widened + queries.width, widened + queryBytes_ / sizeof(T), T{0});
    return squares;
  }

  void score(size_t firstRow, size_t firstQuery, const std::byte* queries,
             const Norm* norms) const {
    const size_t queryCount = std::min(blockQueries_, op_.queries.count - firstQuery);
    const size_t endRow = std::min(firstRow + blockRows_, op_.vectors.count);
    std::array<uint32_t, kMostScoreBlockRows> rows;
    size_t rowCount = 0;
    for (size_t row = firstRow; row < endRow; row += 32) {
      uint32_t live = op_.liveVectors(row / 32, firstQuery, queryCount);
      if (live == ~0U) {
        std::iota(&rows[rowCount], &rows[rowCount] + 32, static_cast<uint32_t>(row));
        rowCount += 32;
        continue;
      }
      for (; live != 0; live &= live - 1) {
        rows[rowCount++] = static_cast<uint32_t>(row + std::countr_zero(live));
      }
    }
    loop_(op_, {rows.data(), rowCount, queries + firstQuery * queryBytes_, queryBytes_, firstQuery,
                queryCount, op_.needsNorms() ? norms + firstQuery : nullptr});
  }

  size_t widenedElementBytes() const {
    if (!op_.exact()) return sizeof(float);
    return op_.metric == Metric::Hamming ? sizeof(uint8_t) : sizeof(int16_t);
  }

  // Two queries take about as long as reading the vectors.
  size_t usefulThreads() const {
    const size_t reads = std::min(ceilDiv<size_t>(op_.queries.count, 2), kStreamedBytesPerThread);
    return threadsFor(op_.vectors.count * paddedRowBytes_, kStreamedBytesPerThread / reads,
                      threadCount());
  }

  Scores op_;
  ScoreLoop* loop_ = scoreLoop();
  size_t paddedRowBytes_ = roundUp(op_.vectors.width * bytesOf(op_.vectors.dtype), kLineBytes);
  size_t queryBytes_ = paddedRowBytes_ / bytesOf(op_.vectors.dtype) * widenedElementBytes();
  size_t blockRows_ = roundUp<size_t>(
      std::clamp<size_t>(kScoreBlockBytes / paddedRowBytes_, 1, kMostScoreBlockRows), 32);
  size_t blockQueries_ =
      roundUp<size_t>(std::max<size_t>(kScoreBlockQueryBytes / queryBytes_, 1), kQueriesPerRead);
  size_t threads_ = usefulThreads();
};

}  // namespace

Task prepare(const Scores& op) {
  const Scorer scorer(op);
  return {scorer.scratchBytes(), [scorer](std::byte* scratch) { scorer.run(scratch); }};
}

}  // namespace hipsort::cpu
