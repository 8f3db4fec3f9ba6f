#include "gpu/runtime/context.h"

#include <cstdlib>

#include "common/error.h"
#include "common/serial_thread.h"
#include "gpu/vendor/runtime_faults.h"

namespace hipsort::gpu {
namespace {

std::shared_mutex& exitGate() {
  static auto& gate = *new std::shared_mutex;
  return gate;
}

}  // namespace

Context::Context(int ordinal) : ordinal_(ordinal) {
  // The runtime tears itself down at exit, while our threads may still be polling it. This handler
  // is registered after the runtime's, so it runs first, and stops them between two calls.
  static std::once_flag registered;
  std::call_once(registered, [] { static_cast<void>(std::atexit([] { exitGate().lock(); })); });
}

void Context::check(vendor::Status status, const char* what) {
  if (status == HIPSORT_API(Success)) return;
  clearLastError();
  const std::string cause = concat(what, " failed with ", HIPSORT_API(GetErrorName)(status), " (",
                                   HIPSORT_API(GetErrorString)(status), ")");
  if (status == HIPSORT_API(ErrorMemoryAllocation)) {
    fail(ErrorCode::OutOfMemory, cause, "; dispose of arrays and call trim()");
  }
  {
    const std::lock_guard lock(causeMutex_);
    if (!lost_) cause_ = cause;
    lost_ = true;
  }
  requireAlive();
}

void Context::requireAlive() {
  if (!lost_) return;
  fail(ErrorCode::DeviceLost, vendor::kRuntimeName, " device ", ordinal_, " is lost: ", cause_,
       ". It stays lost until the process restarts; ", vendor::kOtherDevicesAfterLoss);
}

// A device that fails its self-test takes its context along, so the call gets one of its own.
void Context::releaseLater(const std::function<vendor::Status()>& runtimeCall) const noexcept {
  hipsort::releaseLater([ordinal = ordinal_, runtimeCall] {
    const Context context(ordinal);
    const Scope scope(context);
    static_cast<void>(runtimeCall());
  });
}

Context::Scope::Scope(const Context& context) noexcept
    : notExiting_(exitGate()), ours_(context.ordinal_), theirs_(ours_) {
  // If these fail, so does the call that follows, and that one is reported.
  static_cast<void>(HIPSORT_API(GetDevice)(&theirs_));
  if (theirs_ != ours_) static_cast<void>(HIPSORT_API(SetDevice)(ours_));
}

Context::Scope::~Scope() {
  if (theirs_ != ours_) static_cast<void>(HIPSORT_API(SetDevice)(theirs_));
}

}  // namespace hipsort::gpu
