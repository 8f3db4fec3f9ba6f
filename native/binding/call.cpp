#include "binding/call.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "binding/values.h"
#include "common/host_memory.h"
#include "runtime/backend.h"
#include "runtime/transfer.h"

namespace hipsort::binding {

void Call::place(Napi::Value array, std::string_view name, Napi::Value stream) {
  arrays_.reserve(8);
  if (!array.IsNumber()) return;
  Device& device = *environment_.readArray(array, name).device;
  job_.emplace(environment_.opened(device), environment_.readStreamForWork(stream, device));
  newArrays_.emplace();
}

View Call::residentView(const Array& array, std::string_view name,
                        std::optional<DType> dtype) const {
  if (array.device != job_->open().device)
    fail(ErrorCode::InvalidArgValue, name, " is on another device");
  if (dtype && *dtype != array.dtype) {
    fail(ErrorCode::InvalidArgType, name, " must have dtype ", infoOf(*dtype).name, ", but has ",
         infoOf(array.dtype).name);
  }
  return viewOf(array, name);
}

bool Call::isHostBufferOnGpu(const View& view) const {
  return view.resident && view.origin.allocation->pinned && view.data == spanOf(view).data() &&
         !view.empty() && !job_->open().device->sharesHostMemory();
}

void Call::copyIfHostBuffer(View& view) {
  if (!isHostBufferOnGpu(view)) return;
  const void* const buffer = std::exchange(view.data, temporary(view.bytes()));
  run(copyInto(view, buffer));
}

View Call::read(Napi::Value array, std::string_view name, std::optional<DType> dtype,
                bool isResident) {
  const auto readResident = [&] {
    const Array found = environment_.readArray(array, name);
    job_->access().reads.push_back(found.span());
    const View view = residentView(found, name, dtype);
    if (!acceptsValidity_) job_->plan([view](Pipeline& own) { own.refuseNulls(view, true); });
    return view;
  };
  View view = isResident ? readResident() : readTypedArray(array, name, dtype);
  view.dtypeIsGiven = dtype.has_value();
  const auto begin = reinterpret_cast<uintptr_t>(view.data);
  arrays_.push_back({name, begin, begin + view.bytes()});
  if (copies_ == Copies::All) copyIfHostBuffer(view);
  return view;
}

Output Call::declare(std::string_view name, Napi::Value given) {
  given_.at(outputCount_) = given;
  return {name, outputCount_++};
}

const void* Call::snapshot(const void* data, size_t bytes) {
  if (!resident()) return data;
  const Span copy{job_->builder().acquire(bytes), 0, bytes};
  upload(*job_->open().device, job_->stream(), copy, static_cast<const std::byte*>(data));
  job_->access().reads.push_back(copy);
  return copy.data();
}

void* Call::temporary(size_t bytes) {
  return resident() ? job_->builder().temporary(bytes) : host_.temporary(bytes);
}

void Call::update(Allocation& state, std::shared_ptr<void> owner,
                  std::function<void(DeferredErrors&)> shareErrors) {
  if (!resident()) return;
  job_->access().shareErrors = std::move(shareErrors);
  job_->access().writes.push_back({&state, 0, 0});
  job_->builder().step.owner = std::move(owner);
}

void Call::reviseWith(std::function<unsigned()> revision) {
  job_->builder().step.revision = std::move(revision);
}

ErrorWord* Call::errorWord(ErrorMessage message) {
  if (!resident()) {
    hostErrors_.push_back({message});
    return &hostErrors_.back().word;
  }
  const OpenDevice& open = job_->open();
  std::vector<ErrorSlot>& slots = job_->builder().step.errorSlots;
  if (open.recording)
    return slots.emplace_back(open.recording->addErrorWord(message, *job_->stream())).word();
  slots.push_back({open.device->pinnedMemory().acquire(sizeof(ErrorWord), nullptr), 0, message});
  return new (slots.back().word()) ErrorWord{0};
}

View Call::makeOnHost(Output output, DType dtype, const Shape& shape) {
  const size_t length = shape.length();
  napi_value array = given_[output.slot];
  if (array == nullptr && length * bytesOf(dtype) <= SmallResult::kMostBytes) {
    SmallResult& small = small_[output.slot];
    small.dtype = dtype;
    small.length = length;
    smallBits_ |= 1U << output.slot;
    return {output.name, small.bytes.data(), dtype, shape};
  }
  if (array == nullptr)
    array = made_[output.slot] = environment_.typedArrays.forOverwrite(dtype, length);
  View view = readTypedArray({env_, array}, output.name, dtype);
  requireLength(view, length);
  preferHugePages(view.data, length * bytesOf(dtype));
  view.shape = shape;
  return view;
}

View Call::makeResident(Output output, DType dtype, const Shape& shape) {
  const std::string_view name = output.name;
  const Array array = isGiven(output)
                          ? environment_.readArray({env_, given_[output.slot]}, name)
                          : (*newArrays_)[output.slot].emplace(
                                job_->open().device->allocate(dtype, shape, *job_->stream()));
  const View view = residentView(array, name, dtype);
  if (array.shape != shape) {
    fail(ErrorCode::InvalidArgValue, name, " must have shape ", shape, ", but has ", array.shape);
  }
  job_->access().writes.push_back(array.span());
  return view;
}

View Call::make(Output output, DType dtype, const Shape& shape, const View* inPlace) {
  const bool isNew = !isGiven(output);
  View view = resident() ? makeResident(output, dtype, shape) : makeOnHost(output, dtype, shape);
#ifdef __SANITIZE_ADDRESS__
  // A new typed array may hold old bytes of the process. So the tests must see any that stay.
  if (isNew && !resident() && !view.empty()) std::memset(view.data, 0xA5, view.bytes());
#endif
  if (isNew) return view;
  const auto begin = reinterpret_cast<uintptr_t>(view.data);
  const uintptr_t end = begin + view.bytes();
  for (const AddressRange& other : arrays_) {
    if (inPlace != nullptr && inPlace->name == other.name && other.begin == begin) continue;
    if (std::max(begin, other.begin) < std::min(end, other.end)) {
      fail(ErrorCode::InvalidArgValue, view.name, " overlaps ", other.name,
           "; give it memory of its own");
    }
  }
  arrays_.push_back({view.name, begin, end});
  if (copies_ != Copies::Options && isHostBufferOnGpu(view)) {
    void* const copy = temporary(view.bytes());
    copiesBack_.push_back(copyInto(view, copy));
    view.data = copy;
  }
  return view;
}

void Call::throwHostErrors() const {
  for (const auto& [message, word] : hostErrors_) message.throwIfSet(word);
}

void Call::run(const Work& work) {
  if (resident()) return job_->add(job_->builder().prepare(work));
  host_.run(work);
  throwHostErrors();
}

Napi::Value Call::finish() {
  if (resident()) {
    const OpenDevice& open = job_->open();
    // The new outputs of a recorded call can be read before the first launch.
    for (const std::optional<Array>& array : *newArrays_) {
      if (array && open.recording) open.device->zero(job_->stream(), array->span());
    }
    for (const FillMasked& copy : copiesBack_) run(copy);
    job_->submit();
    for (size_t slot = 0; slot < outputCount_; ++slot) {
      environment_.setResult(slot, std::move((*newArrays_)[slot]));
    }
    return {};
  }
  const std::span made = std::span(made_).first(outputCount_);
  for (size_t slot = 0; slot < outputCount_; ++slot) {
    if ((smallBits_ >> slot & 1) != 0) {
      environment_.setResult(slot, small_[slot]);
    } else {
      environment_.setResult(slot, std::nullopt);
    }
  }
  if (std::ranges::count(made, nullptr) == std::ssize(made)) return {};
  if (outputCount_ == 1) return {env_, made[0]};
  for (napi_value& array : made) {
    if (array == nullptr) array = env_.Undefined();
  }
  return environment_.typedArrays.listOf(made);
}

}  // namespace hipsort::binding
