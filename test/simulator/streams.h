// One host thread plays the GPU. It serves the streams in random order, each stream in its own.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>

#include "hip/hip_runtime_api.h"

namespace simulator {

using Work = std::function<void()>;

// One recording of an event.
struct Mark {
  std::atomic<bool> reached = false;
  std::chrono::steady_clock::time_point time;
};

// Queues the work, or adds it to the graph that the stream captures. A lost device drops it.
hipError_t enqueue(hipStream_t stream, Work work, std::shared_ptr<Mark> after = nullptr);

// An event keeps the handle that it was recorded on, and the runtime follows it without a check.
void followHandle(hipStream_t stream);

// Work on the default stream is a violation, until its handle has been checked as a borrowed one.
void allowDefaultStream();

// Waits for the work that all streams hold now.
void drainDevice();

// Runs the work while no other runs, and waits for it.
void runAlone(Work work);

}  // namespace simulator
