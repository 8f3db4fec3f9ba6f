// Sums and means of segments.
#include "cpu/ops/reduce.h"

#include <array>

#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {
namespace {

template <class Terms>
struct SumReducer {
  using Partial = typename Terms::Sum;
  Addends<Terms> addends;
  IndexedMask valid;
  SumWriter writer;

  Partial of(Chunk block) const { return sumOf(addends, block); }
  static Partial join(Partial earlier, Partial later) { return earlier + later; }
  void write(Chunk segment, Partial sum) const {
    writer.write(segment.number, sum, valid.count(segment.first, segment.end()));
  }

  void reduceRows(const Segments& input, Chunk rows) const {
    std::array<Partial, kMostReducedRows> sums;
    sumLoops<Terms>().sumRows(addends, rangeOf(input, rows), sums.data());
    vectorized([&] {
      const auto sumAt = [&](size_t i) { return sums[i]; };
      if (input.offsets == nullptr && valid.words == nullptr)
        return writeSums(writer, rows.first, rows.count, sumAt,
                         [width = input.longest](size_t) { return width; });
      const auto lengthAt = [counted = valid, input, rows](size_t i) {
        return counted.count(input.boundary(rows.first + i), input.boundary(rows.first + i + 1));
      };
      writeSums(writer, rows.first, rows.count, sumAt, lengthAt);
    });
  }
};

}  // namespace

Task prepare(const Reduce& op) {
  if (op.kind == Reduction::ArgMax || op.kind == Reduction::ArgMin) return prepareArgBest(op);
  return withTerms(op, [&]<class Terms>(Terms terms) {
    return reduceTask(
        op.input, SumReducer<Terms>{Addends<Terms>::of(terms, op.input, op.valid.words), op.valid,
                                    SumWriter::of(op)});
  });
}

}  // namespace hipsort::cpu
