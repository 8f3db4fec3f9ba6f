// Sorts short rows in batches that stay in the cache. Setting up a sort for each row would cost
// more than the sorting.
#pragma once

#include <algorithm>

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

// A network takes as long on any keys, so wider rows are worth a look first.
inline constexpr size_t kWidestSortedBlindly = 128;

// It stops, with false, at the first row that neither rises nor falls.
template <class T>
bool putMonotoneRowsInOrder(T* data, size_t rows, size_t width) {
  for (T* row = data; row < data + rows * width; row += width) {
    const Trend trend = trendOf(ordinalsAsKeys(row, width));
    if (trend == Trend::Mixed) return false;
    if (trend == Trend::Falling) std::reverse(row, row + width);
  }
  return true;
}

// Whether most of a row is likely to be one value or two, which a quicksort finishes at once.
template <class T>
bool isMostlyTied(const T* row, size_t width) {
  constexpr size_t kPairs = 16;
  size_t ties = 0;
  for (size_t i = 0; i < kPairs; ++i)
    ties += row[i * (width / kPairs)] == row[width - 1 - i] ? 1 : 0;
  return ties >= kPairs / 4;
}

// Rows that would leave many lanes idle are sorted one by one. Only the `wanted` columns need end
// up right.
template <class T>
void sortEachRow(T* data, size_t rows, size_t width, Bounds<size_t> wanted = {},
                 Upcoming upcoming = {}) {
  wanted.high = std::min(wanted.high, width - 1);
  constexpr size_t kLanes = kWidestVectorBytes / sizeof(T);
  const size_t spare = width > 128 ? kLanes / 4 : kLanes / 2;
  size_t together = std::min(rows, (rows + spare) / kLanes * kLanes);
  if (width > kWidestSortedBlindly) {
    if (putMonotoneRowsInOrder(data, rows, width)) return;
    if (width > 256 && isMostlyTied(data, width)) together = 0;
  }
  if (together > 0) ordinalLoops<T>().sortSideBySide(data, together, width, wanted, upcoming);
  for (size_t row = together; row < rows; ++row)
    ordinalLoops<T>().sort({data + row * width, width});
}

}  // namespace hipsort::cpu
