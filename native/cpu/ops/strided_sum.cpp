// Adds whole rows onto a row of sums. The shape alone fixes the order of the additions, so a float
// sum has the same bits for any number of threads.
#include "ops/strided_sum.h"

#include <bit>

#include "cpu/ops/blocked_sum.h"
#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {
namespace {

// A tile is a block of rows, and as many of their columns as have room in the first-level cache.
template <class Terms>
class ColumnAdder {
 public:
  ColumnAdder(const StridedSum& op, Terms terms)
      : op_(op), addends_(Addends<Terms>::of(terms, op.reduce.input, op.reduce.valid.words)) {}

  size_t scratchBytes() const {
    return blocks_ > 1 ? scratchFor<Partial>(blocks_ * op_.results()) : 0;
  }

  void run(std::byte* scratch) const {
    auto* partials = reinterpret_cast<Partial*>(scratch);
    forEachChunk(op_.results() / op_.columns * blocks_ * across_, threads_, [&](Chunk tiles) {
      vectorized([&] {
        for (size_t tile = tiles.first; tile < tiles.end(); ++tile) sumTile(tile, partials);
      });
    });
    if (blocks_ == 1) return;
    streamChunks<Partial>(op_.results(), threads_, [&](Chunk results) {
      for (size_t block = 1; block < blocks_; ++block) {
        const Partial* later = partials + block * op_.results();
        for (size_t i = results.first; i < results.end(); ++i) partials[i].add(later[i]);
      }
      for (size_t i = results.first; i < results.end(); ++i) {
        writer_.write(i, partials[i].sum, partials[i].count);
      }
    });
  }

 private:
  using Lanes = ColumnSums<Terms>;
  using Sum = typename Terms::Sum;
  using Partial = CountedSum<Sum>;

  static constexpr size_t kStepsPerBlock = 1024;
  // Shorter rows are added several at a step, side by side, so that they fill vectors.
  static constexpr size_t kLeastStep = 128;

  [[gnu::always_inline]] static Sum sumAt(const Lanes& lanes, size_t i) {
    if constexpr (std::is_same_v<Sum, WideSum>) {
      return {lanes.sums[i], static_cast<int64_t>(lanes.uppers[i])};
    } else {
      return lanes.sums[i];
    }
  }

  [[gnu::always_inline]] void sumTile(size_t tile, Partial* partials) const {
    constexpr bool kIsWide = std::is_same_v<Sum, WideSum>;
    const size_t batch = tile / across_ / blocks_;
    const size_t block = tile / across_ % blocks_;
    const size_t left = tile % across_ * Lanes::kColumns;
    const size_t width = std::min(Lanes::kColumns, op_.columns - left);
    const size_t top = block * blockRows_;
    const size_t height = std::min(blockRows_, op_.rows() - top);
    const size_t used = std::min(stepRows_, height) * width;

    Lanes lanes;
    lanes.areCounted = addends_.valid != nullptr && writer_.isMean;
    lanes.areUnset = true;
    if (!lanes.areCounted && (writer_.isMean || blocks_ > 1))
      std::fill_n(lanes.counts, used, height);
    const size_t start = (batch * op_.rows() + top) * op_.columns + left;
    const size_t stride = stepRows_ * op_.columns;
    const size_t steps = height / stepRows_;
    const auto addRows = sumLoops<Terms>().addRows;
    addRows(addends_, {start, stepRows_ * width, steps, stride}, lanes);
    if (height % stepRows_ != 0)
      addRows(addends_, {start + steps * stride, height % stepRows_ * width}, lanes);
    for (size_t half = stepRows_ / 2 * width; half >= width; half /= 2) {
      for (size_t i = half; i < std::min(2 * half, used); ++i) {
        lanes.sums[i - half] += lanes.sums[i];
        if (kIsWide) lanes.uppers[i - half] += lanes.uppers[i];
        if (lanes.areCounted) lanes.counts[i - half] += lanes.counts[i];
      }
    }

    const size_t first = block * op_.results() + batch * op_.columns + left;
    if (blocks_ > 1) {
      for (size_t i = 0; i < width; ++i) partials[first + i] = {sumAt(lanes, i), lanes.counts[i]};
      return;
    }
    writeSums(
        writer_, first, width, [&](size_t i) { return sumAt(lanes, i); },
        [&](size_t i) { return lanes.counts[i]; });
  }

  StridedSum op_;
  Addends<Terms> addends_;
  SumWriter writer_ = SumWriter::of(op_.reduce);
  size_t stepRows_ = std::bit_ceil(ceilDiv(kLeastStep, op_.columns));
  size_t blockRows_ = kStepsPerBlock * stepRows_;
  size_t blocks_ = ceilDiv(op_.rows(), blockRows_);
  size_t across_ = ceilDiv(op_.columns, Lanes::kColumns);
  size_t threads_ =
      threadsFor(op_.reduce.input.length * sizeof(float), kStreamedBytesPerThread, threadCount());
};

}  // namespace

Task prepare(const StridedSum& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  return withTerms(op.reduce, [&](auto terms) {
    const ColumnAdder adder(op, terms);
    return Task{adder.scratchBytes(), [adder](std::byte* scratch) { adder.run(scratch); }};
  });
}

}  // namespace hipsort::cpu
