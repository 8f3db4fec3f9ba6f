// Sorts short rows in batches that stay in the cache. Setting up a sort for each row would cost
// more than the sorting.
#pragma once

#include "cpu/ops/row_schedule.h"
#include "cpu/simd/dispatch.h"

namespace hipsort::cpu {

struct RowBatches {
  size_t rows;
  size_t width;
  size_t arrays = 1;
  size_t batchRows = roundUp(ceilDiv(kBatchKeys, width), kWidestLanes);
  // sortSideBySide() touches a vector after the last row.
  size_t arrayBytes = scratchFor<int64_t>(batchRows * width + kWidestLanes);
  RowSchedule schedule{ceilDiv(rows, batchRows),
                       threadsFor(rows* width, 2 * kSortedKeysPerThread, threadCount()),
                       arrays* arrayBytes};

  static constexpr size_t kBatchKeys = 2048;

  // Calls body(rows, scratch) for each batch. Each of the scratch's arrays has room for the
  // batch's keys, which the body writes there for sortEachRow().
  template <class Body>
  void run(std::byte* scratch, const Body& body) const {
    schedule.run(scratch, [&](size_t batch, Workspace workspace) {
      const size_t first = batch * batchRows;
      body(Chunk{batch, first, std::min(batchRows, rows - first)}, workspace.scratch);
    });
  }
};

// Rows that would leave many lanes idle are sorted one by one. Only the `wanted` columns need end
// up right.
template <class T>
void sortEachRow(T* data, size_t rows, size_t width, Bounds<size_t> wanted = {}) {
  wanted.high = std::min(wanted.high, width - 1);
  constexpr size_t kLanes = kWidestVectorBytes / sizeof(T);
  const size_t spare = width > 128 ? kLanes / 4 : kLanes / 2;
  const size_t together = std::min(rows, (rows + spare) / kLanes * kLanes);
  if (together > 0) ordinalLoops<T>().sortSideBySide(data, together, width, wanted);
  for (size_t row = together; row < rows; ++row)
    ordinalLoops<T>().sort({data + row * width, width});
}

}  // namespace hipsort::cpu
