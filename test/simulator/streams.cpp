#include "simulator/streams.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "simulator/settings.h"

namespace simulator {

// One recording of an event.
struct Mark {
  std::atomic<bool> reached = false;
  std::chrono::steady_clock::time_point time;
};

struct Event {
  bool timed;
  std::shared_ptr<Mark> latest;
};

struct Command {
  std::function<void()> work;
  std::shared_ptr<Mark> after;
};

struct Stream {
  std::deque<Command> commands;  // The first stays while it runs.
  bool destroyed = false;
};

namespace {

thread_local hipStream_t capturing = nullptr;

class Gpu {
 public:
  static Gpu& instance() {
    static auto& gpu = *new Gpu;  // Its thread may still run while the process exits.
    return gpu;
  }

  Stream* createStream() {
    const std::lock_guard lock(mutex_);
    streams_.remove_if([](const Stream& old) { return old.destroyed && old.commands.empty(); });
    return &streams_.emplace_back();
  }

  void destroy(Stream& stream) {
    const std::lock_guard lock(mutex_);
    stream.destroyed = true;
  }

  void push(Stream* stream, Command command) {
    if (stream == nullptr) violation("work on the null stream, which other addons share");
    if (stream == capturing) return;
    const std::lock_guard lock(mutex_);
    if (stream->destroyed) violation("work on a destroyed stream");
    stream->commands.push_back(std::move(command));
    pushed_.notify_one();
  }

  // Null stands for all of them.
  void drain(const Stream* only) {
    std::vector<std::future<void>> ends;
    std::unique_lock lock(mutex_);
    for (Stream& stream : streams_) {
      if (stream.commands.empty() || (only != nullptr && &stream != only)) continue;
      const auto end = std::make_shared<std::promise<void>>();
      ends.push_back(end->get_future());
      stream.commands.push_back({[end] { end->set_value(); }, nullptr});
    }
    lock.unlock();
    for (const auto& end : ends) end.wait();
  }

 private:
  Gpu() { std::thread(&Gpu::serve, this).detach(); }

  Stream* pickReady() {
    std::vector<Stream*> ready;
    for (Stream& stream : streams_) {
      if (stream.commands.empty()) continue;
      const auto& after = stream.commands.front().after;
      if (!after || after->reached) ready.push_back(&stream);
    }
    return ready.empty() ? nullptr : ready[generator()() % ready.size()];
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      Stream* stream = nullptr;
      pushed_.wait(lock, [&] { return (stream = pickReady()) != nullptr; });
      const std::function<void()> work = std::move(stream->commands.front().work);
      lock.unlock();
      work();
      lock.lock();
      stream->commands.pop_front();
    }
  }

  std::mutex mutex_;
  std::condition_variable pushed_;
  std::list<Stream> streams_;
};

}  // namespace

void enqueue(hipStream_t stream, std::function<void()> work) {
  Gpu::instance().push(stream, {std::move(work), nullptr});
}

void drainDevice() { Gpu::instance().drain(nullptr); }

void refuseUnderCapture(const std::string& call) {
  if (capturing != nullptr) violation(call + " waits on the host, under capture");
}

}  // namespace simulator

using simulator::Gpu;

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned /*flags*/) {
  *stream = Gpu::instance().createStream();
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  Gpu::instance().destroy(*stream);
  return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  simulator::refuseUnderCapture("hipStreamSynchronize");
  Gpu::instance().drain(stream);
  return hipSuccess;
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  Gpu::instance().push(stream, {[] {}, event->latest});
  return hipSuccess;
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  simulator::enqueue(stream, [=] { function(data); });
  return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
  simulator::capturing = stream;
  return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t /*stream*/, hipGraph_t* graph) {
  simulator::capturing = nullptr;
  *graph = nullptr;
  return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  *event = new simulator::Event{(flags & hipEventDisableTiming) == 0, nullptr};
  return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
  delete event;
  return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  event->latest = std::make_shared<simulator::Mark>();
  simulator::enqueue(stream, [mark = event->latest] {
    mark->time = std::chrono::steady_clock::now();
    mark->reached = true;
  });
  return hipSuccess;
}

hipError_t hipEventQuery(hipEvent_t event) {
  simulator::refuseUnderCapture("hipEventQuery");
  if (!event->latest || event->latest->reached) return hipSuccess;
  std::this_thread::yield();  // The caller polls, and the GPU may need its core.
  return hipErrorNotReady;
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
  if (!start->timed || !end->timed) simulator::violation("timing an event made without timing");
  if (!start->latest->reached || !end->latest->reached) return hipErrorNotReady;
  *milliseconds =
      std::chrono::duration<float, std::milli>(end->latest->time - start->latest->time).count();
  return hipSuccess;
}
