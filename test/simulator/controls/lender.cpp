// Plays another addon. Part of the GPU's addon, which holds the simulated runtime.
#include "hip/hip_runtime_api.h"
#include "simulator/controls/state.h"
#include "simulator/settings.h"

namespace {

using simulator::Lender;

hipError_t act(Lender action, hipStream_t& stream) {
  if (action == Lender::Create) return hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
  if (action == Lender::Destroy) return hipStreamDestroy(stream);
  if (action == Lender::BeginCapture) {
    return hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed);
  }
  hipGraph_t graph = nullptr;
  const hipError_t status = hipStreamEndCapture(stream, &graph);
  return status == hipSuccess ? hipGraphDestroy(graph) : status;
}

[[gnu::constructor]] void offerLender() {
  simulator::controls().lend = [](Lender action, uint64_t handle) {
    auto* stream = reinterpret_cast<hipStream_t>(handle);
    if (act(action, stream) != hipSuccess) simulator::violation("the lender's call failed");
    return reinterpret_cast<uint64_t>(stream);
  };
}

}  // namespace
