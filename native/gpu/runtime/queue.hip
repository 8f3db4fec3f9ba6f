#include "gpu/runtime/queue.h"

#include <chrono>
#include <thread>

namespace hipsort::gpu {
namespace {

// A step's tokens reach the host microseconds sooner this way than through a copy engine.
constexpr unsigned kShortCopyWords = 256;

__global__ void __launch_bounds__(kShortCopyWords)
    shortCopyKernel(Launch /*launch*/, uint32_t* to, const uint32_t* from, size_t words) {
  vendor::awaitPreviousKernel();
  if (threadIdx.x < words) to[threadIdx.x] = from[threadIdx.x];
}

class EventFence final : public backend::Fence {
 public:
  EventFence(Context& context, backend::Timed timed) : context_(context) {
    const unsigned flags =
        timed == backend::Timed::Yes ? HIPSORT_API(EventDefault) : HIPSORT_API(EventDisableTiming);
    context_.call("creating an event",
                  [&] { return HIPSORT_API(EventCreateWithFlags)(&event_, flags); });
  }

  ~EventFence() override {
    const Context::Scope scope(context_);
    static_cast<void>(HIPSORT_API(EventDestroy)(event_));
  }

  EventFence(const EventFence&) = delete;
  EventFence& operator=(const EventFence&) = delete;

  vendor::Event event() const { return event_; }

  bool reached() override {
    bool ready = true;
    context_.call("queued work", [&] {
      const vendor::Status status = HIPSORT_API(EventQuery)(event_);
      ready = status != HIPSORT_API(ErrorNotReady);
      return ready ? status : HIPSORT_API(Success);
    });
    return ready;
  }

  // The runtime's own wait either spins a core throughout or adds an interrupt's delay to every
  // short one. This spins briefly, then sleeps for a small part of the time already waited.
  void wait() override {
    using std::chrono::microseconds;
    constexpr microseconds kSpin{500};
    constexpr microseconds kLongestSleep{1000};
    const auto start = std::chrono::steady_clock::now();
    while (!reached()) {
      const auto waited =
          std::chrono::duration_cast<microseconds>(std::chrono::steady_clock::now() - start);
      if (waited > kSpin) std::this_thread::sleep_for(std::min(waited / 32, kLongestSleep));
    }
  }

  double microsecondsSince(const Fence& start) override {
    float milliseconds = 0;
    context_.call("reading the clock", [&] {
      return HIPSORT_API(EventElapsedTime)(&milliseconds,
                                           static_cast<const EventFence&>(start).event_, event_);
    });
    return milliseconds * 1e3;
  }

 private:
  Context& context_;
  vendor::Event event_ = nullptr;
};

}  // namespace

Queue::Queue(Context& context, bool kernelsCanStartEarly)
    : context_(context), kernelsCanStartEarly_(kernelsCanStartEarly) {
  context_.call("creating a stream", [&] {
    return HIPSORT_API(StreamCreateWithFlags)(&stream_, HIPSORT_API(StreamNonBlocking));
  });
}

Queue::~Queue() {
  if (!owned_) return;
  const Context::Scope scope(context_);
  static_cast<void>(HIPSORT_API(StreamDestroy)(stream_));
}

void Queue::copy(void* to, const void* from, size_t bytes) {
  const auto ends = reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from) | bytes;
  if (bytes <= kShortCopyWords * sizeof(uint32_t) && ends % sizeof(uint32_t) == 0) {
    return launchDependent(shortCopyKernel, {1, kShortCopyWords}, static_cast<uint32_t*>(to),
                           static_cast<const uint32_t*>(from), bytes / sizeof(uint32_t));
  }
  onStream("a copy", [&](vendor::Stream stream) {
    return HIPSORT_API(MemcpyAsync)(to, from, bytes, HIPSORT_API(MemcpyDefault), stream);
  });
}

void Queue::zero(void* data, size_t bytes) {
  onStream("zeroing memory",
           [&](vendor::Stream stream) { return HIPSORT_API(MemsetAsync)(data, 0, bytes, stream); });
}

void Queue::call(std::function<void()> function) {
  using Function = std::function<void()>;
  auto owned = std::make_unique<Function>(std::move(function));
  const auto runOnce = [](void* data) {
    (*std::unique_ptr<Function>(static_cast<Function*>(data)))();
  };
  onStream("queueing a host function", [&](vendor::Stream stream) {
    return HIPSORT_API(LaunchHostFunc)(stream, runOnce, owned.get());
  });
  static_cast<void>(owned.release());  // NOLINT(bugprone-unused-return-value): runOnce owns it.
}

std::shared_ptr<backend::Fence> Queue::fence(backend::Timed timed) {
  auto fence = std::make_shared<EventFence>(context_, timed);
  onStream("recording an event",
           [&](vendor::Stream stream) { return HIPSORT_API(EventRecord)(fence->event(), stream); });
  return fence;
}

void Queue::await(const std::shared_ptr<backend::Fence>& fence) {
  onStream("waiting for another stream", [&](vendor::Stream stream) {
    return HIPSORT_API(StreamWaitEvent)(stream, static_cast<EventFence&>(*fence).event(), 0);
  });
}

}  // namespace hipsort::gpu
