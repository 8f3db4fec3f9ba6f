// The work of one call: operations in a row, joined by temporary memory.
#pragma once

#include <algorithm>
#include <new>
#include <vector>

#include "common/host_memory.h"
#include "ops/call_site.h"
#include "ops/operation.h"
#include "runtime/backend.h"

namespace hipsort::binding {

// An array's validity bitmaps, flat across its rows. Bits after the last element are unspecified.
struct Validity {
  const uint32_t* valid = nullptr;  // Clear for nulls and padding. Without nulls, it is `present`.
  const uint32_t* present = nullptr;  // Clear for padding.

  static Validity ofPadding(const uint32_t* present) { return {present, present}; }

  bool hasNulls() const { return valid != present; }

  // Calls `make` once for each different mask.
  template <class Make>
  Validity map(const Make& make) const {
    const uint32_t* madePresent = present != nullptr ? make(present) : nullptr;
    return {hasNulls() ? make(valid) : madePresent, madePresent};
  }
};

// On a GPU, this kernel starts several microseconds sooner than the runtime's own copy.
inline FillMasked copyInto(const View& to, const void* from) {
  return {from, bytesOf(to.dtype), to.shape.length(), nullptr, to.data, 0};
}

class Pipeline {
 public:
  virtual ~Pipeline() = default;
  virtual void run(const Work& work) = 0;
  // Uninitialised.
  virtual void* temporary(size_t bytes) = 0;

  // Typed arrays have no validity, so for them these four do nothing.
  virtual Validity validityOf(const View& /*input*/) { return {}; }
  // Without this, an output has no nulls or padding.
  virtual void setValidity(const View& /*output*/, Validity /*validity*/) {}
  // The same for a result with a count. Its first element has bit `firstBit`.
  virtual void setPadding(const View& /*output*/, const uint32_t* /*present*/,
                          size_t /*firstBit*/) {}
  virtual void refuseNulls(const View& /*input*/, bool /*andPadding*/) {}

  template <class T>
  T* temporaryOf(size_t length) {
    return static_cast<T*>(temporary(std::max<size_t>(length, 1) * sizeof(T)));
  }

  const uint32_t* makeMask(const MaskSource& source, size_t words,
                           const uint32_t* joined = nullptr) {
    auto* mask = temporaryOf<uint32_t>(words);
    if (words > 0) run(MakeMask{source, {mask, words, joined}});
    return mask;
  }
};

// Runs each operation at once, on the caller's thread.
class HostPipeline final : public Pipeline {
 public:
  void run(const Work& work) override { backend::runOnHost(work); }

  void* temporary(size_t bytes) override {
    void* data = temporaries_.emplace_back(takeCallMemory(bytes)).get();
    if (data == nullptr) throw std::bad_alloc();
    return data;
  }

 private:
  std::vector<CallMemory> temporaries_;
};

}  // namespace hipsort::binding
