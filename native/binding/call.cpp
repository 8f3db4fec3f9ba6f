#include "binding/call.h"

#include <algorithm>

#include "binding/values.h"
#include "runtime/backend.h"
#include "runtime/transfer.h"

namespace hipsort::binding {

void Call::place(Napi::Value array, std::string_view name, Napi::Value stream) {
  arrays_.reserve(8);
  if (!array.IsNumber()) return;
  open_ = &environment_.opened(*environment_.readArray(array, name).device);
  stream_ = environment_.readStreamForWork(stream, *open_->device);
}

View Call::residentView(const Array& array, std::string_view name,
                        std::optional<DType> dtype) const {
  if (array.device != open_->device)
    fail(ErrorCode::InvalidArgValue, name, " is on another device");
  if (dtype && *dtype != array.dtype) {
    fail(ErrorCode::InvalidArgType, name, " must have dtype ", infoOf(*dtype).name, ", but has ",
         infoOf(array.dtype).name);
  }
  return {name, array.span().data(), array.dtype, array.shape, true};
}

View Call::read(Napi::Value array, std::string_view name, std::optional<DType> dtype,
                bool isResident) {
  const auto readResident = [&] {
    const Array found = environment_.readArray(array, name);
    step_.access.reads.push_back(found.span());
    return residentView(found, name, dtype);
  };
  const View view = isResident ? readResident() : readTypedArray(array, name, dtype);
  const auto begin = reinterpret_cast<uintptr_t>(view.data);
  arrays_.push_back({name, begin, begin + view.bytes()});
  return view;
}

Output Call::declare(std::string_view name, Napi::Value given) {
  results_.at(outputCount_).given = given;
  return {name, outputCount_++};
}

const void* Call::carry(const void* data, size_t bytes) {
  if (!resident()) return data;
  const Span copy{
      carried_.emplace_back(open_->device->memory().acquire(bytes, stream_.get())).get(), 0, bytes};
  upload(*open_->device, stream_, copy, static_cast<const std::byte*>(data));
  step_.access.reads.push_back(copy);
  return copy.data();
}

void* Call::hostTemporary(size_t bytes) {
  return hostTemporaries_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(bytes)).get();
}

void* Call::temporary(size_t bytes) {
  if (!resident()) return hostTemporary(bytes);
  const auto& allocation =
      carried_.emplace_back(open_->device->memory().acquire(bytes, stream_.get()));
  step_.access.writes.push_back({allocation.get(), 0, 0});
  return allocation->data;
}

void Call::update(Allocation& state, std::shared_ptr<void> owner,
                  std::function<void(DeferredErrors&)> shareErrors) {
  step_.access.shareErrors = std::move(shareErrors);
  step_.access.writes.push_back({&state, 0, 0});
  step_.owner = std::move(owner);
}

ErrorWord* Call::errorWord(ErrorMessage message) {
  if (!resident()) {
    hostErrors_.push_back({message});
    return &hostErrors_.back().word;
  }
  if (open_->recording) {
    return step_.errorSlots.emplace_back(open_->recording->addErrorWord(message, *stream_)).word();
  }
  step_.errorSlots.push_back(
      {open_->device->pinnedMemory().acquire(sizeof(ErrorWord), nullptr), 0, message});
  return new (step_.errorSlots.back().word()) ErrorWord{0};
}

View Call::makeOnHost(Result& result, std::string_view name, DType dtype, const Shape& shape) {
  const bool isNew = result.given.IsEmpty();
  if (isNew) result.typedArray = environment_.newTypedArray(env_, dtype, shape.length());
  const View view = readTypedArray(isNew ? result.typedArray : result.given, name, dtype);
  requireLength(view, shape.length());
  return reshaped(view, shape);
}

View Call::makeResident(Result& result, std::string_view name, DType dtype, const Shape& shape) {
  const Array array = result.given.IsEmpty()
                          ? result.array.emplace(open_->device->allocate(dtype, shape, *stream_))
                          : environment_.readArray(result.given, name);
  const View view = residentView(array, name, dtype);
  if (array.shape != shape) {
    fail(ErrorCode::InvalidArgValue, name, " must have shape ", shape, ", but has ", array.shape);
  }
  step_.access.writes.push_back(array.span());
  return view;
}

View Call::make(Output output, DType dtype, const Shape& shape, const View* inPlace) {
  Result& result = results_.at(output.slot);
  const View view = resident() ? makeResident(result, output.name, dtype, shape)
                               : makeOnHost(result, output.name, dtype, shape);
  if (result.given.IsEmpty()) return view;
  const auto begin = reinterpret_cast<uintptr_t>(view.data);
  const uintptr_t end = begin + view.bytes();
  for (const Extent& other : arrays_) {
    if (inPlace != nullptr && inPlace->data == view.data && inPlace->name == other.name) continue;
    if (std::max(begin, other.begin) < std::min(end, other.end)) {
      fail(ErrorCode::InvalidArgValue, view.name, " overlaps ", other.name,
           "; give it memory of its own");
    }
  }
  arrays_.push_back({view.name, begin, end});
  return view;
}

void Call::run(const Work& work) {
  if (!resident()) {
    backend::runOnHost(work);
    for (const auto& [message, word] : hostErrors_) message.throwIfSet(word);
    return;
  }
  backend::Task task =
      open_->device->driver().prepare(work, {open_->forcedAlgorithm, open_->recording != nullptr});
  if (step_.task.enqueue) {
    step_.task.scratchBytes = std::max(step_.task.scratchBytes, task.scratchBytes);
    laterTasks_.push_back(std::move(task));
  } else {
    step_.task = std::move(task);
  }
}

void Call::queue() {
  // A list, since a call may have more tasks than the stack could hold if they were nested.
  if (!laterTasks_.empty()) {
    step_.task.enqueue = [first = std::move(step_.task.enqueue), later = std::move(laterTasks_)](
                             backend::Queue& queue, std::byte* scratch) {
      first(queue, scratch);
      for (const backend::Task& task : later) task.enqueue(queue, scratch);
    };
  }
  if (!open_->recording) return open_->device->run(stream_, std::move(step_));
  // New outputs can be read before the first launch.
  for (const Result& result : results_) {
    if (result.array) open_->device->zero(stream_, result.array->span());
  }
  open_->recording->add(std::move(step_));
}

Napi::Value Call::finish() {
  const std::span results = std::span(results_).first(outputCount_);
  if (resident()) {
    if (step_.task.enqueue) queue();
    for (size_t slot = 0; slot < outputCount_; ++slot) {
      environment_.setResult(env_, slot, std::move(results[slot].array));
    }
    return {};
  }
  const auto isNew = [](const Result& result) { return !result.typedArray.IsEmpty(); };
  if (std::ranges::none_of(results, isNew)) return {};
  if (outputCount_ == 1) return results[0].typedArray;
  std::array<napi_value, kMostOutputs> all{};
  std::ranges::transform(results, all.begin(), [&](const Result& result) {
    return isNew(result) ? result.typedArray : env_.Undefined();
  });
  return environment_.newList(std::span(all).first(outputCount_));
}

}  // namespace hipsort::binding
