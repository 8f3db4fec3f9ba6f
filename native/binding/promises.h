// Settles promises for queued work, from the streams' own threads rather than libuv's pool.
#pragma once

#include <napi.h>

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "runtime/deferred_error.h"
#include "runtime/transfer.h"

namespace hipsort::binding {

class Promises {
 public:
  // Withdraws a download's target, however its promise ends. A worker that is being terminated
  // can't even make one.
  class Loan {
   public:
    explicit Loan(std::shared_ptr<DownloadTarget> target) : target_(std::move(target)) {}
    Loan(Loan&&) = default;
    ~Loan() {
      if (target_) target_->withdraw();
    }

   private:
    std::shared_ptr<DownloadTarget> target_;
  };

  // What a download adds to a plain wait.
  struct Result {
    Napi::ObjectReference value;
    std::optional<Loan> loan;  // Declared after `value`, so that it is destroyed first.
    DeferredErrors errors;
    std::function<void()> finish;  // Runs on this thread, just before the promise resolves.
  };

  explicit Promises(Napi::Env env);

  // Keeps the process alive until all `jobs` are done. There must be at least one.
  Napi::Promise after(Napi::Env env, const std::vector<Job>& jobs, Result result = {});

  bool anyPending() const { return !pending_.empty(); }

  // Polling sees a short job end sooner than a listener thread could report it, as long as no other
  // thread waits in the GPU runtime. So after startPolling(), a lone pending promise gets no
  // listener, and the caller repeats poll() until it returns false. With `last`, poll() hands the
  // promise to a listener and returns false.
  void startPolling() { polling_ = true; }
  bool poll(Napi::Env env, bool last);

 private:
  struct Pending {
    Napi::Promise::Deferred deferred;
    std::vector<Job> jobs;
    size_t jobsLeft;
    Result result;
  };
  struct Mailbox;
  struct Message;

  static void deliver(napi_env env, napi_value callback, void* context, void* data);
  void listen(uint64_t id);
  void stopPolling();
  void settle(Napi::Env env, uint64_t id, const std::exception_ptr& error);
  void close();

  std::shared_ptr<Mailbox> mailbox_;
  std::unordered_map<uint64_t, Pending> pending_;
  uint64_t lastId_ = 0;
  bool polling_ = false;
  std::optional<uint64_t> polled_;
};

}  // namespace hipsort::binding
