// A sort, and a look at each element's neighbour.
#include "cpu/ops/prepare.h"
#include "ops/runs.h"

namespace hipsort::cpu {

Task prepare(const FindRuns& op) {
  const Rows& input = op.input;
  const Task sort = op.indices != nullptr ? prepare(ArgSort{input, op.order, op.indices})
                                          : prepare(Sort{input, op.order, op.sorted});
  const Task mark = prepare(op.marking());
  // An argsort's indices are all good, so nothing writes the error word.
  static ErrorWord unused;
  const Task gather = op.indices != nullptr
                          ? prepare(Gather{input, op.indices, input.width, op.sorted, &unused})
                          : Task{0, [](std::byte* /*scratch*/) {}};
  return {std::max({sort.scratchBytes, gather.scratchBytes, mark.scratchBytes}),
          [=](std::byte* scratch) {
            sort.run(scratch);
            gather.run(scratch);
            mark.run(scratch);
            if (op.ranked != nullptr) *op.ranked = 0;
          }};
}

}  // namespace hipsort::cpu
