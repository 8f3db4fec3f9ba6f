#include "simulator/streams.h"

#include <condition_variable>
#include <deque>
#include <future>
#include <list>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "simulator/controls/state.h"
#include "simulator/errors.h"
#include "simulator/graphs.h"
#include "simulator/settings.h"

namespace simulator {

struct Command {
  Work work;
  std::shared_ptr<Mark> after;
};

struct Stream {
  std::deque<Command> commands;  // The first stays while it runs.
  bool destroyed = false;
};

namespace {

class Gpu {
 public:
  static Gpu& instance() {
    static auto& gpu = *new Gpu;  // Its thread may still run while the process exits.
    return gpu;
  }

  // None is ever reused, so that an event knows its stream for good.
  Stream* createStream() {
    const std::lock_guard lock(mutex_);
    return &streams_.emplace_back();
  }

  void destroy(Stream& stream) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(stream.destroyed, true)) violation("destroying a stream twice");
  }

  bool isDestroyed(const Stream& stream) {
    const std::lock_guard lock(mutex_);
    return stream.destroyed;
  }

  void push(Stream& stream, Command command) {
    const std::lock_guard lock(mutex_);
    if (stream.destroyed) violation("work on a destroyed stream");
    if (stream.commands.empty()) busy_.push_back(&stream);
    stream.commands.push_back(std::move(command));
    pushed_.notify_one();
  }

  // Null stands for all of them.
  void drain(const Stream* only) {
    std::vector<std::future<void>> ends;
    std::unique_lock lock(mutex_);
    for (Stream* stream : busy_) {
      if (only != nullptr && stream != only) continue;
      const auto end = std::make_shared<std::promise<void>>();
      ends.push_back(end->get_future());
      stream->commands.push_back({[end] { end->set_value(); }, nullptr});
    }
    lock.unlock();
    for (const auto& end : ends) end.wait();
  }

 private:
  Gpu() { std::thread(&Gpu::serve, this).detach(); }

  Stream* pickReady() {
    std::vector<Stream*> ready;
    for (Stream* stream : busy_) {
      const auto& after = stream->commands.front().after;
      if (!after || after->reached || controls().lost) ready.push_back(stream);
    }
    return ready.empty() ? nullptr : ready[generator()() % ready.size()];
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      Stream* stream = nullptr;
      pushed_.wait(lock, [&] { return (stream = pickReady()) != nullptr; });
      const Work work = std::move(stream->commands.front().work);
      lock.unlock();
      while (controls().held()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      work();
      lock.lock();
      stream->commands.pop_front();
      if (stream->commands.empty()) std::erase(busy_, stream);
    }
  }

  std::mutex mutex_;
  std::condition_variable pushed_;
  std::list<Stream> streams_;
  std::vector<Stream*> busy_;
};

std::atomic<bool> defaultStreamAllowed = false;

bool isLegacyHandle(hipStream_t stream) { return reinterpret_cast<uintptr_t>(stream) == 1; }

}  // namespace

void allowDefaultStream() { defaultStreamAllowed = true; }

void followHandle(hipStream_t stream) {
  if (isLegacyHandle(stream)) violation("an event follows hipStreamLegacy as an address");
  if (stream != nullptr && Gpu::instance().isDestroyed(*stream)) {
    violation("an event follows a destroyed stream");
  }
}

hipError_t enqueue(hipStream_t stream, Work work, std::shared_ptr<Mark> after) {
  if (stream == nullptr || isLegacyHandle(stream)) {
    if (!defaultStreamAllowed) violation("work on the null stream, which other addons share");
    static Stream* const defaultStream = Gpu::instance().createStream();
    stream = defaultStream;
  }
  if (const hipError_t error = admitCall()) return error;
  if (capture(stream, work)) return hipSuccess;
  Work unlessLost = [work = std::move(work)] {
    if (!controls().lost) work();
  };
  Gpu::instance().push(*stream, {std::move(unlessLost), std::move(after)});
  return hipSuccess;
}

void drainDevice() { Gpu::instance().drain(nullptr); }

void runAlone(Work work) {
  static Stream* const own = Gpu::instance().createStream();
  Gpu::instance().push(*own, {std::move(work), nullptr});
  Gpu::instance().drain(own);
}

}  // namespace simulator

using namespace simulator;

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned /*flags*/) {
  if (const hipError_t error = admitCall()) return error;
  *stream = Gpu::instance().createStream();
  ++controls().streams;
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  if (isCapturing(stream)) violation("destroying a stream under capture");
  Gpu::instance().drain(stream);
  Gpu::instance().destroy(*stream);
  --controls().streams;
  controls().isSelfTestOver = true;
  return deviceStatus();
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  refuseUnderCapture("hipStreamSynchronize", stream);
  if (const hipError_t error = admitCall()) return error;
  Gpu::instance().drain(stream);
  return deviceStatus();
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  return enqueue(stream, [=] { function(data); });
}
