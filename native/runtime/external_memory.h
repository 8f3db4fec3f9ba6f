// External memory: the native bytes that each thread's objects hold, for its garbage collector.
// An allocation is counted once, however many views, graphs and samplers keep it alive.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace hipsort {

// It counts against the thread that made it, and may end on any other.
class ExternalMemory {
 public:
  explicit ExternalMemory(size_t bytes) : account_(ownAccount()), bytes_(bytes) {
    *account_ += bytes;
  }
  ~ExternalMemory() { *account_ -= bytes_; }
  ExternalMemory(const ExternalMemory&) = delete;
  ExternalMemory& operator=(const ExternalMemory&) = delete;

  static size_t totalOfThisThread() { return *ownAccount(); }

 private:
  using Account = std::shared_ptr<std::atomic<size_t>>;

  static const Account& ownAccount() {
    thread_local const Account account = std::make_shared<std::atomic<size_t>>(0);
    return account;
  }

  Account account_;
  size_t bytes_;
};

}  // namespace hipsort
