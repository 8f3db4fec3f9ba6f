// argmax and argmin, as the first place of the least ordinal.
#include <array>
#include <limits>

#include "cpu/ops/reduce.h"
#include "cpu/ops/row_schedule.h"

namespace hipsort::cpu {
namespace {

template <class Key>
class BestReducer {
 public:
  using T = Ordinal<Key>;
  static constexpr size_t kBatchRows = 256;

  struct Partial {
    T least;
    size_t position;
  };

  BestReducer(const Reduce& op, Order order)
      : op_(op),
        order_(KeyOrder<Key>::of(op.input.dtype, order, Zeros::Equal)),
        input_(op.input.data, op.valid.words, 0) {}

  Partial of(Chunk block) const {
    Least<T> found{std::numeric_limits<T>::max(), 0};
    if (block.count > 0) search(block.first, 1, block.count, &found);
    return {found.ordinal, block.first + found.column};
  }

  static Partial join(Partial earlier, Partial later) {
    return later.least < earlier.least ? later : earlier;
  }

  void write(Chunk segment, Partial best) const { store(segment, best.position); }

  // At most kBatchRows.
  void reduceRows(Chunk rows) const {
    const size_t width = op_.input.longest;
    std::array<Least<T>, kBatchRows> found;
    search(rows.first * width, rows.count, width, found.data());
    for (size_t row = rows.first; row < rows.end(); ++row) {
      store({row, row * width, width}, row * width + found[row - rows.first].column);
    }
  }

 private:
  void search(size_t first, size_t rows, size_t width, Least<T>* found) const {
    keyLoops<Key>().firstLeast(
        {static_cast<const Key*>(op_.input.data) + first, rows * width, order_},
        {op_.valid.words, first}, width, found);
  }

  // An element that doesn't count wins only where all that do have the worst value too.
  void store(Chunk segment, size_t best) const {
    const size_t found = input_.firstValid(best, segment.end());
    const size_t index = found - (op_.input.offsets == nullptr ? segment.first : 0);
    static_cast<int32_t*>(op_.results)[segment.number] =
        found == segment.end() ? -1 : static_cast<int32_t>(index);
  }

  Reduce op_;
  KeyOrder<Key> order_;
  MaskedKeys<Key> input_;
};

}  // namespace

Task prepareArgBest(const Reduce& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  const Segments& input = op.input;
  return withUnsigned(bytesOf(input.dtype), [&]<class Key>(Key) -> Task {
    const BestReducer<Key> reducer(
        op, {.descending = op.kind == Reduction::ArgMax, .nanLast = op.nanLast});
    if (input.offsets != nullptr || input.longest == 0 || input.longest > kBlockElements / 4)
      return reduceTask(input, reducer);
    const size_t batchRows = std::min(reducer.kBatchRows, kBlockElements / input.longest);
    const auto schedule = RowSchedule::of(ceilDiv(input.count, batchRows),
                                          batchRows * input.longest * sizeof(Key), 0);
    return {0, [=, rows = input.count](std::byte* scratch) {
              schedule.run(scratch, [&](size_t batch, Workspace /*workspace*/) {
                reducer.reduceRows(
                    {batch, batch * batchRows, std::min(batchRows, rows - batch * batchRows)});
              });
            }};
  });
}

}  // namespace hipsort::cpu
