#include "tables/tasks.h"

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "common/portable.h"
#include "common/thread_pool.h"
#include "tables/stepped_job.h"

namespace hipsort::tables {

size_t blocksOf(size_t rows) { return ceilDiv(rows, kBlockRows); }

Block blockAt(size_t number, size_t length, size_t blockLength) {
  return {number, number * blockLength, std::min(length, (number + 1) * blockLength)};
}

Tasks::Tasks(const uint8_t* stop) : stop_(stop), threads_(threadCount()) {}

Tasks::Tasks(SteppedJob& job) : stepped_(&job), threads_(threadCount()) {}

Tasks Tasks::limitedTo(size_t threads) const {
  Tasks fewer = *this;
  fewer.threads_ = std::clamp<size_t>(threads, 1, threads_);
  return fewer;
}

void Tasks::throwIfStopped() const {
  if (stop_ != nullptr && __atomic_load_n(stop_, __ATOMIC_RELAXED) != 0) {
    throw std::runtime_error("the job was stopped");
  }
}

void Tasks::run(size_t count, FunctionRef<void(size_t, size_t)> body) const {
  if (stepped_ != nullptr) return runInSteps(count, body);
  parallelForOrThrow(count, threads_, [&](size_t task, size_t worker) {
    throwIfStopped();
    body(task, worker);
  });
}

void Tasks::runInSteps(size_t count, FunctionRef<void(size_t, size_t)> body) const {
  // A round of tasks takes a fraction of a step, and grows or shrinks to stay so.
  size_t round = threads_;
  for (size_t first = 0; first < count;) {
    stepped_->yield();
    const size_t tasks = std::min(round, count - first);
    const auto start = std::chrono::steady_clock::now();
    parallelForOrThrow(tasks, threads_,
                       [&](size_t task, size_t worker) { body(first + task, worker); });
    const bool wasQuick = std::chrono::steady_clock::now() - start < std::chrono::milliseconds(1);
    round = wasQuick ? 2 * round : std::max(threads_, round / 2);
    first += tasks;
  }
}

void Tasks::inBlocks(size_t length, FunctionRef<void(Block)> body, size_t blockLength) const {
  run(ceilDiv(length, blockLength),
      [&](size_t number, size_t /*worker*/) { body(blockAt(number, length, blockLength)); });
}

}  // namespace hipsort::tables
