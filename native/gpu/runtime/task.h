// What every GPU algorithm gives back: its scratch size, known before anything runs, and its
// launches.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "common/portable.h"
#include "gpu/runtime/queue.h"
#include "runtime/backend.h"

namespace hipsort::gpu {

struct Task {
  size_t scratchBytes = 0;
  std::function<void(Queue&, std::byte* scratch)> enqueue;
};

// The second starts when the first is done, so they share their scratch.
inline Task inSequence(Task first, Task second) {
  const size_t scratchBytes = std::max(first.scratchBytes, second.scratchBytes);
  return {scratchBytes,
          [first = std::move(first), second = std::move(second)](Queue& queue, std::byte* scratch) {
            first.enqueue(queue, scratch);
            second.enqueue(queue, scratch);
          }};
}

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
