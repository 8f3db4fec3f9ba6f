#include "core/device.h"

#include <map>
#include <mutex>

#include "core/error.h"
#include "core/host_memory.h"
#include "core/thread_pool.h"

namespace hipsort {
namespace {

using Fences = std::vector<std::shared_ptr<backend::Fence>>;

Fences fencesToAwait(const Stream& stream, const Access& access) {
  Fences fences;
  const auto follow = [&](const Job& job) {
    if (!job.stream || job.stream.get() == &stream) return;
    if (auto fence = job.stream->fenceFor(job.ticket)) fences.push_back(std::move(fence));
  };
  for (const Span& read : access.reads) follow(read.block->lastWrite);
  for (const Span& write : access.writes) {
    follow(write.block->lastWrite);
    for (const Job& read : write.block->reads) follow(read);
  }
  return fences;
}

}  // namespace

// These statics are leaked: threads and queued work may outlive the destructors that run at exit.
const backend::Survey& backendSurvey() {
  static const auto& survey = *new backend::Survey(backend::survey());
  return survey;
}

Device& Device::open(size_t index) {
  static std::mutex mutex;
  static auto& devices = *new std::map<size_t, std::unique_ptr<Device>>;
  const backend::DeviceInfo& info = backendSurvey().devices.at(index);
  if (!info.problem.empty()) fail(ErrorCode::DeviceUnavailable, info.problem);
  threadCount();  // Reports a bad HIPSORT_THREADS now, while the caller can be told.
  const std::lock_guard lock(mutex);
  std::unique_ptr<Device>& device = devices[index];
  if (!device) device.reset(new Device(backend::open(index), info.memoryBytes));
  return *device;
}

Device::Device(std::unique_ptr<backend::Driver> driver, size_t capacityBytes)
    : driver_(std::move(driver)),
      capacityBytes_(capacityBytes),
      memory_(*driver_, backend::Memory::Device, capacityBytes),
      pinned_(*driver_, backend::Memory::Pinned, hostMemoryBytes()),
      staging_(pinned_) {}

std::shared_ptr<Stream> Device::createStream() {
  auto stream = std::make_shared<Stream>(driver_->createQueue());
  ++streamsCreated_;
  return stream;
}

Array Device::allocate(DType dtype, const Shape& shape, const Stream& stream) {
  return {this, memory_.acquire(shape.length() * bytesOf(dtype), &stream), 0, dtype, shape};
}

Job Device::submit(const std::shared_ptr<Stream>& stream, const Access& access,
                   const std::function<void(backend::Queue&)>& enqueue) {
  const Fences fences = fencesToAwait(*stream, access);
  Verdicts inherited;
  for (const Span& read : access.reads) read.collectVerdicts(inherited);

  Job job{stream, stream->submit([&](backend::Queue& queue) {
            for (const auto& fence : fences) queue.await(fence);
            enqueue(queue);
          })};

  for (const Span& read : access.reads) read.block->noteRead(job);
  for (const Span& write : access.writes) write.noteWrite(job, inherited);
  // A fence added later would make another stream wait for more than this job.
  if (streamsCreated_ > 1 || sharesHostMemory()) stream->fenceFor(job.ticket);
  return job;
}

void Device::run(const std::shared_ptr<Stream>& stream, Step step, std::string_view algorithm) {
  const backend::Task task = driver_->prepare(step.operation, algorithm);
  std::shared_ptr<Block> scratch;
  if (task.scratchBytes > 0) {
    scratch = memory_.acquire(task.scratchBytes, stream.get());
    step.access.writes.push_back({scratch.get(), 0, 0});
  }
  const Job job = submit(stream, step.access, [&](backend::Queue& queue) {
    task.enqueue(queue, scratch ? scratch->data : nullptr);
  });
  if (!step.check) return;

  const auto& [block, extent] = *step.check;
  block->noteWrite(job);
  const std::shared_ptr<FaultWord> word(block, reinterpret_cast<FaultWord*>(block->data));
  const auto verdict = std::make_shared<Verdict>(Verdict{word, extent, job});
  for (const Span& output : step.access.writes) {
    Verdicts verdicts{verdict};
    output.collectVerdicts(verdicts);
    output.noteWrite(job, verdicts);
  }
}

}  // namespace hipsort
