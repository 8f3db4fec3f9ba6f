#include "binding/table_job.h"

#include <exception>
#include <utility>

#include "binding/errors.h"
#include "binding/values.h"
#include "common/host_memory.h"

namespace hipsort::binding {

// A reference keeps an ArrayBuffer alive, but not its memory: that can be transferred, and then
// freed under a running job. Node-API has no cure, so a job shares the memory's ownership through
// v8::ArrayBuffer::GetBackingStore(). The second symbol is never called. Its name shows that the
// host has our shared_ptr, as every Node for Linux has.
[[gnu::weak, gnu::visibility("default")]] std::shared_ptr<void> backingStoreOf(
    napi_value buffer) __asm__("_ZN2v811ArrayBuffer15GetBackingStoreEv");
[[gnu::weak, gnu::visibility("default")]] void hostHasOurSharedPtr() __asm__(
    "_ZN2v811ArrayBuffer3NewEPNS_7IsolateESt10shared_ptrINS_12BackingStoreEE");

namespace {

std::shared_ptr<void> shareMemoryOf(Napi::TypedArray array) {
  const Napi::Value buffer = array.ArrayBuffer();
  // The other kind, a SharedArrayBuffer, is never transferred.
  return hostHasOurSharedPtr != nullptr && buffer.IsArrayBuffer() ? backingStoreOf(buffer)
                                                                  : nullptr;
}

class TableWorker : public Napi::AsyncWorker {
 public:
  TableWorker(Napi::Object arguments, TableJob::Work work, const uint8_t* stop,
              std::vector<std::shared_ptr<void>> memory)
      : AsyncWorker(arguments.Env(), "hipsort"),
        arguments_(Napi::Persistent(arguments)),
        deferred_(arguments.Env()),
        work_(std::move(work)),
        tasks_(stop),
        memory_(std::move(memory)) {}

  Napi::Promise promise() const { return deferred_.Promise(); }

 private:
  void Execute() override {
    try {
      result_ = work_(tasks_);
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  void OnOK() override {
    if (error_) return deferred_.Reject(toJavaScript(Env(), error_).Value());
    deferred_.Resolve(Napi::Value::From(Env(), result_));
  }

  Napi::ObjectReference arguments_;
  Napi::Promise::Deferred deferred_;
  TableJob::Work work_;
  tables::Tasks tasks_;
  std::vector<std::shared_ptr<void>> memory_;
  size_t result_ = 0;
  std::exception_ptr error_;
};

}  // namespace

TableJob::TableJob(const Napi::CallbackInfo& info)
    : arguments_(info[0].As<Napi::Object>()), background_(!(*this)["stop"].IsUndefined()) {}

tables::Buffer TableJob::buffer(Napi::Value value, std::string_view name) {
  if (value.IsUndefined()) return {};
  const View view = readTypedArray(value, name, std::nullopt);
  if (background_) {
    auto memory = shareMemoryOf(value.As<Napi::TypedArray>());
    if (memory_.empty() || memory != memory_.back()) memory_.push_back(std::move(memory));
  }
  return {view.as<std::byte>(), view.bytes(), view.shape.length(), view.dtype};
}

tables::Buffer TableJob::outputBytes(const char* name, size_t bytes) {
  const tables::Buffer output = buffer(name);
  if (output.bytes != bytes) {
    fail(ErrorCode::InvalidArgValue, name, " must have ", bytes, " bytes, but has ", output.bytes);
  }
  preferHugePages(output.data, output.bytes);
  return output;
}

Napi::Value TableJob::run(Work work) {
  const Napi::Env env = arguments_.Env();
  if (!background_) return Napi::Value::From(env, work(tables::Tasks(nullptr).limitedTo(1)));
  const uint8_t* stop = buffer("stop").as<uint8_t>().data();
  auto worker =
      std::make_unique<TableWorker>(arguments_, std::move(work), stop, std::move(memory_));
  worker->Queue();
  return worker.release()->promise();  // It deletes itself once it has settled that.
}

}  // namespace hipsort::binding
