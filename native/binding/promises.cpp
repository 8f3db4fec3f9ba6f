#include "binding/promises.h"

#include <algorithm>
#include <mutex>

#include "binding/errors.h"
#include "common/error.h"

namespace hipsort::binding {

struct Promises::Message {
  uint64_t id;
  std::exception_ptr error;
};

// Shared with the streams' threads, which may outlive the Node environment.
struct Promises::Mailbox {
  std::mutex mutex;
  napi_threadsafe_function function = nullptr;

  void post(const Message& message) {
    auto owned = std::make_unique<Message>(message);
    const std::lock_guard lock(mutex);
    if (function == nullptr) return;
    if (napi_call_threadsafe_function(function, owned.get(), napi_tsfn_nonblocking) == napi_ok) {
      static_cast<void>(
          owned.release());  // NOLINT(bugprone-unused-return-value): deliver() owns it.
    }
  }
};

Promises::Promises(Napi::Env env) : mailbox_(std::make_shared<Mailbox>()) {
  const napi_status status =
      napi_create_threadsafe_function(env, nullptr, nullptr, Napi::String::New(env, "hipsort"), 0,
                                      1, nullptr, nullptr, this, deliver, &mailbox_->function);
  NAPI_THROW_IF_FAILED_VOID(env, status);
  napi_unref_threadsafe_function(env, mailbox_->function);
  // Hooks run in reverse, so this one runs while the function above still exists.
  env.AddCleanupHook([this] { close(); });
}

Napi::Promise Promises::after(Napi::Env env, const std::vector<Job>& jobs, Result result) {
  const uint64_t id = ++lastId_;
  const auto deferred = Napi::Promise::Deferred::New(env);
  if (pending_.empty()) napi_ref_threadsafe_function(env, mailbox_->function);
  pending_.emplace(id, Pending{deferred, jobs, jobs.size(), std::move(result)});
  try {
    for (const Job& job : jobs) {
      job.stream->notify(job.ticket, [mailbox = mailbox_, id](const std::exception_ptr& error) {
        mailbox->post({id, error});
      });
    }
  } catch (...) {
    mailbox_->post({id, std::current_exception()});
  }
  return deferred.Promise();
}

bool Promises::poll(Napi::Env env) {
  while (!pending_.empty()) {
    const auto& [id, pending] = *pending_.begin();
    try {
      if (!std::ranges::all_of(pending.jobs, &Job::done)) return true;
    } catch (const Error&) {
      return false;  // The stream's own thread reports a lost device.
    }
    settle(env, id, nullptr);
  }
  return false;
}

void Promises::deliver(napi_env env, napi_value /*callback*/, void* context, void* data) {
  const std::unique_ptr<Message> message(static_cast<Message*>(data));
  if (env == nullptr) return;
  auto& self = *static_cast<Promises*>(context);
  const auto found = self.pending_.find(message->id);
  if (found == self.pending_.end() || (--found->second.jobsLeft > 0 && !message->error)) return;
  try {
    self.settle(env, message->id, message->error);
  } catch (const Napi::Error&) {  // NOLINT(bugprone-empty-catch)
    // The worker is being terminated, so nobody is waiting.
  }
}

void Promises::settle(Napi::Env env, uint64_t id, const std::exception_ptr& error) {
  const Pending pending = std::move(pending_.extract(id).mapped());
  if (pending_.empty() && mailbox_->function != nullptr) {
    napi_unref_threadsafe_function(env, mailbox_->function);
  }
  const auto& [value, loan, errors, finish] = pending.result;
  try {
    if (error) std::rethrow_exception(error);
    throwDeferredErrors(errors);
    if (finish) finish();
  } catch (...) {
    pending.deferred.Reject(toJavaScript(env, std::current_exception()).Value());
    return;
  }
  pending.deferred.Resolve(value.IsEmpty() ? env.Undefined() : value.Value());
}

void Promises::close() {
  pending_.clear();  // The typed arrays that queued downloads would fill go with the environment.
  const std::lock_guard lock(mailbox_->mutex);
  mailbox_->function = nullptr;
}

}  // namespace hipsort::binding
