#include "binding/table_job.h"

#include <exception>
#include <utility>

#include "binding/errors.h"
#include "binding/table_memory.h"
#include "binding/values.h"
#include "common/host_memory.h"
#include "tables/stepped_job.h"

namespace hipsort::binding {

namespace {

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

// What the function of a stepped job keeps between its calls.
class TableSteps {
 public:
  TableSteps(Napi::Env env, TableJob::Work work, const std::vector<TableJob::Input>& inputs) {
    const auto arrays = Napi::Array::New(env, inputs.size());
    for (const auto& [array, buffer] : inputs) {
      arrays.Set(static_cast<uint32_t>(buffers_.size()), array);
      buffers_.push_back(buffer);
    }
    arrays_ = Napi::Persistent(arrays);
    job_.emplace([this, work = std::move(work)](tables::SteppedJob& job) {
      result_ = work(tables::Tasks(job));
    });
  }

  // Takes whether to go on. Gives the result, or undefined until there is one.
  Napi::Value step(const Napi::CallbackInfo& info) {
    if (!info[0].ToBoolean()) {
      job_.reset();
      arrays_.Reset();
    }
    if (!job_) return info.Env().Undefined();
    requireSameMemory();
    return job_->step() ? Napi::Value::From(info.Env(), result_) : info.Env().Undefined();
  }

 private:
  void requireSameMemory() const {
    constexpr std::string_view kName = "a buffer of the table or its indices";
    const Napi::Array arrays = arrays_.Value();
    for (uint32_t i = 0; i < buffers_.size(); ++i) {
      const View now = readTypedArray(arrays.Get(i), kName, std::nullopt);
      if (now.data == buffers_[i].data && now.bytes() >= buffers_[i].bytes) continue;
      fail(ErrorCode::InvalidArgValue, kName, " was shrunk before the promise settled");
    }
  }

  Napi::Reference<Napi::Array> arrays_;
  std::vector<tables::Buffer> buffers_;
  size_t result_ = 0;
  std::optional<tables::SteppedJob> job_;
};

}  // namespace

TableJob::TableJob(const Napi::CallbackInfo& info)
    : arguments_(info[0].As<Napi::Object>()), isLong_(!(*this)["stop"].IsUndefined()) {}

tables::Buffer TableJob::buffer(Napi::Value value, std::string_view name) {
  if (value.IsUndefined()) return {};
  const View view = readTypedArray(value, name, std::nullopt);
  const tables::Buffer buffer{view.as<std::byte>(), view.bytes(), view.shape.length(), view.dtype};
  if (isLong_ && buffer.bytes > 0) inputs_.push_back({value.As<Napi::TypedArray>(), buffer});
  return buffer;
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
  if (!isLong_) return Napi::Value::From(env, work(tables::Tasks(nullptr).limitedTo(1)));
  const uint8_t* stop = buffer("stop").as<uint8_t>().data();
  std::vector<std::shared_ptr<void>> memory;
  for (const Input& input : inputs_) {
    auto retained = retainMemoryOf(input.array);
    if (!retained) {
      const auto steps = std::make_shared<TableSteps>(env, std::move(work), inputs_);
      return Napi::Function::New(env, [steps](const Napi::CallbackInfo& info) {
        try {
          return steps->step(info);
        } catch (...) {
          throw toJavaScript(info.Env(), std::current_exception());
        }
      });
    }
    memory.push_back(std::move(*retained));
  }
  auto worker = std::make_unique<TableWorker>(arguments_, std::move(work), stop, std::move(memory));
  worker->Queue();
  return worker.release()->promise();  // It deletes itself once it has settled that.
}

}  // namespace hipsort::binding
