#include "binding/ops/lexsort.h"

#include <algorithm>

#include "binding/arguments.h"
#include "binding/ops/segments.h"
#include "binding/ops/sorting.h"
#include "binding/ops/validity.h"

namespace hipsort::binding {

KeyColumns::Sorted KeyColumns::sort(Pipeline& pipeline, bool paddingLast, int32_t* indices) const {
  Sorted sorted{segmentsOf(views[0]), {}, {}, nullptr};
  const size_t length = sorted.rows.length;
  Validity padding;
  for (const View& view : views) {
    const Validity own = sorted.validities.emplace_back(pipeline.validityOf(view));
    padding = bothOf(pipeline, padding, Validity::ofPadding(own.present), length);
  }
  // Where all the columns come through one filter, that is where padding goes anyway.
  const bool comesLast = std::ranges::all_of(
      sorted.validities, [&](Validity own) { return own.valid == padding.present; });
  const Validity ahead = paddingLast && !comesLast ? padding : Validity{};
  std::vector<KeyColumn> columns;
  for (size_t i = 0; i < views.size(); ++i) {
    columns.push_back({{views[i].data, views[i].dtype, orders[i]},
                       bothOf(pipeline, sorted.validities[i], ahead, length).valid});
  }
  runLexSort(pipeline, columns, sorted.rows, ahead.present, indices);
  paddingLast |= comesLast;
  if (paddingLast) sorted.present = indexed(pipeline, padding.present, length);
  sorted.presentInOrder = paddingLast ? sortedMask(pipeline, sorted.rows, sorted.present)
                                      : reordered(pipeline, sorted.rows, indices, padding).present;
  return sorted;
}

namespace {

struct LexSortCall {
  Arguments& call;
  std::vector<View> columns = call.firstList("columns");
  std::vector<Order> orders = call.orders(columns.size());
  Output out = call.output("out");

  void run() {
    rowsOf(columns.at(0));  // It refuses a shape without rows.
    const View indices = call.make(out, DType::Int32, columns[0].shape);
    if (indices.empty()) return;
    call.plan([keys = KeyColumns{std::move(columns), std::move(orders)}, indices](Pipeline& own) {
      const auto sorted = keys.sort(own, false, indices.as<int32_t>());
      own.setValidity(indices, Validity::ofPadding(sorted.presentInOrder));
    });
  }
};

const Export kLexSort = exported<LexSortCall, Nulls::Handled, Copies::All>("lexsort");

}  // namespace

}  // namespace hipsort::binding
