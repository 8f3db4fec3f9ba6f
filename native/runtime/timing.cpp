#include "runtime/timing.h"

#include <chrono>
#include <future>

namespace hipsort {
namespace {

// Work that waits for the device while it is being queued must not wait for ever.
constexpr std::chrono::milliseconds kLongestHold{10};

std::shared_ptr<backend::Fence> stamp(Stream& stream) {
  std::shared_ptr<backend::Fence> fence;
  stream.submit([&](backend::Queue& queue) { fence = queue.fence(backend::Timed::Yes); });
  return fence;
}

}  // namespace

double timeJobs(Stream& stream, const std::function<void()>& queueSetup,
                const std::function<void()>& queueWork) {
  // The queue is held until all is in it, which keeps the host's launch time out of the figure.
  std::promise<void> allQueued;
  stream.submit([&](backend::Queue& queue) {
    queue.call([hold = allQueued.get_future().share()] { hold.wait_for(kLongestHold); });
  });
  queueSetup();
  const auto start = stamp(stream);
  queueWork();
  const auto end = stamp(stream);
  allQueued.set_value();
  end->wait();
  stream.wait(stream.latest());
  return end->microsecondsSince(*start);
}

}  // namespace hipsort
