#include "simulator/fiber.h"

#include <pthread.h>
#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>

#include "simulator/settings.h"

#if !defined(__x86_64__)
#error "The simulator switches stacks on x86-64 only."
#endif

// Pushes the registers that a call must keep, changes stacks, and pops the other side's.
extern "C" void simulatorSwapStacks(void** from, void* to);
asm(R"(
  .pushsection .text
  .type simulatorSwapStacks, @function
simulatorSwapStacks:
  .irp kept, rbx, rbp, r12, r13, r14, r15
  push %\kept
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp kept, r15, r14, r13, r12, rbp, rbx
  pop %\kept
  .endr
  ret
  .popsection
)");

namespace simulator {
namespace {

constexpr size_t kStackBytes = 256 << 10;
constexpr size_t kGuardBytes = 4096;
constexpr size_t kKeptRegisters = 6;

Fiber* entering = nullptr;

}  // namespace

Fiber::Fiber() {
  pthread_attr_t attributes;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &stack_, &stackBytes_);
  pthread_attr_destroy(&attributes);
}

Fiber::Fiber(void (*entry)())
    : stack_(
          mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
      stackBytes_(kStackBytes),
      entry_(entry) {
  if (stack_ == MAP_FAILED) violation("no memory for a thread's stack");
  mprotect(stack_, kGuardBytes, PROT_NONE);
  // Stacks that all began at one offset would fight over a few lines of the cache.
  const size_t stagger = generator()() % 1024 * 64;
  auto* top = reinterpret_cast<void**>(static_cast<std::byte*>(stack_) + kStackBytes - stagger);
  // The first switch returns into start(), with the stack aligned as after a call.
  top[-2] = reinterpret_cast<void*>(&start);
  stackPointer_ = top - 2 - kKeptRegisters;
}

void Fiber::start() {
  __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr);
  entering->entry_();
}

void Fiber::switchTo(Fiber& next) {
  if (&next == this) return;
  entering = &next;
  void* sanitizerState = nullptr;
  __sanitizer_start_switch_fiber(&sanitizerState, next.stack_, next.stackBytes_);
  simulatorSwapStacks(&stackPointer_, next.stackPointer_);
  __sanitizer_finish_switch_fiber(sanitizerState, nullptr, nullptr);
}

}  // namespace simulator
