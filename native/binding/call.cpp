#include "binding/call.h"

#include <algorithm>

#include "binding/values.h"
#include "runtime/backend.h"
#include "runtime/transfer.h"

namespace hipsort::binding {

Allocation* Call::DeviceJob::acquire(size_t bytes) {
  return temporaries.emplace_back(open.device->memory().acquire(bytes, stream.get())).get();
}

void Call::DeviceJob::queue() {
  // A list, since a call may have more tasks than the stack could hold if they were nested.
  if (!laterTasks.empty()) {
    step.task.enqueue = [first = std::move(step.task.enqueue), later = std::move(laterTasks)](
                            backend::Queue& queue, std::byte* scratch) {
      first(queue, scratch);
      for (const backend::Task& task : later) task.enqueue(queue, scratch);
    };
  }
  if (!open.recording) return open.device->run(stream, std::move(step));
  // New outputs can be read before the first launch.
  for (const std::optional<Array>& array : newArrays) {
    if (array) open.device->zero(stream, array->span());
  }
  open.recording->add(std::move(step));
}

void Call::place(Napi::Value array, std::string_view name, Napi::Value stream) {
  arrays_.reserve(8);
  if (!array.IsNumber()) return;
  Device& device = *environment_.readArray(array, name).device;
  job_.emplace(environment_.opened(device), environment_.readStreamForWork(stream, device));
}

View Call::residentView(const Array& array, std::string_view name,
                        std::optional<DType> dtype) const {
  if (array.device != job_->open.device)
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
    job_->step.access.reads.push_back(found.span());
    return residentView(found, name, dtype);
  };
  View view = isResident ? readResident() : readTypedArray(array, name, dtype);
  view.dtypeIsGiven = dtype.has_value();
  const auto begin = reinterpret_cast<uintptr_t>(view.data);
  arrays_.push_back({name, begin, begin + view.bytes()});
  return view;
}

Output Call::declare(std::string_view name, Napi::Value given) {
  given_.at(outputCount_) = given;
  return {name, outputCount_++};
}

const void* Call::snapshot(const void* data, size_t bytes) {
  if (!resident()) return data;
  const Span copy{job_->acquire(bytes), 0, bytes};
  upload(*job_->open.device, job_->stream, copy, static_cast<const std::byte*>(data));
  job_->step.access.reads.push_back(copy);
  return copy.data();
}

void* Call::hostTemporary(size_t bytes) {
  return hostTemporaries_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(bytes)).get();
}

void* Call::temporary(size_t bytes) {
  if (!resident()) return hostTemporary(bytes);
  Allocation* allocation = job_->acquire(bytes);
  job_->step.access.writes.push_back({allocation, 0, 0});
  return allocation->data;
}

void Call::update(Allocation& state, std::shared_ptr<void> owner,
                  std::function<void(DeferredErrors&)> shareErrors) {
  if (!resident()) return;
  job_->step.access.shareErrors = std::move(shareErrors);
  job_->step.access.writes.push_back({&state, 0, 0});
  job_->step.owner = std::move(owner);
}

ErrorWord* Call::errorWord(ErrorMessage message) {
  if (!resident()) {
    hostErrors_.push_back({message});
    return &hostErrors_.back().word;
  }
  const OpenDevice& open = job_->open;
  std::vector<ErrorSlot>& slots = job_->step.errorSlots;
  if (open.recording)
    return slots.emplace_back(open.recording->addErrorWord(message, *job_->stream)).word();
  slots.push_back({open.device->pinnedMemory().acquire(sizeof(ErrorWord), nullptr), 0, message});
  return new (slots.back().word()) ErrorWord{0};
}

View Call::makeOnHost(Output output, DType dtype, const Shape& shape) {
  napi_value array = given_[output.slot];
  if (array == nullptr)
    array = made_[output.slot] = environment_.newTypedArray(env_, dtype, shape.length());
  View view = readTypedArray({env_, array}, output.name, dtype);
  requireLength(view, shape.length());
  view.shape = shape;
  return view;
}

View Call::makeResident(Output output, DType dtype, const Shape& shape) {
  const std::string_view name = output.name;
  const Array array = isGiven(output)
                          ? environment_.readArray({env_, given_[output.slot]}, name)
                          : job_->newArrays[output.slot].emplace(
                                job_->open.device->allocate(dtype, shape, *job_->stream));
  const View view = residentView(array, name, dtype);
  if (array.shape != shape) {
    fail(ErrorCode::InvalidArgValue, name, " must have shape ", shape, ", but has ", array.shape);
  }
  job_->step.access.writes.push_back(array.span());
  return view;
}

View Call::make(Output output, DType dtype, const Shape& shape, const View* inPlace) {
  const bool isNew = !isGiven(output);
  const View view =
      resident() ? makeResident(output, dtype, shape) : makeOnHost(output, dtype, shape);
  if (isNew) return view;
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
  backend::Task task = job_->open.device->driver().prepare(
      work, {job_->open.forcedAlgorithm, job_->open.recording != nullptr});
  if (job_->step.task.enqueue) {
    job_->step.task.scratchBytes = std::max(job_->step.task.scratchBytes, task.scratchBytes);
    job_->laterTasks.push_back(std::move(task));
  } else {
    job_->step.task = std::move(task);
  }
}

Napi::Value Call::finish() {
  if (resident()) {
    if (job_->step.task.enqueue) job_->queue();
    for (size_t slot = 0; slot < outputCount_; ++slot) {
      environment_.setResult(slot, std::move(job_->newArrays[slot]));
    }
    return {};
  }
  const std::span made = std::span(made_).first(outputCount_);
  if (std::ranges::count(made, nullptr) == std::ssize(made)) return {};
  if (outputCount_ == 1) return {env_, made[0]};
  for (napi_value& array : made) {
    if (array == nullptr) array = env_.Undefined();
  }
  return environment_.newList(made);
}

}  // namespace hipsort::binding
