#include "runtime/stream.h"
#include "common/error.h"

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
  Ticket ticket = 0;
  submit(enqueue, ticket);
  return ticket;
}

void Stream::submit(const std::function<void(backend::Queue&)>& enqueue, Ticket& queued) {
  if (submitted_ >= kMaxQueued) wait(submitted_ - kMaxQueued + 1);
  {
    const std::lock_guard lock(queueMutex_);
    queued = ++submitted_;
    enqueue(*queue_);
  }
  if (queued % kJobsPerFence == 0) fenceFor(queued);
}

uint64_t Stream::expose(backend::Interop& interop) {
  fenceFor(latest());
  const std::lock_guard queueLock(queueMutex_);
  if (!exposed_) {
    std::vector<std::shared_ptr<backend::Fence>> fences;
    const std::lock_guard lock(checkpointsMutex_);
    for (const Checkpoint& checkpoint : checkpoints_) fences.push_back(checkpoint.fence);
    interop.expose(*queue_, fences);
    exposed_ = true;
  }
  return interop.handleOf(*queue_);
}

void Stream::requireNotCaptured(backend::Interop& interop) {
  if (!interop.isCapturing(*queue_)) return;
  fail(ErrorCode::NotRecordable,
       "stream is being captured by another addon, whose graph could outlive this call's memory; "
       "end that capture first, and use device.record() for hipsort's work");
}

Ticket Stream::makeRoom() {
  backlogBytes_ = 0;
  const Ticket latest = submitted_;
  return std::max(latest - std::min(latest, kQueuedWhenReady), lastOfBacklog_.load());
}

void Stream::noteBacklog(size_t bytes, Ticket ticket) {
  backlogBytes_ += bytes;
  lastOfBacklog_ = ticket;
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

void Job::keepUntilDone(const std::shared_ptr<void>& object) const noexcept {
  try {
    if (stream) stream->notify(ticket, [object](const std::exception_ptr& /*error*/) {});
  } catch (const std::exception&) {
    // With no way to learn when the job ends, only keeping the object for good is safe.
    static_cast<void>(new (std::nothrow) std::shared_ptr<void>(object));
  }
}

}  // namespace hipsort
