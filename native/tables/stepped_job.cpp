#include "tables/stepped_job.h"

#include <stdexcept>
#include <utility>

#include "common/system.h"

namespace hipsort::tables {

SteppedJob::SteppedJob(std::function<void(SteppedJob&)> body) {
  os::startThread("hipsort job", [this, body = std::move(body)] {
    try {
      waitForStep();
      body(*this);
    } catch (...) {
      error_ = std::current_exception();
    }
    moveTo(State::Finished);
  });
}

SteppedJob::~SteppedJob() {
  std::unique_lock lock(mutex_);
  isCancelled_ = true;
  changed_.notify_one();
  changed_.wait(lock, [&] { return state_ == State::Finished; });
}

bool SteppedJob::step() {
  deadline_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(4);
  moveTo(State::Running);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return state_ != State::Running; });
  if (error_) std::rethrow_exception(error_);
  return state_ == State::Finished;
}

void SteppedJob::yield() {
  if (std::chrono::steady_clock::now() < deadline_) return;
  moveTo(State::Paused);
  waitForStep();
}

void SteppedJob::moveTo(State state) {
  const std::lock_guard lock(mutex_);
  state_ = state;
  changed_.notify_one();
}

void SteppedJob::waitForStep() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return state_ == State::Running || isCancelled_; });
  if (isCancelled_) throw std::runtime_error("the job was stopped");
}

}  // namespace hipsort::tables
