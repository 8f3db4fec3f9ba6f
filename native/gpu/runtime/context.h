// One GPU as the runtime sees it: making it current, and what a failed call means.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "gpu/vendor/vendor.h"

namespace hipsort::gpu {

class Context {
 public:
  explicit Context(int ordinal);

  int ordinal() const { return ordinal_; }

  // Throws unless `status` is success. Any failure but a lack of memory loses the device for good.
  void check(vendor::Status status, const char* what);
  void requireAlive();

  // Every runtime call happens inside one. Another addon may have its own GPU current on this
  // thread, so that is put back afterwards.
  class Scope {
   public:
    explicit Scope(const Context& context) noexcept;
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    std::shared_lock<std::shared_mutex> notExiting_;
    int ours_;
    int theirs_;
  };

  // Runs one runtime call in a scope, and checks it.
  template <class Call>
  void call(const char* what, const Call& runtimeCall) {
    requireAlive();
    const Scope scope(*this);
    check(runtimeCall(), what);
  }

  // The same for a call that a bad argument may fail, which leaves the device as it was.
  template <class Call>
  vendor::Status attempt(const Call& runtimeCall) {
    requireAlive();
    const Scope scope(*this);
    const vendor::Status status = runtimeCall();
    if (status == HIPSORT_API(ErrorMemoryAllocation)) check(status, "a runtime call");
    static_cast<void>(HIPSORT_API(GetLastError)());
    return status;
  }

  // For a call that frees something, and may wait for the device first. Another thread makes it.
  void releaseLater(const std::function<vendor::Status()>& runtimeCall) const noexcept;

 private:
  int ordinal_;
  std::atomic<bool> lost_ = false;
  std::mutex causeMutex_;
  std::string cause_;
};

// The runtime keeps an error until it is read, and a vendor's sort would report it as its own.
inline void clearLastError() { static_cast<void>(HIPSORT_API(GetLastError)()); }

}  // namespace hipsort::gpu
