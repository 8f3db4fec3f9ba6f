// Shares rows among threads: they take whole rows, or all work on one row after another.
#pragma once

#include "cpu/runtime/task.h"
#include "cpu/runtime/workspace.h"
#include "ops/rows.h"

namespace hipsort::cpu {

inline Rows rowOf(const Rows& rows, size_t row, size_t width) {
  const auto* data = static_cast<const std::byte*>(rows.data);
  return {data + row * rows.stride * bytesOf(rows.dtype), rows.dtype, 1, width, width};
}

struct RowSchedule {
  size_t rows;
  size_t threads;   // As many rows as this are worked on at once.
  size_t rowBytes;  // The scratch of each.
  size_t threadsPerRow = 1;

  // One thread a row. `work` is a row's, in bytes that could be read in the same time.
  static RowSchedule of(size_t rows, size_t work, size_t rowBytes) {
    const size_t useful = threadsFor(rows * work, kStreamedBytesPerThread, threadCount());
    return {rows, std::min(useful, rows), rowBytes};
  }

  size_t scratchBytes() const { return threads * rowBytes; }

  // Calls body(row, workspace).
  template <class Body>
  void run(std::byte* scratch, const Body& body) const {
    // Several batches for each thread, since rows and cores differ in speed.
    const size_t batches = std::min(rows, threads == 1 ? 1 : 8 * threads);
    parallelFor(batches, threads, [&](size_t number, size_t worker) {
      const Chunk batch = Chunk::of(rows, batches, number);
      for (size_t row = batch.first; row < batch.end(); ++row) {
        body(row, Workspace{threadsPerRow, scratch + worker * rowBytes});
      }
    });
  }
};

}  // namespace hipsort::cpu
