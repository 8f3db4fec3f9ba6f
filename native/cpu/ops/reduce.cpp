// One value a segment. A reducer gives the Partial of a block, joins those in order, and writes.
#include <array>
#include <limits>

#include "cpu/ops/blocked_sum.h"
#include "cpu/simd/dispatch.h"
#include "ops/reduce.h"

namespace hipsort::cpu {
namespace {

template <class Terms>
struct SumReducer {
  using Partial = typename Terms::Sum;
  Terms terms;
  MaskedKeys<typename Terms::Bits> input;
  IndexedMask valid;
  SumWriter writer;

  Partial of(Chunk block) const { return sumOf(terms, input, block); }
  static Partial join(Partial earlier, Partial later) { return earlier + later; }
  void write(Chunk segment, Partial sum) const {
    writer.write(segment.number, sum, valid.count(segment.first, segment.end()));
  }
};

// Finds the first piece that holds the least ordinal, and only then the place within that piece.
// Elements that don't count are read as the worst value.
template <class Key>
struct BestReducer {
  using T = Ordinal<Key>;
  using Buffer = typename MaskedKeys<Key>::Buffer;
  static constexpr size_t kPiece = MaskedKeys<Key>::kPiece;
  static constexpr size_t kLongestTiny = 16;

  struct Partial {
    T least;
    size_t first;
    size_t count;
  };

  KeyOrder<Key> order;
  MaskedKeys<Key> input;
  int32_t* indices;
  bool fromSegmentStart;

  Partial of(Chunk block) const {
    Partial best{std::numeric_limits<T>::max(), block.first, std::min<size_t>(block.count, 1)};
    Buffer buffer;
    if (block.count <= kLongestTiny) {
      const Key* keys = input.read(block.first, block.count, buffer);
      for (size_t i = 0; i < block.count; ++i) {
        const T ordinal = ordinalOf(keys[i], order);
        best.first = ordinal < best.least ? block.first + i : best.first;
        best.least = std::min(ordinal, best.least);
      }
      return best;
    }
    for (size_t first = block.first; first < block.end(); first += kPiece) {
      const size_t count = std::min(kPiece, block.end() - first);
      const T least =
          keyLoops<Key>().extent({input.read(first, count, buffer), count, order}).bounds.low;
      best = join(best, {least, first, count});
    }
    return best;
  }

  static Partial join(Partial earlier, Partial later) {
    return later.least < earlier.least ? later : earlier;
  }

  void write(Chunk segment, Partial best) const {
    if (best.count > 1) {
      std::array<T, kPiece> ordinals;
      Buffer buffer;
      keyLoops<Key>().encode({input.read(best.first, best.count, buffer), best.count, order},
                             ordinals.data());
      // Searching one short keeps the answer in the piece, even if another thread changed it.
      best.first += ordinalLoops<T>().findUpTo(ordinals.data(), best.count - 1, best.least);
    }
    // An element that doesn't count wins only where all that do have the worst value too.
    const size_t found = input.firstValid(best.first, segment.end());
    const size_t index = found - (fromSegmentStart ? segment.first : 0);
    indices[segment.number] = found == segment.end() ? -1 : static_cast<int32_t>(index);
  }
};

template <class Reducer>
Task reduceTask(const Segments& input, Reducer reducer) {
  using Partial = typename Reducer::Partial;
  const SegmentSchedule schedule = streamSchedule(input);
  const auto run = [=](const Segments& segments, std::byte* scratch) {
    const auto finish = [&](Chunk segment, const auto& partialOf) {
      Partial partial = partialOf(blockOf(segment, 0));
      for (size_t number = 1; number < blocksIn(segment.count); ++number) {
        partial = Reducer::join(partial, partialOf(blockOf(segment, number)));
      }
      reducer.write(segment, partial);
    };
    schedule.run(
        segments,
        [&](Chunk segment, size_t /*worker*/) {
          finish(segment, [&](Chunk block) { return reducer.of(block); });
        },
        [&](Chunk segment) {
          auto* partials = reinterpret_cast<Partial*>(scratch);
          forEachBlock(segment, schedule.threads,
                       [&](Chunk block) { partials[block.number] = reducer.of(block); });
          finish(segment, [&](Chunk block) { return partials[block.number]; });
        });
  };
  return segmentedTask(input, scratchFor<Partial>(blocksIn(input.longest)), run);
}

}  // namespace

Task prepare(const Reduce& op) {
  const Segments& input = op.input;
  if (op.kind == Reduction::Sum || op.kind == Reduction::Mean) {
    return withTerms(op, [&]<class Terms>(Terms terms) {
      return reduceTask(
          input,
          SumReducer<Terms>{terms, {input.data, op.valid.words, 0}, op.valid, SumWriter::of(op)});
    });
  }
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  return withUnsigned(bytesOf(input.dtype), [&]<class Key>(Key) {
    const Order order{.descending = op.kind == Reduction::ArgMax, .nanLast = op.nanLast};
    return reduceTask(
        input, BestReducer<Key>{KeyOrder<Key>::of(input.dtype, order, Zeros::Equal),
                                {input.data, op.valid.words, lastInOrder(input.dtype, order)},
                                static_cast<int32_t*>(op.results),
                                input.offsets == nullptr});
  });
}

}  // namespace hipsort::cpu
