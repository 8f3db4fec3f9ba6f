// groupBy, unique and rank: a sort, a mask of where its runs of ties start, and that mask's set
// bits.
#include "binding/ops/counted.h"
#include "binding/ops/lexsort.h"
#include "binding/ops/segments.h"
#include "ops/operation.h"

namespace hipsort::binding {
namespace {

template <class T>
T* temporaryOf(Call& call, size_t length) {
  return static_cast<T*>(call.temporary(std::max<size_t>(length, 1) * sizeof(T)));
}

// Only bad offsets leave an order with such an index, and their own error comes first.
[[noreturn]] void failOrder(int32_t index, uint32_t /*kind*/, size_t /*limit*/) {
  fail(ErrorCode::OutOfRange, "the sort failed, and gave the index ", index);
}

// Where runs start, among `length` sorted elements. Each column that is added cuts them further.
class RunHeads {
 public:
  RunHeads(Call& call, size_t length)
      : call_(call), length_(length), mask_(temporaryOf<uint32_t>(call, words())) {}

  const uint32_t* mask() const { return mask_; }
  size_t words() const { return ceilDiv(length_, kMaskBits); }

  void add(const void* sorted, DType dtype) {
    Compare op{{sorted, dtype, 1, length_, length_}, Compare::With::Previous, {}, mask_};
    if (std::exchange(started_, true)) op.joined = mask_;
    call_.run(op);
  }

  // `sorted` is room for the column in that order.
  void add(const Rows& column, const int32_t* order, void* sorted) {
    if (orderError_ == nullptr) orderError_ = call_.errorWord({failOrder, 0});
    call_.run(Gather{column, order, column.width, sorted, orderError_});
    add(sorted, column.dtype);
  }

  // Lists the starts in `size` + 1 slots, which end in the length.
  void listIn(NonZero& op, int32_t* starts) const {
    op.indices = starts;
    op.slots = op.size + 1;
    op.filler = static_cast<int32_t>(length_);
  }

 private:
  Call& call_;
  size_t length_;
  uint32_t* mask_;
  bool started_ = false;
  ErrorWord* orderError_ = nullptr;
};

struct GroupByCall {
  Arguments& call;
  std::vector<View> columns = call.firstList("columns");
  std::vector<Order> orders = call.orders(columns.size());
  Output outOrder = call.output("out.order");
  Output outOffsets = call.output("out.offsets");
  Output outFirst = call.output("out.first");
  Output outCounts = call.output("out.counts");
  CountArguments counted{call};

  void run() const {
    requireFlat(columns.at(0), "to be grouped");
    const size_t length = rowsOf(columns[0]).width;
    const View order = call.make(outOrder, DType::Int32, Shape(length));
    RunHeads heads(call, length);
    if (length > 0) {
      runLexSort(call, columns, orders, order.as<int32_t>());
      void* sorted = call.temporary(std::ranges::max(columns, {}, &View::bytes).bytes());
      for (const View& column : columns) heads.add(rowsOf(column), order.as<int32_t>(), sorted);
    }
    NonZero starts = counted.start(heads.mask(), heads.words(), length);
    heads.listIn(starts, call.make(outOffsets, DType::Int32, Shape(starts.size + 1)).as<int32_t>());
    const View first = call.make(outFirst, DType::Int32, Shape(starts.size));
    const View counts = call.make(outCounts, DType::Int32, first.shape);
    call.run(starts);
    if (first.empty()) return;
    call.run(DescribeRuns{starts.indices, starts.size, counts.as<int32_t>(), rowsOf(order),
                          ~uint64_t{0}, first.data});
  }
};

struct UniqueCall {
  Arguments& call;
  View x = call.first("x");
  Output outValues = call.output("out.values", "x");
  Output outCounts = call.output("out.counts");
  Output outInverse = call.output("out.inverse");
  CountArguments counted{call};
  bool wantsInverse = call.boolean("inverse", false);

  void run() const {
    requireFlat(x, "for unique; reshape it");
    const Rows input = rowsOf(x);
    const size_t length = input.width;
    void* sorted = temporaryOf<std::byte>(call, x.bytes());
    RunHeads heads(call, length);
    int32_t* order = nullptr;
    if (length > 0 && wantsInverse) {
      order = temporaryOf<int32_t>(call, length);
      call.run(ArgSort{input, {}, order});
      heads.add(input, order, sorted);
    } else if (length > 0) {
      call.run(Sort{input, {}, sorted});
      heads.add(sorted, x.dtype);
    }
    NonZero starts = counted.start(heads.mask(), heads.words(), length);
    heads.listIn(starts, temporaryOf<int32_t>(call, starts.size + 1));
    if (order != nullptr) starts.setBefore = temporaryOf<uint32_t>(call, heads.words());
    const View values = call.make(outValues, x.dtype, Shape(starts.size));
    const View counts = call.make(outCounts, DType::Int32, values.shape);
    auto* inverse =
        wantsInverse ? call.make(outInverse, DType::Int32, x.shape).as<int32_t>() : nullptr;
    call.run(starts);
    if (!values.empty()) {
      const bool lostBits =
          length > 0 && !wantsInverse && infoOf(x.dtype).kind == NumberKind::Float;
      call.run(DescribeRuns{starts.indices,
                            starts.size,
                            counts.as<int32_t>(),
                            {sorted, x.dtype, 1, length, length},
                            0,
                            values.data,
                            lostBits ? x.data : nullptr});
    }
    if (order == nullptr) return;
    call.run(Rank{SegmentedInput(x, std::nullopt).segments(call), order, Ties::Dense, 0, inverse,
                  heads.mask(), starts.setBefore});
  }
};

struct RankCall {
  Arguments& call;
  View x = call.first("x");
  Output out = call.output("out");
  Ties ties = static_cast<Ties>(call.choice("ties", {"min", "max", "dense", "ordinal"}));
  Order order = call.order("descending", false);
  std::optional<View> offsets = call.optionalArray("offsets", "integers");

  void run() const {
    const SegmentedInput input(x, offsets);
    const size_t length =
        checkedCount("the number of elements in x", static_cast<double>(x.shape.length()),
                     kMaxWidth, "the most that rank takes at once");
    auto* ranks = call.make(out, DType::Int32, x.shape).as<int32_t>();
    if (length == 0) return;
    auto* indices = temporaryOf<int32_t>(call, length);
    Rank op{input.segments(call), indices, ties, 1, ranks};
    if (offsets) {
      call.run(RaggedSort{
          .input = op.segments, .order = order, .zeros = Zeros::Equal, .indices = indices});
    } else {
      call.run(ArgSort{rowsOf(x), order, indices});
    }
    if (ties != Ties::Ordinal) findRuns(op);
    call.run(op);
  }

  void findRuns(Rank& op) const {
    const size_t length = op.segments.length;
    RunHeads heads(call, length);
    // Once their heads are known, the sorted elements make room for the runs' starts.
    void* room = call.temporary(std::max(x.bytes(), (length + 1) * sizeof(int32_t)));
    heads.add(rowsOf(x), op.order, room);
    NonZero starts{heads.mask(), heads.words(), length, temporaryOf<int32_t>(call, 1), nullptr};
    starts.setBefore = temporaryOf<uint32_t>(call, heads.words());
    if (ties != Ties::Dense) heads.listIn(starts, static_cast<int32_t*>(room));
    call.run(starts);
    op.heads = heads.mask();
    op.headsBefore = starts.setBefore;
    op.starts = starts.indices;
  }
};

const Export kGroupBy = exported<GroupByCall>("groupBy");
const Export kUnique = exported<UniqueCall>("unique");
const Export kRank = exported<RankCall>("rank");

}  // namespace

}  // namespace hipsort::binding
