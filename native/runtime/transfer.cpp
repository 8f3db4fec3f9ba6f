#include "runtime/transfer.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <deque>
#include <thread>

#include "common/host_memory.h"

namespace hipsort {
namespace {

// Whether an upload of `bytes` should go on without `isDone`. It waits about as long as one more
// copy would take, and only a caller of ready() has asked not to wait at all.
template <class IsDone>
bool wouldStall(const Stream& stream, size_t bytes, const IsDone& isDone) {
  using std::chrono::steady_clock;
  constexpr size_t kLeastPatienceNs = 20'000;
  constexpr size_t kMostPatienceNs = 10'000'000;
  if (!stream.hasBacklogRoom()) return false;
  const auto deadline = steady_clock::now() + std::chrono::nanoseconds(std::clamp(
                                                  bytes / 4, kLeastPatienceNs, kMostPatienceNs));
  while (!isDone()) {
    if (steady_clock::now() > deadline) return true;
    std::this_thread::yield();
  }
  return false;
}

// The queue itself fills `staged` from a copy on the heap, when its turn comes.
void uploadThroughBacklog(Device& device, const std::shared_ptr<Stream>& stream, Span to,
                          const std::byte* from, Allocation& staged) {
  const std::shared_ptr<std::byte[]> kept = std::make_unique_for_overwrite<std::byte[]>(to.bytes);
  copyOnHost(kept.get(), from, to.bytes);
  const Job job = device.submit(stream, {{}, {to, {&staged, 0, 0}}}, [&](backend::Queue& queue) {
    for (size_t at = 0; at < to.bytes; at += staged.bytes) {
      const size_t bytes = std::min(staged.bytes, to.bytes - at);
      queue.call(
          [kept, at, data = staged.data, bytes] { copyOnHost(data, kept.get() + at, bytes); });
      queue.copy(to.data() + at, staged.data, bytes);
    }
  });
  stream->noteBacklog(to.bytes, job.ticket);
  stream->fenceFor(job.ticket);
}

}  // namespace

void DownloadTarget::fill(size_t offset, const std::byte* from, size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (memory_.empty()) return;
  faultAhead(memory_, offset, offset + bytes);
  copyOnHost(memory_.data() + offset, from, bytes);
}

void DownloadTarget::withdraw() {
  const std::lock_guard lock(mutex_);
  memory_ = {};
}

Step copyStep(Span to, Span from) {
  const bool overlap = to.data() < from.data() + from.bytes && from.data() < to.data() + to.bytes;
  const auto copy = [target = to.data(), source = from.data(), bytes = to.bytes, overlap](
                        backend::Queue& queue, std::byte* scratch) {
    if (bytes == 0) return;
    if (overlap) queue.copy(scratch, source, bytes);
    queue.copy(target, overlap ? scratch : source, bytes);
  };
  return {{overlap ? to.bytes : 0, copy}, {{from}, {to}}, {}, {}};
}

Job queueCopy(Device& device, const std::shared_ptr<Stream>& stream, Span to, Span from) {
  if (to.allocation == from.allocation) {  // A host buffer, and its own view.
    device.run(stream, copyStep(to, from));
    return to.allocation->lastWrite;
  }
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
    to.noteOverwritten({});
    return;
  }
  // The host fills one allocation while the device drains the one before.
  for (size_t at = 0; at < to.bytes;) {
    const std::shared_ptr<Allocation> staged = device.staging().borrow(to.bytes);
    const size_t bytes = std::min(staged->bytes, to.bytes - at);
    if (wouldStall(*stream, to.bytes - at, [&] { return staged->idle(); })) {
      return uploadThroughBacklog(device, stream, to.part(at, to.bytes - at), from + at, *staged);
    }
    staged->waitUntilIdle();
    copyOnHost(staged->data, from + at, bytes);
    queueCopy(device, stream, to.part(at, bytes), {staged.get(), 0, bytes});
    at += bytes;
  }
}

void uploadPinned(Device& device, const std::shared_ptr<Stream>& stream, Span to, Span from) {
  const Job ahead{stream, stream->latest()};
  if (wouldStall(*stream, to.bytes, [&] { return ahead.done(); }) &&
      from.allocation->lastWrite.done()) {
    return upload(device, stream, to, from.data());
  }
  queueCopy(device, stream, to, from).wait();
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

std::shared_ptr<Allocation> downloadToPinned(const Array& from,
                                             const std::shared_ptr<Stream>& stream) {
  // Few sizes, since pinning memory is slow.
  auto pinned = from.device->pinnedMemory().acquire(std::bit_ceil(from.bytes()), nullptr);
  queueCopy(*from.device, stream, {pinned.get(), 0, from.bytes()}, from.span());
  return pinned;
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
