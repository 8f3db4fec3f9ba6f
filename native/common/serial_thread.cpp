#include "common/serial_thread.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "common/system.h"

namespace hipsort {
namespace {

SerialThread& releasingThread() {
  static auto& thread = *new SerialThread;  // It may still be working while the process exits.
  return thread;
}

}  // namespace

struct SerialThread::State {
  std::mutex mutex;
  std::condition_variable added;
  std::condition_variable emptied;
  std::deque<std::function<void()>> waiting;
  bool serving = false;
  bool working = false;

  bool awaitWork(std::unique_lock<std::mutex>& lock) {
    // Waking this thread costs the other more than a short call does, and so does a fight for the
    // lock. So it stays awake for a moment, and then takes all that has come.
    constexpr std::chrono::microseconds kAwake{10};
    constexpr std::chrono::seconds kLinger{1};
    if (waiting.empty()) {
      lock.unlock();
      const auto end = std::chrono::steady_clock::now() + kAwake;
      while (std::chrono::steady_clock::now() < end) continue;
      lock.lock();
    }
    return added.wait_for(lock, kLinger, [&] { return !waiting.empty(); });
  }

  void serve() {
    std::deque<std::function<void()>> batch;
    std::unique_lock lock(mutex);
    while (awaitWork(lock)) {
      batch.swap(waiting);
      working = true;
      lock.unlock();  // Work, and what it owned, may push more.
      for (; !batch.empty(); batch.pop_front()) batch.front()();
      lock.lock();
      working = false;
      if (waiting.empty()) emptied.notify_all();
    }
    serving = false;
  }
};

SerialThread::SerialThread() : state_(std::make_shared<State>()) {}

void SerialThread::push(std::function<void()> work) {
  std::unique_lock lock(state_->mutex);
  if (!state_->serving) os::startThread("hipsort-queue", [state = state_] { state->serve(); });
  state_->serving = true;
  state_->waiting.push_back(std::move(work));
  lock.unlock();
  state_->added.notify_one();
}

void SerialThread::drain() {
  std::unique_lock lock(state_->mutex);
  state_->emptied.wait(lock, [&] { return state_->waiting.empty() && !state_->working; });
}

void releaseLater(const std::function<void()>& release) noexcept {
  try {
    releasingThread().push(release);
  } catch (const std::exception&) {
    release();  // With no memory for a thread, waiting is better than leaking.
  }
}

void awaitReleases() { releasingThread().drain(); }

}  // namespace hipsort
