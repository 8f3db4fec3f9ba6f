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

// Room for what FindRuns gives of `x`, but for its order.
FindRuns roomForRuns(Pipeline& pipeline, const View& x, Order order, int32_t* indices) {
  const size_t length = x.shape.length();
  // Once their heads are known, the sorted elements may make room for the runs' starts.
  return {{},
          order,
          pipeline.temporaryOf<uint32_t>(maskWords(length)),
          pipeline.temporary(
              std::max(x.bytes(), indices != nullptr ? (length + 1) * sizeof(int32_t) : 0)),
          indices};
}

// Lets `find` write the ranks, where it can do that without the order.
void offerRanks(Pipeline& pipeline, FindRuns& find, Rank& rank) {
  rank.ranked = find.ranked = pipeline.temporaryOf<uint32_t>(1);
  find.rank = rank;
}

struct FoundRuns {
  const uint32_t* mask = nullptr;
  IndexedMask kept{};  // The elements that are in a run, before the sort.
  const void* sorted = nullptr;
  std::optional<Rank> inverse{};      // All but its heads.
  std::optional<FindRuns> pending{};  // What find() has left for list() to run.

  // A call on typed arrays needs the runs' count to size its lists. A device knows `size` already,
  // so it may find and list them in one step.
  void find(Pipeline& pipeline, const View& x, IndexedMask valid, FindRuns op) {
    if (!x.resident || valid.words != nullptr)
      return runFindRuns(pipeline, segmentsOf(x), valid, op);
    op.input = rowsOf(x);
    pending = op;
  }

  void list(Pipeline& pipeline, const ListRuns& op) const {
    pipeline.run(pending ? Work(FindAndListRuns{*pending, op}) : Work(op));
  }
};

FoundRuns findGroups(Pipeline& pipeline, const KeyColumns& keys, const View& order) {
  if (order.empty()) return {};
  const View& x = keys.views[0];
  const Validity ofFirst = keys.views.size() == 1 ? pipeline.validityOf(x) : Validity{};
  if (keys.views.size() == 1 && ofFirst.present == nullptr) {
    const FindRuns find = roomForRuns(pipeline, x, keys.orders[0], order.as<int32_t>());
    FoundRuns found{find.heads};
    found.find(pipeline, x, indexed(pipeline, ofFirst.valid, x.shape.length()), find);
    return found;
  }
  const KeyColumns::Sorted sorted = keys.sort(pipeline, true, order.as<int32_t>());
  const Segments& rows = sorted.rows;
  void* inOrder = pipeline.temporary(std::ranges::max(keys.views, {}, &View::bytes).bytes());
  const uint32_t* heads = nullptr;
  for (size_t i = 0; i < keys.views.size(); ++i) {
    const Validity own = sorted.validities[i];
    const uint32_t* valid = own.hasNulls()
                                ? reordered(pipeline, rows, order.as<int32_t>(), {own.valid}).valid
                                : nullptr;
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
        found.list(pipeline,
                   {starts, {counts.as<int32_t>(), rowsOf(order), ~uint64_t{0}, first.data}});
        if (size == 0) return;
        padAfterCount(pipeline, offsets, starts, 1);
        padAfterCount(pipeline, first, starts);
        padAfterCount(pipeline, counts, starts);
      };
    });
  }
};

FoundRuns findDistinct(Pipeline& pipeline, const SegmentedInput& input,
                       const std::optional<View>& inverse) {
  const View& x = input.view();
  if (x.empty()) return {};
  const Segments& keys = input.segments();
  const Validity validity = input.validity(pipeline);
  const IndexedMask valid = indexed(pipeline, validity.valid, keys.length);
  FindRuns find =
      roomForRuns(pipeline, x, {}, inverse ? pipeline.temporaryOf<int32_t>(keys.length) : nullptr);
  find.wantsValues = true;
  std::optional<Rank> rank;
  if (inverse) {
    rank = {segmentsOf(x), find.indices, Ties::Dense, 0, inverse->as<int32_t>(), valid};
    offerRanks(pipeline, find, *rank);
    pipeline.setValidity(*inverse, validity);
  }
  FoundRuns found{nullptr, valid, find.sorted, rank};
  found.find(pipeline, x, valid, find);
  found.mask = sortedMask(pipeline, keys, valid, find.heads);
  return found;
}

struct DistinctLists {
  View x;
  View values;
  View counts;

  void operator()(Pipeline& pipeline, FoundRuns found, NonZero starts) const {
    const size_t length = x.shape.length();
    listStarts(starts, nullptr, length, found.kept);
    if (found.inverse) starts.setBefore = pipeline.temporaryOf<uint32_t>(starts.words);
    const bool lostBits = length > 0 && infoOf(x.dtype).kind == NumberKind::Float;
    found.list(pipeline, {starts,
                          {counts.as<int32_t>(),
                           {found.sorted, x.dtype, 1, length, length},
                           0,
                           values.data,
                           lostBits ? x.data : nullptr,
                           found.kept.words}});
    if (!values.empty()) {
      padAfterCount(pipeline, values, starts);
      padAfterCount(pipeline, counts, starts);
    }
    if (!found.inverse) return;
    found.inverse->heads = {found.mask, starts.setBefore};
    pipeline.run(*found.inverse);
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
    std::optional<View> inverse;
    if (wantsInverse) inverse = call.make(outInverse, DType::Int32, x.shape);
    const auto find = [input, inverse](Pipeline& pipeline) {
      return findDistinct(pipeline, input, inverse);
    };
    counted.run(maskWords(length), length, find, [&](size_t size) {
      return DistinctLists{x, call.make(outValues, x.dtype, Shape(size)),
                           call.make(outCounts, DType::Int32, Shape(size))};
    });
  }
};

// Sorts into `indices`, and gives `op` the runs of ties.
void findTies(Pipeline& pipeline, const View& x, Order order, int32_t* indices, Rank& op) {
  const size_t length = op.segments.length;
  FindRuns find = roomForRuns(pipeline, x, order, indices);
  if (op.segments.offsets == nullptr) {
    offerRanks(pipeline, find, op);
    runFindRuns(pipeline, op.segments, op.valid, find);
  } else {
    runArgSort(pipeline, op.segments, order, op.valid, indices);
    reorder(pipeline, op.segments, indices, x, find.sorted);
    find.input = {nullptr, x.dtype, 1, length, length};
    pipeline.run(find.marking());
  }
  NonZero starts{find.heads, maskWords(length), length, pipeline.temporaryOf<int32_t>(1), nullptr};
  starts.setBefore = pipeline.temporaryOf<uint32_t>(starts.words);
  if (op.ties != Ties::Dense) listStarts(starts, static_cast<int32_t*>(find.sorted), length);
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
      if (ties == Ties::Ordinal) {
        runArgSort(pipeline, op.segments, order, op.valid, indices);
      } else {
        findTies(pipeline, input.view(), order, indices, op);
      }
      pipeline.run(op);
      pipeline.setValidity(ranks, validity);
    });
  }
};

const Export kGroupBy = exported<GroupByCall, Nulls::Handled, Copies::All>("groupBy");
const Export kUnique = exported<UniqueCall, Nulls::Handled, Copies::All>("unique");
const Export kRank = exported<RankCall, Nulls::Handled, Copies::All>("rank");

}  // namespace

}  // namespace hipsort::binding
