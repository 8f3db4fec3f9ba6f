#include "runtime/transfer.h"

#include <algorithm>
#include <deque>

#include "common/host_memory.h"

namespace hipsort {

void DownloadTarget::fill(size_t offset, const std::byte* from, size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (data_ != nullptr) copyOnHost(data_ + offset, from, bytes);
}

void DownloadTarget::withdraw() {
  const std::lock_guard lock(mutex_);
  data_ = nullptr;
}

Job queueCopy(Device& device, const std::shared_ptr<Stream>& stream, Span to, Span from) {
  // An empty span orders the job like any read, but carries no deferred error.
  Job job = device.submit(stream, {{from.part(0, 0)}, {to}}, [&](backend::Queue& queue) {
    if (to.bytes > 0) queue.copy(to.data(), from.data(), to.bytes);
  });
  stream->fenceFor(job.ticket);  // The host will ask about exactly this job.
  return job;
}

void upload(Device& device, const std::shared_ptr<Stream>& stream, Span to, const std::byte* from) {
  if (to.bytes == 0) {
    device.submit(stream, {{}, {to}}, [](backend::Queue& /*queue*/) {});
    return;
  }
  if (device.sharesHostMemory() && to.allocation->idle()) {
    copyOnHost(to.data(), from, to.bytes);
    to.allocation->noteWrite({stream, 0});
    to.setErrors({});
    return;
  }
  // The host fills one allocation while the device drains the one before.
  for (size_t at = 0; at < to.bytes;) {
    const std::shared_ptr<Allocation> staged = device.staging().borrow(to.bytes);
    const size_t bytes = std::min(staged->bytes, to.bytes - at);
    staged->waitUntilIdle();
    copyOnHost(staged->data, from + at, bytes);
    queueCopy(device, stream, to.part(at, bytes), {staged.get(), 0, bytes});
    at += bytes;
  }
}

const std::shared_ptr<Stream>& downloadStream(const Array& from,
                                              const std::shared_ptr<Stream>& otherwise) {
  const std::shared_ptr<Stream>& writer = from.allocation->lastWrite.stream;
  return writer && !writer->exposed() ? writer : otherwise;
}

void downloadNow(const Array& from, const std::shared_ptr<Stream>& stream, std::byte* to) {
  Device& device = *from.device;
  const Span source = from.span();
  if (device.sharesHostMemory()) {
    source.allocation->lastWrite.wait();
    copyOnHost(to, source.data(), source.bytes);
    return;
  }
  // The device fills one allocation while the host drains the one before.
  constexpr size_t kBlocksInFlight = 2;
  std::deque<std::shared_ptr<Allocation>> inFlight;
  for (size_t asked = 0, copied = 0; copied < source.bytes;) {
    while (asked < source.bytes && inFlight.size() < kBlocksInFlight) {
      Allocation& staged = *inFlight.emplace_back(device.staging().borrow(source.bytes));
      const size_t bytes = std::min(staged.bytes, source.bytes - asked);
      queueCopy(device, stream, {&staged, 0, bytes}, source.part(asked, bytes));
      asked += bytes;
    }
    const Allocation& staged = *inFlight.front();
    const size_t bytes = std::min(staged.bytes, source.bytes - copied);
    staged.lastWrite.wait();
    copyOnHost(to + copied, staged.data, bytes);
    copied += bytes;
    inFlight.pop_front();
  }
}

// The host's copies are commands of the queue too, so later writes to the array stay behind them
// without the caller ever waiting.
Job downloadLater(const Array& from, const std::shared_ptr<Stream>& stream,
                  const std::shared_ptr<DownloadTarget>& to) {
  Device& device = *from.device;
  const Span source = from.span();
  if (device.sharesHostMemory()) {
    return device.submit(stream, {{source}, {}}, [&](backend::Queue& queue) {
      queue.call([to, data = source.data(), bytes = source.bytes] { to->fill(0, data, bytes); });
    });
  }
  const std::shared_ptr<Allocation> staged = device.staging().borrow(source.bytes);
  const Access access{{source}, {{staged.get(), 0, 0}}};
  return device.submit(stream, access, [&](backend::Queue& queue) {
    for (size_t at = 0; at < source.bytes; at += staged->bytes) {
      const size_t bytes = std::min(staged->bytes, source.bytes - at);
      queue.copy(staged->data, source.data() + at, bytes);
      queue.call([to, at, data = staged->data, bytes] { to->fill(at, data, bytes); });
    }
  });
}

}  // namespace hipsort
