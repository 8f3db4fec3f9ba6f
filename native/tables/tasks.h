// Spreads one job's loops over the CPU's threads, and ends them early when its caller gives up.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/function_ref.h"

namespace hipsort::tables {

// Positions `first` to `end - 1`, which are the block of that `number`.
struct Block {
  size_t number;
  size_t first;
  size_t end;
};

// A multiple of 64, so that no two blocks write to one word of a bitmap.
inline constexpr size_t kBlockRows = size_t{1} << 14;

size_t blocksOf(size_t rows);
Block blockAt(size_t number, size_t length, size_t blockLength = kBlockRows);

class SteppedJob;

class Tasks {
 public:
  // Another thread may set `*stop`. It may be null.
  explicit Tasks(const uint8_t* stop);
  // Loops pause between two tasks whenever a step of `job` is over.
  explicit Tasks(SteppedJob& job);

  size_t threads() const { return threads_; }
  Tasks limitedTo(size_t threads) const;
  void throwIfStopped() const;

  // Calls body(task, worker), where `worker` is below threads(). It may throw.
  void run(size_t count, FunctionRef<void(size_t, size_t)> body) const;
  void inBlocks(size_t length, FunctionRef<void(Block)> body,
                size_t blockLength = kBlockRows) const;

 private:
  void runInSteps(size_t count, FunctionRef<void(size_t, size_t)> body) const;

  const uint8_t* stop_ = nullptr;
  SteppedJob* stepped_ = nullptr;
  size_t threads_;
};

}  // namespace hipsort::tables
