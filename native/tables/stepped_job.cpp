#include "tables/stepped_job.h"

#include <stdexcept>
#include <utility>

namespace hipsort::tables {

SteppedJob::SteppedJob(std::function<void(SteppedJob&)> body)
    : thread_([this, body = std::move(body)] {
        try {
          waitWhile(State::Paused);
          body(*this);
        } catch (...) {
          error_ = std::current_exception();
        }
        moveTo(State::Finished);
      }) {}

SteppedJob::~SteppedJob() {
  moveTo(State::Cancelled);
  thread_.join();
}

bool SteppedJob::step() {
  deadline_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(4);
  moveTo(State::Running);
  waitWhile(State::Running);
  if (error_) std::rethrow_exception(error_);
  return state_ == State::Finished;
}

void SteppedJob::yield() {
  if (std::chrono::steady_clock::now() < deadline_) return;
  moveTo(State::Paused);
  waitWhile(State::Paused);
}

void SteppedJob::moveTo(State state) {
  const std::lock_guard lock(mutex_);
  state_ = state;
  changed_.notify_one();
}

void SteppedJob::waitWhile(State state) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return state_ != state; });
  if (state_ == State::Cancelled) throw std::runtime_error("the job was stopped");
}

}  // namespace hipsort::tables
