#include "simulator/graphs.h"

#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "simulator/controls/state.h"
#include "simulator/errors.h"
#include "simulator/settings.h"

namespace simulator {

struct Graph {
  std::vector<Work> nodes;
};

struct GraphExec {
  std::shared_ptr<const Graph> graph;  // A launch outlives the destruction of its graph.
};

namespace {

struct Capture {
  Graph graph;
  std::thread::id boundThread;  // None in relaxed mode.
};

std::mutex& graphsMutex = *new std::mutex;
auto& captures = *new std::map<hipStream_t, Capture>;

}  // namespace

bool isCapturing(hipStream_t stream) {
  const std::lock_guard lock(graphsMutex);
  return captures.contains(stream);
}

bool capture(hipStream_t stream, const Work& work) {
  const std::lock_guard lock(graphsMutex);
  const auto found = captures.find(stream);
  if (found != captures.end()) found->second.graph.nodes.push_back(work);
  return found != captures.end();
}

void refuseUnderCapture(const std::string& call, hipStream_t stream) {
  const std::lock_guard lock(graphsMutex);
  for (const auto& [captured, capture] : captures) {
    if (captured == stream || capture.boundThread == std::this_thread::get_id()) {
      violation(call + " waits on the host, under capture");
    }
  }
}

}  // namespace simulator

using namespace simulator;

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
  if (const hipError_t error = admitCall()) return error;
  const auto thread =
      mode == hipStreamCaptureModeRelaxed ? std::thread::id() : std::this_thread::get_id();
  const std::lock_guard lock(graphsMutex);
  if (stream == nullptr) violation("capturing the null stream");
  if (!captures.insert({stream, {{}, thread}}).second) violation("capturing a stream twice");
  return hipSuccess;
}

// The capture ends even if the call fails.
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  const std::lock_guard lock(graphsMutex);
  const auto ended = captures.extract(stream);
  if (!ended) violation("ending a capture that never began");
  const std::thread::id thread = ended.mapped().boundThread;
  if (thread != std::thread::id() && thread != std::this_thread::get_id()) {
    violation("ending another thread's capture");
  }
  *graph = nullptr;
  if (const hipError_t error = admitCall()) return error;
  *graph = new Graph(std::move(ended.mapped().graph));
  ++controls().graphs;
  return hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  if (const hipError_t error = admitCall()) return error;
  if (reinterpret_cast<uintptr_t>(stream) <= 1) allowDefaultStream();
  *status = isCapturing(stream) ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
  return hipSuccess;
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* exec, hipGraph_t graph,
                                        unsigned long long /*flags*/) {
  if (const hipError_t error = admitCall()) return error;
  if (graph == nullptr) return remember(hipErrorInvalidValue);
  *exec = new GraphExec{std::make_shared<Graph>(*graph)};
  ++controls().graphs;
  return hipSuccess;
}

hipError_t hipGraphInstantiate(hipGraphExec_t* exec, hipGraph_t graph, hipGraphNode_t* /*failed*/,
                               char* /*log*/, size_t /*logBytes*/) {
  return hipGraphInstantiateWithFlags(exec, graph, 0);
}

hipError_t hipGraphLaunch(hipGraphExec_t exec, hipStream_t stream) {
  if (isCapturing(stream)) violation("launching a graph under capture");
  return enqueue(stream, [graph = exec->graph] {
    for (const Work& node : graph->nodes) node();
  });
}

template <class Object>
static hipError_t destroy(Object* object) {
  if (object == nullptr) return remember(hipErrorInvalidValue);
  delete object;
  --controls().graphs;
  return deviceStatus();
}

hipError_t hipGraphDestroy(hipGraph_t graph) { return destroy(graph); }
hipError_t hipGraphExecDestroy(hipGraphExec_t exec) { return destroy(exec); }
