#include "runtime/device.h"

#include <map>
#include <mutex>

#include "common/error.h"
#include "common/system.h"
#include "common/thread_pool.h"

namespace hipsort {
namespace {

using Fences = std::vector<std::shared_ptr<backend::Fence>>;

Fences fencesToAwait(const Stream& stream, const Access& access) {
  Fences fences;
  const auto follow = [&](const Job& job) {
    if (!job.stream || job.stream.get() == &stream) return;
    if (auto fence = job.stream->fenceFor(job.ticket)) fences.push_back(std::move(fence));
  };
  for (const Span& read : access.reads) follow(read.allocation->lastWrite);
  for (const Span& write : access.writes) {
    follow(write.allocation->lastWrite);
    for (const Job& read : write.allocation->reads) follow(read);
  }
  return fences;
}

struct OpenDevices {
  std::mutex mutex;
  std::map<size_t, std::unique_ptr<Device>> byIndex;
};

// These statics are leaked: threads and queued work may outlive the destructors that run at exit.
OpenDevices& openDevices() {
  static auto& devices = *new OpenDevices;
  return devices;
}

}  // namespace

const backend::Survey& backendSurvey() {
  static const auto& survey = *new backend::Survey(backend::survey());
  return survey;
}

Device& Device::open(size_t index) {
  const backend::DeviceInfo& info = backendSurvey().devices.at(index);
  if (!info.problem.empty()) fail(ErrorCode::DeviceUnavailable, info.problem);
  threadCount();  // Reports a bad HIPSORT_THREADS now, while the caller can be told.
  const std::lock_guard lock(openDevices().mutex);
  std::unique_ptr<Device>& device = openDevices().byIndex[index];
  if (!device) device.reset(new Device(backend::open(index), info.memoryBytes));
  return *device;
}

Device::Device(std::unique_ptr<backend::Driver> driver, size_t capacityBytes)
    : driver_(std::move(driver)),
      capacityBytes_(capacityBytes),
      memory_(*driver_, backend::Memory::Device, capacityBytes, trimAll),
      pinned_(*driver_, backend::Memory::Pinned, os::memoryBytes(), trimAll),
      staging_(pinned_) {}

void Device::trim() {
  staging_.trim();
  pinned_.trim();
  memory_.trim();
}

void Device::trimAll() {
  std::vector<Device*> devices;
  {
    const std::lock_guard lock(openDevices().mutex);
    for (const auto& [index, device] : openDevices().byIndex) {
      if (device) devices.push_back(device.get());
    }
  }
  for (Device* device : devices) {
    try {
      device->trim();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // A lost device reports that to its own users.
    }
  }
}

std::shared_ptr<Stream> Device::adoptStream(std::unique_ptr<backend::Queue> queue) {
  auto stream = std::make_shared<Stream>(std::move(queue));
  ++streamsCreated_;
  return stream;
}

Array Device::allocate(DType dtype, const Shape& shape, const Stream& stream) {
  return {this, memory_.acquire(shape.length() * bytesOf(dtype), &stream), 0, dtype, shape};
}

Job Device::submitOrdered(const std::shared_ptr<Stream>& stream, const Access& access,
                          const std::function<void(backend::Queue&)>& enqueue) {
  const Fences fences = fencesToAwait(*stream, access);
  Job job{stream};
  bool started = false;
  const auto noteAccess = [&] {
    for (const Span& write : access.writes) write.allocation->noteWrite(job);
    for (const Span& read : access.reads) read.allocation->noteRead(job);
  };
  try {
    stream->submit(
        [&](backend::Queue& queue) {
          for (const auto& fence : fences) queue.await(fence);
          started = true;
          enqueue(queue);
        },
        job.ticket);
  } catch (...) {
    if (started) noteAccess();  // The part that was queued still runs.
    throw;
  }
  noteAccess();
  // A fence added later would make another stream wait for more than this job.
  if (streamsCreated_ > 1 || sharesHostMemory()) stream->fenceFor(job.ticket);
  return job;
}

Job Device::submit(const std::shared_ptr<Stream>& stream, const Access& access,
                   const std::function<void(backend::Queue&)>& enqueue) {
  Job job = submitOrdered(stream, access, enqueue);
  access.propagateErrors();
  return job;
}

void Device::zero(const std::shared_ptr<Stream>& stream, Span span) {
  run(stream, {zeroTask(span), {{}, {span}}, {}, {}});
}

void Device::run(const std::shared_ptr<Stream>& stream, Step step) {
  const backend::Task& task = step.task;
  std::shared_ptr<Allocation> scratch;
  if (task.scratchBytes > 0) {
    scratch = memory_.acquire(task.scratchBytes, stream.get());
    step.access.writes.push_back({scratch.get(), 0, 0});
  }
  for (const ErrorSlot& slot : step.errorSlots) {
    step.access.writes.push_back({slot.allocation.get(), 0, 0});
  }
  const Job job = submitOrdered(stream, step.access, [&](backend::Queue& queue) {
    task.enqueue(queue, scratch ? scratch->data : nullptr);
  });
  DeferredErrors errors;
  for (const ErrorSlot& slot : step.errorSlots) errors.push_back(slot.errorOf(job));
  step.access.propagateErrors(std::move(errors));
}

}  // namespace hipsort
