// Moves bytes between the host and a device.
#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "runtime/device.h"

namespace hipsort {

// Fresh host memory that a queued download fills in order, unless its owner withdraws it first.
class DownloadTarget {
 public:
  explicit DownloadTarget(std::span<std::byte> memory) : memory_(memory) {}
  void fill(size_t offset, const std::byte* from, size_t bytes);
  void withdraw();

 private:
  std::mutex mutex_;
  std::span<std::byte> memory_;
};

// The caller may reuse `from` as soon as this returns.
void upload(Device& device, const std::shared_ptr<Stream>& stream, Span to, const std::byte* from);
// The same from pinned memory, which the device reads itself unless that would mean a long wait.
void uploadPinned(Device& device, const std::shared_ptr<Stream>& stream, Span to, Span from);

// A copy between two spans of one device, which may overlap.
Step copyStep(Span to, Span from);

// Queues a copy between two spans, each of device or pinned memory, without its deferred errors.
Job queueCopy(Device& device, const std::shared_ptr<Stream>& stream, Span to, Span from);

// The stream that last wrote the array, so that a busy stream can't hold up another's download.
const std::shared_ptr<Stream>& downloadStream(const Array& from,
                                              const std::shared_ptr<Stream>& otherwise);
void downloadNow(const Array& from, const std::shared_ptr<Stream>& stream, std::byte* to);
// Queues a copy to new pinned memory, whose last write is that job. For a few bytes this is much
// quicker than downloadLater(), for which a GPU runtime has to wake a thread.
std::shared_ptr<Allocation> downloadToPinned(const Array& from,
                                             const std::shared_ptr<Stream>& stream);
Job downloadLater(const Array& from, const std::shared_ptr<Stream>& stream,
                  const std::shared_ptr<DownloadTarget>& to);

}  // namespace hipsort
