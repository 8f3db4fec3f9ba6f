// A job that runs only while its owner waits for it, a few milliseconds at a time. Between two
// steps it touches no memory, so the owner may run code that could free what the job reads. It is a
// coroutine, whose stack is that of a thread.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>

namespace hipsort::tables {

class SteppedJob {
 public:
  explicit SteppedJob(std::function<void(SteppedJob&)> body);
  // Unwinds a body that hasn't finished.
  ~SteppedJob();
  SteppedJob(const SteppedJob&) = delete;
  SteppedJob& operator=(const SteppedJob&) = delete;

  // For the owner. Returns whether the body has finished, and throws what it threw.
  bool step();

  // For the body, while no other thread helps it. Waits for the next step if this one is over.
  void yield();

 private:
  enum class State : uint8_t { Paused, Running, Finished };

  void moveTo(State state);
  void waitForStep();

  std::mutex mutex_;
  std::condition_variable changed_;
  State state_ = State::Paused;
  std::chrono::steady_clock::time_point deadline_;
  std::exception_ptr error_;
  bool isCancelled_ = false;
};

}  // namespace hipsort::tables
