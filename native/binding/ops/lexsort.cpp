#include "binding/ops/lexsort.h"

#include "binding/arguments.h"
#include "ops/operation.h"

namespace hipsort::binding {

void runLexSort(Call& call, std::span<const View> columns, std::span<const Order> orders,
                int32_t* indices) {
  const Rows rows = rowsOf(columns[0]);
  if (columns.size() == 1) return call.run(ArgSort{rows, orders[0], indices});
  LexSort op{{}, rows.count, rows.width, indices};
  for (size_t i = 0; i < columns.size(); ++i)
    op.columns.push_back({columns[i].data, columns[i].dtype, orders[i]});
  call.run(op);
}

namespace {

struct LexSortCall {
  Arguments& call;
  std::vector<View> columns = call.firstList("columns");
  std::vector<Order> orders = call.orders(columns.size());
  Output out = call.output("out");

  void run() const {
    const View& first = columns.at(0);
    const Rows rows = rowsOf(first);
    auto* indices = call.make(out, DType::Int32, first.shape).as<int32_t>();
    if (rows.count > 0 && rows.width > 0) runLexSort(call, columns, orders, indices);
  }
};

const Export kLexSort = exported<LexSortCall>("lexsort");

}  // namespace

}  // namespace hipsort::binding
