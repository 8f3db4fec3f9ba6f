#include <atomic>

#include "cpu/ops/row_schedule.h"
#include "cpu/ops/sampling/prepare.h"

namespace hipsort::cpu {
namespace {

TopK prefixOf(const TopK& all, size_t row, size_t length) {
  TopK one = all;
  one.input = rowOf(all.input, row, length);
  one.k = std::min(all.k, length);
  one.values = static_cast<std::byte*>(all.values) + row * all.k * bytesOf(all.input.dtype);
  one.indices = all.indices + row * all.k;
  return one;
}

void selectRow(const PrefixTopK& op, size_t row, Workspace workspace) {
  const int32_t length = __atomic_load_n(op.lengths + row, __ATOMIC_RELAXED);
  const bool fits = static_cast<uint32_t>(length) <= op.topk.input.width;
  if (!fits) std::atomic_ref(*op.error).store(errorWordOf(length, BadValue::Length));
  const TopK one = prefixOf(op.topk, row, fits ? length : 0);
  if (one.k > 0) run(one, kAlone, workspace.scratch);
  std::fill(one.indices + one.k, one.indices + op.topk.k, -1);
  withUnsigned(bytesOf(one.input.dtype), [&]<class Key>(Key) {
    auto* values = static_cast<Key*>(one.values);
    std::fill(values + one.k, values + op.topk.k, static_cast<Key>(op.filler()));
  });
}

}  // namespace

Task prepareTask(const PrefixTopK& op) {
  const Rows& input = op.topk.input;
  const size_t rowBytes =
      input.width == 0 ? 0 : planUpTo(prefixOf(op.topk, 0, input.width)).scratchBytes;
  const auto schedule = RowSchedule::of(input.count, input.width * bytesOf(input.dtype), rowBytes);
  return {schedule.scratchBytes(), [=](std::byte* scratch) {
            schedule.run(scratch,
                        [&](size_t row, Workspace workspace) { selectRow(op, row, workspace); });
          }};
}

}  // namespace hipsort::cpu
