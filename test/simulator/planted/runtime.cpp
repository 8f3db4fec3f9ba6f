// Right and wrong uses of graphs and of borrowed memory.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "simulator/planted/programs.h"

namespace {

using Counter = unsigned long long;
constexpr Counter kStep = Counter{1} << 40;

bool ok(hipError_t status) { return status == hipSuccess; }

Counter* twoCounters() {
  void* data = nullptr;
  static_cast<void>(hipMalloc(&data, 2 * sizeof(Counter)));
  return new (data) Counter[2]{};
}

__global__ void advance(Counter* counter) { atomicAdd(counter, kStep); }

void launchAdvance(Counter* counter) {
  hipLaunchKernelGGL(advance, dim3(1), dim3(1), 0, stream, counter);
}

bool waits(bool captured) {
  if (captured && !ok(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed))) return false;
  return ok(hipStreamSynchronize(stream));
}

bool allocatesUnderCapture(bool threadLocal) {
  const auto mode = threadLocal ? hipStreamCaptureModeThreadLocal : hipStreamCaptureModeRelaxed;
  return ok(hipStreamBeginCapture(stream, mode)) && twoCounters() != nullptr;
}

bool anotherThreadPolls(bool sameStream) {
  hipStream_t polled = stream;
  hipEvent_t event = nullptr;
  bool right = (sameStream || ok(hipStreamCreateWithFlags(&polled, hipStreamNonBlocking))) &&
               ok(hipEventCreateWithFlags(&event, hipEventDefault)) &&
               ok(hipEventRecord(event, polled)) && ok(hipStreamSynchronize(polled)) &&
               ok(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
  std::thread([&] { right = right && ok(hipEventQuery(event)); }).join();
  return right;
}

bool replaysTwice(bool freed) {
  Counter* counter = twoCounters();
  hipGraph_t graph = nullptr;
  hipGraphExec_t exec = nullptr;
  if (!ok(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal))) return false;
  launchAdvance(counter);
  return ok(hipStreamEndCapture(stream, &graph)) &&
         ok(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0)) && ok(hipGraphDestroy(graph)) &&
         (!freed || ok(hipFree(counter))) && ok(hipGraphLaunch(exec, stream)) &&
         ok(hipGraphLaunch(exec, stream)) && ok(hipGraphExecDestroy(exec)) &&
         ok(hipStreamSynchronize(stream)) && *counter == 2 * kStep;
}

bool writesLast(bool past) {
  launchAdvance(twoCounters() + (past ? 2 : 1));
  return ok(hipStreamSynchronize(stream));
}

bool findsAllocation(bool onHost) {
  Counter* counters = onHost ? new Counter[2] : twoCounters();
  hipPointerAttribute_t attributes{};
  void* base = nullptr;
  size_t bytes = 0;
  return ok(hipPointerGetAttributes(&attributes, counters + 1)) &&
         attributes.type == hipMemoryTypeDevice &&
         ok(hipMemGetAddressRange(&base, &bytes, counters + 1)) && base == counters &&
         bytes == 2 * sizeof(Counter);
}

bool sharesWithChild(bool opensItself) {
  Counter* counters = twoCounters();
  counters[1] = kStep;
  hipIpcMemHandle_t handle{};
  if (!ok(hipIpcGetMemHandle(&handle, counters + 1))) return false;
  const auto doubleSecond = [&] {
    void* base = nullptr;
    if (ok(hipIpcOpenMemHandle(&base, handle, hipIpcMemLazyEnablePeerAccess))) {
      static_cast<Counter*>(base)[1] *= 2;
    }
  };
  if (opensItself) {
    doubleSecond();
  } else if (fork() == 0) {
    doubleSecond();
    _exit(0);
  }
  wait(nullptr);
  return counters[1] == 2 * kStep && ok(hipFree(counters));
}

}  // namespace

Programs runtimePrograms() {
  return {{"capturedWait", waits},
          {"capturedAllocation", allocatesUnderCapture},
          {"capturedQuery", anotherThreadPolls},
          {"replayAfterFree", replaysTwice},
          {"pastAllocation", writesLast},
          {"hostPointer", findsAllocation},
          {"ownHandle", sharesWithChild}};
}
