#include "binding/promises.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "binding/errors.h"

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
  if (!polling_ || pending_.size() > 1) {
    stopPolling();
    listen(id);
    return deferred.Promise();
  }
  try {
    // Fenced now, or the promise would also wait for later jobs.
    for (const Job& job : jobs) job.stream->fenceFor(job.ticket);
    polled_ = id;
  } catch (...) {
    mailbox_->post({id, std::current_exception()});
  }
  return deferred.Promise();
}

void Promises::listen(uint64_t id) {
  try {
    for (const Job& job : pending_.at(id).jobs) {
      job.stream->notify(job.ticket, [mailbox = mailbox_, id](const std::exception_ptr& error) {
        mailbox->post({id, error});
      });
    }
  } catch (...) {
    mailbox_->post({id, std::current_exception()});
  }
}

void Promises::stopPolling() {
  polling_ = false;
  if (const auto id = std::exchange(polled_, std::nullopt)) listen(*id);
}

bool Promises::poll(Napi::Env env, bool last) {
  bool over = true;
  std::exception_ptr error;
  try {
    if (polled_) over = std::ranges::all_of(pending_.at(*polled_).jobs, &Job::done);
  } catch (...) {
    error = std::current_exception();
  }
  if (!over && !last) return true;
  const auto id = over ? std::exchange(polled_, std::nullopt) : std::nullopt;
  stopPolling();
  if (id) settle(env, *id, error);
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
  polled_.reset();
  pending_.clear();  // The typed arrays that queued downloads would fill go with the environment.
  const std::lock_guard lock(mailbox_->mutex);
  mailbox_->function = nullptr;
}

}  // namespace hipsort::binding
