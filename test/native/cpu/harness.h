// What the tests share: checks, and memory that faults when it is overrun.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <stdexcept>

#include "common/error.h"
#include "common/portable.h"
#include "cpu/ops/prepare.h"

namespace hipsort::test {

template <class... Parts>
void check(bool holds, const Parts&... what) {
  if (!holds) throw std::runtime_error(concat(what...));
}

// Full of junk, and ending at a page that can't be touched.
template <class T>
class Guarded : public std::span<T> {
 public:
  explicit Guarded(size_t count) {
    const auto page = static_cast<size_t>(getpagesize());
    const size_t usable = roundUp(count * sizeof(T), page);
    void* start = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(start != MAP_FAILED, "mmap failed");
    mapping_ = {static_cast<std::byte*>(start), usable + 2 * page};
    std::byte* first = mapping_.data() + page;
    mprotect(first, usable, PROT_READ | PROT_WRITE);
    std::fill_n(first, usable, std::byte{0xA5});
    std::span<T>::operator=({reinterpret_cast<T*>(first + usable) - count, count});
  }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() { munmap(mapping_.data(), mapping_.size()); }

 private:
  std::span<std::byte> mapping_;
};

template <class Op>
void execute(const Op& op) {
  const cpu::Task task = cpu::prepare(op);
  const Guarded<std::byte> scratch(roundUp(task.scratchBytes, cpu::kScratchAlignment));
  task.run(scratch.data());
}

// `quick` leaves out most of the largest inputs, for emulators and sanitizers.
void testOperations(bool quick);
void testBadPivots();
void testChangingInput();
void testScores();
void testThreads();

}  // namespace hipsort::test
