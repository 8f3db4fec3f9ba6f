#include "gpu/runtime/replay.h"

namespace hipsort::gpu {
namespace {

// Ends the capture and frees its graph, however the recording ends.
class Capture {
 public:
  Capture(Context& context, Queue& queue) : context_(context), queue_(queue) {
    // The global mode would make other threads' calls fail meanwhile.
    queue.onStream("starting a capture", [](vendor::Stream stream) {
      return HIPSORT_API(StreamBeginCapture)(stream, HIPSORT_API(StreamCaptureModeThreadLocal));
    });
  }
  ~Capture() {
    const Context::Scope scope(context_);
    if (!ended_) static_cast<void>(HIPSORT_API(StreamEndCapture)(queue_.stream(), &graph_));
    if (graph_ != nullptr) static_cast<void>(HIPSORT_API(GraphDestroy)(graph_));
    clearLastError();
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  HIPSORT_API(Graph_t) end() {
    queue_.onStream("ending a capture", [&](vendor::Stream stream) {
      ended_ = true;
      return HIPSORT_API(StreamEndCapture)(stream, &graph_);
    });
    return graph_;
  }

 private:
  Context& context_;
  Queue& queue_;
  HIPSORT_API(Graph_t) graph_ = nullptr;
  bool ended_ = false;
};

}  // namespace

Replay::Replay(Context& context, Queue& queue, const std::function<void(backend::Queue&)>& enqueue)
    : context_(context) {
  Capture capture(context, queue);
  enqueue(queue);
  const auto graph = capture.end();
  context.call("building a graph",
               [&] { return HIPSORT_API(GraphInstantiateWithFlags)(&executable_, graph, 0); });
}

Replay::~Replay() {
  context_.releaseLater([graph = executable_] { return HIPSORT_API(GraphExecDestroy)(graph); });
}

void Replay::launch(backend::Queue& queue) {
  static_cast<Queue&>(queue).onStream("a graph's launch", [&](vendor::Stream stream) {
    return HIPSORT_API(GraphLaunch)(executable_, stream);
  });
}

}  // namespace hipsort::gpu
