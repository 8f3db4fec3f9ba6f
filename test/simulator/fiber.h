// A stack that one host thread can leave and come back to. A switch makes no system call.
#pragma once

#include <cstddef>

namespace simulator {

class Fiber {
 public:
  // Stands for the calling thread's own stack.
  Fiber();
  // Runs `entry` at the first switch to it. `entry` must not return, and the stack is never freed.
  explicit Fiber(void (*entry)());
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() = default;

  // Only the running fiber may call this.
  void switchTo(Fiber& next);

 private:
  static void start();

  void* stackPointer_ = nullptr;
  void* stack_ = nullptr;
  size_t stackBytes_ = 0;
  void (*entry_)() = nullptr;
};

}  // namespace simulator
