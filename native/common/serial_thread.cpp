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
  std::deque<std::function<void()>> waiting;  // The first keeps its place while it runs.
  bool serving = false;

  void serve() {
    constexpr std::chrono::seconds kLinger{1};
    std::unique_lock lock(mutex);
    while (!waiting.empty() || added.wait_for(lock, kLinger, [&] { return !waiting.empty(); })) {
      std::function<void()> work = std::move(waiting.front());
      lock.unlock();
      work();
      work = nullptr;  // What it owned may push more.
      lock.lock();
      waiting.pop_front();
      if (waiting.empty()) emptied.notify_all();
    }
    serving = false;
  }
};

SerialThread::SerialThread() : state_(std::make_shared<State>()) {}

void SerialThread::push(std::function<void()> work) {
  const std::lock_guard lock(state_->mutex);
  if (!state_->serving) os::startThread("hipsort-queue", [state = state_] { state->serve(); });
  state_->serving = true;
  state_->waiting.push_back(std::move(work));
  state_->added.notify_one();
}

void SerialThread::drain() {
  std::unique_lock lock(state_->mutex);
  state_->emptied.wait(lock, [&] { return state_->waiting.empty(); });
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
