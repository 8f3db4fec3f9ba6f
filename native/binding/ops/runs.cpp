// groupBy, unique and rank: a sort, a mask of where its runs of ties start, and that mask's set
// bits.
#include "binding/ops/counted.h"
#include "binding/ops/lexsort.h"
#include "binding/ops/segments.h"
#include "binding/ops/sorting.h"
#include "binding/ops/validity.h"

namespace hipsort::binding {
namespace {

// Marks where runs start in a flat sorted column, and also where the mask `earlier` has them start.
const uint32_t* markRuns(Pipeline& pipeline, const void* sorted, DType dtype, size_t length,
                         const uint32_t* valid = nullptr, const uint32_t* earlier = nullptr) {
  Compare op{{sorted, dtype, 1, length, length},
             Compare::With::Previous,
             {},
             pipeline.temporaryOf<uint32_t>(maskWords(length))};
  op.valid = valid;
  op.joined = earlier;
  pipeline.run(op);
  return op.mask;
}

// Lists the runs' starts in `size` + 1 slots, which end in the number of elements that are `kept`.
void listStarts(NonZero& op, int32_t* starts, size_t length, IndexedMask kept = {}) {
  op.indices = starts;
  op.slots = op.size + 1;
  op.filler = static_cast<int32_t>(length);
  op.fillerCounts = kept;
}

struct FoundRuns {
  const uint32_t* mask = nullptr;
  IndexedMask kept{};  // The elements that are in a run, before the sort.
  const void* sorted = nullptr;
  const int32_t* order = nullptr;
  Validity validity{};
};

FoundRuns findGroups(Pipeline& pipeline, const KeyColumns& keys, const View& order) {
  if (order.empty()) return {};
  const KeyColumns::Sorted sorted = keys.sort(pipeline, true, order.as<int32_t>());
  const Segments& rows = sorted.rows;
  void* inOrder = pipeline.temporary(std::ranges::max(keys.views, {}, &View::bytes).bytes());
  const uint32_t* heads = nullptr;
  for (size_t i = 0; i < keys.views.size(); ++i) {
    const Validity own = sorted.validities[i];
    const uint32_t* valid = nullptr;
    if (own.hasNulls()) {
      valid = keys.views.size() == 1
                  ? sortedMask(pipeline, rows, indexed(pipeline, own.valid, rows.length))
                  : reordered(pipeline, rows, order.as<int32_t>(), {own.valid}).valid;
    }
    reorder(pipeline, rows, order.as<int32_t>(), keys.views[i], inOrder);
    heads = markRuns(pipeline, inOrder, keys.views[i].dtype, rows.length, valid, heads);
  }
  pipeline.setValidity(order, Validity::ofPadding(sorted.presentInOrder));
  return {bothOf(pipeline, {heads}, {sorted.presentInOrder}, rows.length).valid, sorted.present};
}

struct GroupByCall {
  Arguments& call;
  std::vector<View> columns = call.firstList("columns");
  std::vector<Order> orders = call.orders(columns.size());
  Output outOrder = call.output("out.order");
  Output outOffsets = call.output("out.offsets");
  Output outFirst = call.output("out.first");
  Output outCounts = call.output("out.counts");
  CountArguments counted{call};

  void run() {
    requireFlat(columns.at(0), "to be grouped");
    const size_t length = rowsOf(columns[0]).width;
    const View order = call.make(outOrder, DType::Int32, Shape(length));
    auto find = [keys = KeyColumns{std::move(columns), std::move(orders)}, order](Pipeline& own) {
      return findGroups(own, keys, order);
    };
    counted.run(maskWords(length), length, std::move(find), [&](size_t size) {
      const View offsets = call.make(outOffsets, DType::Int32, Shape(size + 1));
      const View first = call.make(outFirst, DType::Int32, Shape(size));
      const View counts = call.make(outCounts, DType::Int32, first.shape);
      return [=](Pipeline& pipeline, const FoundRuns& found, NonZero starts) {
        listStarts(starts, offsets.as<int32_t>(), length, found.kept);
        pipeline.run(starts);
        if (size == 0) return;
        pipeline.run(DescribeRuns{starts.indices, size, counts.as<int32_t>(), rowsOf(order),
                                  ~uint64_t{0}, first.data});
        padAfterCount(pipeline, offsets, starts, 1);
        padAfterCount(pipeline, first, starts);
        padAfterCount(pipeline, counts, starts);
      };
    });
  }
};

FoundRuns findDistinct(Pipeline& pipeline, const SegmentedInput& input, bool wantsOrder) {
  const View& x = input.view();
  if (x.empty()) return {};
  const Segments& keys = input.segments();
  const Validity validity = input.validity(pipeline);
  const IndexedMask valid = indexed(pipeline, validity.valid, keys.length);
  void* sorted = pipeline.temporary(x.bytes());
  int32_t* order = nullptr;
  if (wantsOrder) {
    order = pipeline.temporaryOf<int32_t>(keys.length);
    runArgSort(pipeline, keys, {}, valid, order);
    reorder(pipeline, keys, order, x, sorted);
  } else {
    runSort(pipeline, keys, {}, valid.words, sorted);
  }
  const uint32_t* heads = markRuns(pipeline, sorted, x.dtype, keys.length);
  return {sortedMask(pipeline, keys, valid, heads), valid, sorted, order, validity};
}

struct DistinctLists {
  View x;
  View values;
  View counts;
  std::optional<View> inverse;

  void operator()(Pipeline& pipeline, const FoundRuns& found, NonZero starts) const {
    const size_t length = x.shape.length();
    listStarts(starts, pipeline.temporaryOf<int32_t>(starts.size + 1), length, found.kept);
    if (found.order != nullptr) starts.setBefore = pipeline.temporaryOf<uint32_t>(starts.words);
    pipeline.run(starts);
    if (!values.empty()) {
      const bool lostBits = length > 0 && !inverse && infoOf(x.dtype).kind == NumberKind::Float;
      pipeline.run(DescribeRuns{starts.indices,
                                starts.size,
                                counts.as<int32_t>(),
                                {found.sorted, x.dtype, 1, length, length},
                                0,
                                values.data,
                                lostBits ? x.data : nullptr,
                                found.kept.words});
      padAfterCount(pipeline, values, starts);
      padAfterCount(pipeline, counts, starts);
    }
    if (found.order == nullptr || !inverse) return;
    pipeline.run(Rank{segmentsOf(x),
                      found.order,
                      Ties::Dense,
                      0,
                      inverse->as<int32_t>(),
                      found.kept,
                      {found.mask, starts.setBefore}});
    pipeline.setValidity(*inverse, found.validity);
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
  std::optional<View> mask = call.optionalArray("mask");

  void run() const {
    requireFlat(x, "for unique; reshape it");
    SegmentedInput input(x, std::nullopt, mask);
    input.place(call);
    const size_t length = x.shape.length();
    const auto find = [input, wantsOrder = wantsInverse](Pipeline& pipeline) {
      return findDistinct(pipeline, input, wantsOrder);
    };
    counted.run(maskWords(length), length, find, [&](size_t size) {
      DistinctLists lists{x, call.make(outValues, x.dtype, Shape(size)),
                          call.make(outCounts, DType::Int32, Shape(size)), std::nullopt};
      if (wantsInverse) lists.inverse = call.make(outInverse, DType::Int32, x.shape);
      return lists;
    });
  }
};

void findTies(Pipeline& pipeline, const View& x, Rank& op) {
  const size_t length = op.segments.length;
  // Once their heads are known, the sorted elements make room for the runs' starts.
  void* room = pipeline.temporary(std::max(x.bytes(), (length + 1) * sizeof(int32_t)));
  reorder(pipeline, op.segments, op.order, x, room);
  NonZero starts{markRuns(pipeline, room, x.dtype, length), maskWords(length), length,
                 pipeline.temporaryOf<int32_t>(1), nullptr};
  starts.setBefore = pipeline.temporaryOf<uint32_t>(starts.words);
  if (op.ties != Ties::Dense) listStarts(starts, static_cast<int32_t*>(room), length);
  pipeline.run(starts);
  op.heads = {starts.mask, starts.setBefore};
  op.starts = starts.indices;
}

struct RankCall {
  Arguments& call;
  View x = call.first("x");
  Output out = call.output("out");
  Ties ties = static_cast<Ties>(call.choice("ties", {"min", "max", "dense", "ordinal"}));
  Order order = call.order("descending", false);
  std::optional<View> offsets = call.optionalArray("offsets", "integers");
  std::optional<View> mask = call.optionalArray("mask");

  void run() const {
    SegmentedInput input(x, offsets, mask);
    const size_t length =
        checkedCount("the number of elements in x", static_cast<double>(x.shape.length()),
                     kMaxWidth, "the most that rank takes at once");
    const View ranks = call.make(out, DType::Int32, x.shape);
    if (length == 0) return;
    input.place(call);
    call.plan([input, length, ties = ties, order = order, ranks](Pipeline& pipeline) {
      const Validity validity = input.validity(pipeline);
      auto* indices = pipeline.temporaryOf<int32_t>(length);
      Rank op{input.segments(),
              indices,
              ties,
              1,
              ranks.as<int32_t>(),
              indexed(pipeline, validity.valid, length)};
      runArgSort(pipeline, op.segments, order, op.valid, indices);
      if (ties != Ties::Ordinal) findTies(pipeline, input.view(), op);
      pipeline.run(op);
      pipeline.setValidity(ranks, validity);
    });
  }
};

const Export kGroupBy = exported<GroupByCall, Nulls::Handled>("groupBy");
const Export kUnique = exported<UniqueCall, Nulls::Handled>("unique");
const Export kRank = exported<RankCall, Nulls::Handled>("rank");

}  // namespace

}  // namespace hipsort::binding
