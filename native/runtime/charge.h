// Counts the native memory that each thread's objects hold, for that thread's garbage collector.
// An allocation is counted once, however many views, graphs and samplers keep it alive.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace hipsort {

// It counts against the thread that made it, and may end on any other.
class Charge {
 public:
  explicit Charge(size_t bytes) : account_(ownAccount()), bytes_(bytes) { *account_ += bytes; }
  ~Charge() { *account_ -= bytes_; }
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;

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
