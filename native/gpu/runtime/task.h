// What every GPU algorithm gives back: its scratch size, known before anything runs, and its
// launches.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "common/portable.h"
#include "gpu/planner/plan.h"
#include "gpu/runtime/context.h"
#include "gpu/runtime/queue.h"
#include "runtime/backend.h"

namespace hipsort::gpu {

struct Task {
  size_t scratchBytes = 0;
  std::function<void(Queue&, std::byte* scratch)> enqueue;
};

using backend::inSequence;

// What an operation is prepared for.
struct Target {
  Context& context;
  Hardware hardware;
  std::string_view forcedAlgorithm;
  bool recorded;
};

template <class T>
struct ScratchArray {
  size_t offset = 0;
  T* in(std::byte* scratch) const { return reinterpret_cast<T*>(scratch + offset); }
};

class ScratchLayout {
 public:
  template <class T>
  ScratchArray<T> add(size_t count) {
    const ScratchArray<T> array{bytes_};
    bytes_ += roundUp(count * sizeof(T), backend::kAlignment);
    return array;
  }

  size_t bytes() const { return bytes_; }

 private:
  size_t bytes_ = 0;
};

}  // namespace hipsort::gpu
