// Sums and means of segments.
#include "cpu/ops/reduce.h"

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

}  // namespace

Task prepare(const Reduce& op) {
  if (op.kind == Reduction::ArgMax || op.kind == Reduction::ArgMin) return prepareArgBest(op);
  return withTerms(op, [&]<class Terms>(Terms terms) {
    return reduceTask(
        op.input,
        SumReducer<Terms>{terms, {op.input.data, op.valid.words, 0}, op.valid, SumWriter::of(op)});
  });
}

}  // namespace hipsort::cpu
