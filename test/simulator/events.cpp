#include <thread>

#include "simulator/controls/state.h"
#include "simulator/errors.h"
#include "simulator/graphs.h"
#include "simulator/settings.h"
#include "simulator/streams.h"

struct simulator::Event {
  bool timed;
  std::shared_ptr<Mark> latest;
  hipStream_t stream;
};

using namespace simulator;

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  if (const hipError_t error = admitCall()) return error;
  *event = new Event{(flags & hipEventDisableTiming) == 0, nullptr, nullptr};
  ++controls().events;
  return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
  delete event;
  --controls().events;
  return deviceStatus();
}

// Captured events only join streams into one graph, which hipsort never does: none can be waited
// for.
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  if (isCapturing(stream)) violation("recording an event under capture");
  const auto mark = std::make_shared<Mark>();
  const hipError_t status = enqueue(stream, [mark] {
    mark->time = std::chrono::steady_clock::now();
    mark->reached = true;
  });
  if (status == hipSuccess) *event = {event->timed, mark, stream};
  return status;
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  if (isCapturing(stream)) violation("waiting for an event under capture");
  followHandle(event->stream);
  if (isCapturing(event->stream)) violation("waiting for an event of a stream under capture");
  return enqueue(stream, [] {}, event->latest);
}

hipError_t hipEventQuery(hipEvent_t event) {
  followHandle(event->stream);
  refuseUnderCapture("hipEventQuery", event->stream);
  if (!event->latest || event->latest->reached || controls().lost) return admitCall();
  std::this_thread::yield();  // The caller polls, and the GPU may need its core.
  return hipErrorNotReady;
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
  if (!start->timed || !end->timed) violation("timing an event made without timing");
  if (const hipError_t error = admitCall()) return error;
  if (!start->latest->reached || !end->latest->reached) return hipErrorNotReady;
  *milliseconds =
      std::chrono::duration<float, std::milli>(end->latest->time - start->latest->time).count();
  return hipSuccess;
}
