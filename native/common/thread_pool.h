// The process's one pool of CPU threads.
#pragma once

#include <cstddef>

#include "common/function_ref.h"

namespace hipsort {

inline constexpr size_t kMaxThreads = 1024;

// HIPSORT_THREADS, else the cores available, until setThreadCount. Throws if the variable is bad.
size_t threadCount();
void setThreadCount(size_t count);

// Runs body(task, worker) for each task below `tasks`, on at most `workers` threads with the caller
// among them. Calls that run at the same time have different `worker`s, each below `workers`.
// The caller never waits for another caller's tasks. `body` must not throw.
void parallelFor(size_t tasks, size_t workers, FunctionRef<void(size_t, size_t)> body);

// The same for a `body` that may throw. Later tasks are then skipped, and this throws what the
// lowest task did, so that the message doesn't depend on timing.
void parallelForOrThrow(size_t tasks, size_t workers, FunctionRef<void(size_t, size_t)> body);

}  // namespace hipsort
