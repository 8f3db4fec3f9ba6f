#include "core/stream.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace hipsort {
namespace {

constexpr Ticket kMaxQueued = 256;
constexpr Ticket kQueuedWhenReady = 64;
constexpr Ticket kJobsPerFence = 32;
constexpr std::chrono::seconds kListenerThreadLinger{1};

}  // namespace

Ticket Stream::submit(const std::function<void(backend::Queue&)>& enqueue) {
  if (submitted_ >= kMaxQueued) wait(submitted_ - kMaxQueued + 1);
  Ticket ticket = 0;
  {
    const std::lock_guard lock(queueMutex_);
    enqueue(*queue_);
    ticket = ++submitted_;
  }
  if (ticket % kJobsPerFence == 0) fenceFor(ticket);
  return ticket;
}

Ticket Stream::roomAfter() const {
  const Ticket latest = submitted_;
  return latest - std::min(latest, kQueuedWhenReady);
}

Stream::Checkpoint Stream::checkpointFor(Ticket ticket) {
  if (ticket <= completed_) return {ticket, nullptr};
  {
    const std::lock_guard lock(checkpointsMutex_);
    const auto found = std::ranges::lower_bound(checkpoints_, ticket, {}, &Checkpoint::ticket);
    if (ticket <= completed_) return {ticket, nullptr};
    if (found != checkpoints_.end()) return *found;
  }
  const std::lock_guard queueLock(queueMutex_);
  Checkpoint added{submitted_, queue_->fence(backend::Timed::No)};
  const std::lock_guard lock(checkpointsMutex_);
  checkpoints_.push_back(added);
  return added;
}

void Stream::advanceTo(Ticket ticket) {
  if (ticket <= completed_) return;
  const std::lock_guard lock(checkpointsMutex_);
  completed_ = std::max(completed_.load(), ticket);
  while (!checkpoints_.empty() && checkpoints_.front().ticket <= ticket) checkpoints_.pop_front();
}

std::shared_ptr<backend::Fence> Stream::fenceFor(Ticket ticket) {
  return checkpointFor(ticket).fence;
}

bool Stream::reached(Ticket ticket) {
  const Checkpoint checkpoint = checkpointFor(ticket);
  if (checkpoint.fence && !checkpoint.fence->reached()) return false;
  advanceTo(checkpoint.ticket);
  return true;
}

void Stream::wait(Ticket ticket) {
  const Checkpoint checkpoint = checkpointFor(ticket);
  if (checkpoint.fence) checkpoint.fence->wait();
  advanceTo(checkpoint.ticket);
}

void Stream::notify(Ticket ticket, Listener listener) {
  // Fenced now, or the listener would also wait for jobs that are submitted after it.
  if (!fenceFor(ticket)) {
    listener(nullptr);
    return;
  }
  const std::lock_guard lock(listenersMutex_);
  if (!serving_) std::thread([self = shared_from_this()] { self->serveListeners(); }).detach();
  serving_ = true;
  listeners_.emplace(ticket, std::move(listener));
  listenerAdded_.notify_one();
}

void Stream::serveListeners() {
  std::unique_lock lock(listenersMutex_);
  while (
      listenerAdded_.wait_for(lock, kListenerThreadLinger, [&] { return !listeners_.empty(); })) {
    const Ticket wanted = listeners_.begin()->first;
    lock.unlock();
    std::exception_ptr error;
    try {
      // One fence at a time, since a listener for an earlier job may arrive during the wait.
      wait(std::min(wanted, completed_ + 1));
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    while (!listeners_.empty() && (error || listeners_.begin()->first <= completed_)) {
      listeners_.extract(listeners_.begin()).mapped()(error);
    }
  }
  serving_ = false;
}

}  // namespace hipsort
