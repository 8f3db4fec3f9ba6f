// The threads and scratch memory that one row's work may use, and how work is shared out.
#pragma once

#include <algorithm>
#include <cstddef>

#include "common/portable.h"
#include "common/thread_pool.h"
#include "cpu/runtime/task.h"

namespace hipsort::cpu {

// A thread is woken only for this much work, which takes several times longer than waking it.
inline constexpr size_t kStreamedBytesPerThread = size_t{1} << 20;
inline constexpr size_t kSortedKeysPerThread = size_t{1} << 16;

// More than this don't help one row, and a fixed limit lets bookkeeping live on the stack.
inline constexpr size_t kMaxThreadsPerRow = 64;

constexpr size_t threadsFor(size_t work, size_t workPerThread, size_t threads) {
  return std::clamp<size_t>(work / workPerThread, 1, threads);
}

template <class T>
constexpr size_t scratchFor(size_t count) {
  return roundUp(count * sizeof(T), kScratchAlignment);
}

// Passed by value, so what a function takes is free again once it returns.
struct Workspace {
  size_t threads;
  std::byte* scratch;

  template <class T>
  T* take(size_t count) {
    T* taken = reinterpret_cast<T*>(scratch);
    scratch += scratchFor<T>(count);
    return taken;
  }
};

// One of several nearly equal parts of a range.
struct Chunk {
  size_t number;
  size_t first;
  size_t count;

  static constexpr Chunk of(size_t total, size_t chunks, size_t number) {
    const size_t size = total / chunks;
    const size_t longer = total % chunks;
    return {number, number * size + std::min(number, longer), size + (number < longer ? 1 : 0)};
  }

  constexpr size_t end() const { return first + count; }
};

// Calls body(chunk) with one chunk for each thread.
template <class Body>
void forEachChunk(size_t total, size_t threads, const Body& body) {
  if (threads == 1) return body(Chunk{0, 0, total});
  parallelFor(threads, threads,
              [&](size_t number, size_t /*worker*/) { body(Chunk::of(total, threads, number)); });
}

// The same for a pass over `count` elements that is as quick as memory, and so needs fewer threads.
template <class T, class Body>
void streamChunks(size_t count, size_t threads, const Body& body) {
  forEachChunk(count, threadsFor(count * sizeof(T), kStreamedBytesPerThread, threads), body);
}

}  // namespace hipsort::cpu
