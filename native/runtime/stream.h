// A backend queue whose jobs are numbered, so that memory and promises can refer to them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/backend.h"
#include "runtime/external_memory.h"

namespace hipsort {

// A job's number in its stream, from 1. Ticket 0 is always reached.
using Ticket = uint64_t;

// A fence costs a GPU microseconds, so most jobs get none: one is added when someone asks about a
// job, and then covers every job so far. Safe to use from any thread.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  using Listener = std::function<void(std::exception_ptr)>;

  explicit Stream(std::unique_ptr<backend::Queue> queue) : queue_(std::move(queue)) {}

  // Queues one job. Blocks first if the caller is too far ahead of the device.
  Ticket submit(const std::function<void(backend::Queue&)>& enqueue);

  // The same, but `queued` is set even if `enqueue` fails, since part of the job may still run.
  void submit(const std::function<void(backend::Queue&)>& enqueue, Ticket& queued);
  Ticket latest() const { return submitted_; }
  // Once the returned ticket is reached, many jobs can be submitted without blocking. Uploads among
  // them that find no staging memory may leave their bytes in a backlog on the heap, rather than
  // wait.
  Ticket makeRoom();
  bool hasBacklogRoom() const { return backlogBytes_ < kMostBacklogBytes; }
  void noteBacklog(size_t bytes, Ticket ticket);

  // Null if the ticket is known to be reached.
  std::shared_ptr<backend::Fence> fenceFor(Ticket ticket);
  bool reached(Ticket ticket);
  // The same without asking the device, so it can't fail, and may lag.
  bool knownReached(Ticket ticket) const { return ticket <= completed_; }

  void wait(Ticket ticket);

  // Another addon has its handle, and so may capture it, or destroy it once we let go.
  bool exposed() const { return exposed_; }
  uint64_t expose(backend::Interop& interop);
  void requireNotCaptured(backend::Interop& interop);

  // Calls `listener` from another thread, with the error if the device failed.
  void notify(Ticket ticket, Listener listener);

 private:
  static constexpr size_t kMostBacklogBytes = size_t{64} << 20;
  // A guess at what a thread, or a GPU runtime's stream, takes.
  static constexpr size_t kEstimatedBytes = size_t{256} << 10;

  struct Checkpoint {
    Ticket ticket;
    std::shared_ptr<backend::Fence> fence;
  };

  Checkpoint checkpointFor(Ticket ticket);
  void advanceTo(Ticket ticket);
  void serveListeners();

  std::mutex queueMutex_;
  std::unique_ptr<backend::Queue> queue_;
  std::atomic<Ticket> submitted_ = 0;
  std::atomic<Ticket> completed_ = 0;
  std::atomic<bool> exposed_ = false;
  std::atomic<size_t> backlogBytes_ = kMostBacklogBytes;  // Since makeRoom().
  std::atomic<Ticket> lastOfBacklog_ = 0;
  ExternalMemory externalMemory_{kEstimatedBytes};

  std::mutex checkpointsMutex_;
  std::deque<Checkpoint> checkpoints_;

  std::mutex listenersMutex_;
  std::condition_variable listenerAdded_;
  std::multimap<Ticket, Listener> listeners_;
  bool serving_ = false;
};

// One job of one stream.
struct Job {
  std::shared_ptr<Stream> stream;
  Ticket ticket = 0;

  bool done() const { return !stream || stream->reached(ticket); }
  void wait() const {
    if (stream) stream->wait(ticket);
  }
  void keepUntilDone(const std::shared_ptr<void>& object) const noexcept;
};

}  // namespace hipsort
