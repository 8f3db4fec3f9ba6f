// An open device: its memory, and the only way to queue work on its streams.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/array.h"
#include "runtime/backend.h"
#include "runtime/memory_cache.h"
#include "runtime/staging.h"
#include "runtime/step.h"

namespace hipsort {

// What the backend found on this machine. It looks once.
const backend::Survey& backendSurvey();

// One for each device in the process, shared by all worker threads and never destroyed.
class Device {
 public:
  static Device& open(size_t index);

  bool sharesHostMemory() const { return driver_->sharesHostMemory(); }
  backend::Driver& driver() { return *driver_; }
  MemoryCache& memory() { return memory_; }
  MemoryCache& pinnedMemory() { return pinned_; }
  Staging& staging() { return staging_; }
  size_t capacityBytes() const { return capacityBytes_; }
  // Frees all memory, on the device or pinned, that is only kept for reuse.
  void trim();
  // The same for every open device of this addon, since they may all draw on the host's memory.
  static void trimAll();

  std::shared_ptr<Stream> createStream() { return adoptStream(driver_->createQueue()); }
  std::shared_ptr<Stream> adoptStream(std::unique_ptr<backend::Queue> queue);

  // Uninitialised, for `stream` to write first.
  Array allocate(DType dtype, const Shape& shape, const Stream& stream);

  // Queues a job after those of other streams that touch the same memory.
  Job submitOrdered(const std::shared_ptr<Stream>& stream, const Access& access,
                    const std::function<void(backend::Queue&)>& enqueue);
  // The same, and what it writes takes on the deferred errors of what it reads.
  Job submit(const std::shared_ptr<Stream>& stream, const Access& access,
             const std::function<void(backend::Queue&)>& enqueue);
  void zero(const std::shared_ptr<Stream>& stream, Span span);

  // Queues a task, with scratch from the cache.
  void run(const std::shared_ptr<Stream>& stream, Step step);

 private:
  Device(std::unique_ptr<backend::Driver> driver, size_t capacityBytes);

  std::unique_ptr<backend::Driver> driver_;
  size_t capacityBytes_;
  MemoryCache memory_;
  MemoryCache pinned_;
  Staging staging_;
  std::atomic<size_t> streamsCreated_ = 0;
};

}  // namespace hipsort
