// Exports that make, view, fill and read arrays.
#include "binding/device_job.h"
#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/values.h"
#include "common/host_memory.h"
#include "runtime/transfer.h"

namespace hipsort::binding {
namespace {

constexpr std::string_view kSelf = "the array";

Napi::Value alloc(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  OpenDevice& open = environment.readDevice(info[0]);
  const DType dtype = readDType(info[1], "dtype");
  const Array array =
      open.device->allocate(dtype, readShape(info[2], "shape"), *open.defaultStream);
  open.device->zero(open.defaultStream, array.span());
  if (open.recording) {
    DeviceJob job(open, open.defaultStream);
    job.access().writes.push_back(array.span());
    job.add(zeroTask(array.span()));
    job.submit();
  }
  return environment.addArray(info.Env(), array);
}

// Reads (device, typed, shape, dtype).
View readUploadSource(const Napi::CallbackInfo& info) {
  const auto shape = readOptional(info[2], "shape", readShape);
  return reshaped(readTypedArray(info[1], "typed", readOptional(info[3], "dtype", readDType)),
                  shape);
}

// Uninitialised: uploadAsync() writes all of it before anyone sees it.
Napi::Value allocLike(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  const OpenDevice& open = environment.readDevice(info[0]);
  open.requireNotRecording("uploadAsync()");
  const View source = readUploadSource(info);
  return environment.addArray(
      info.Env(), open.device->allocate(source.dtype, source.shape, *open.defaultStream));
}

Napi::Value upload(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  const OpenDevice& open = environment.readDevice(info[0]);
  open.requireNotRecording("upload()");
  Device& device = *open.device;
  const View source = readUploadSource(info);
  const Array array = device.allocate(source.dtype, source.shape, *open.defaultStream);
  if (const auto pinned = environment.hostBuffers.find(device, source)) {
    uploadPinned(device, open.defaultStream, array.span(), *pinned);
  } else {
    hipsort::upload(device, open.defaultStream, array.span(), source.as<std::byte>());
  }
  return environment.addArray(info.Env(), array);
}

// The part of `array` that `count` elements of `name` take from `offset` on.
Span spanToWrite(const Array& array, Napi::Value offset, std::string_view name, size_t count) {
  const size_t length = array.shape.length();
  const size_t first = checkedCount("offset", readNumber(offset, "offset"), length, "the length");
  if (count > length - first) {
    fail(ErrorCode::OutOfRange, name, " has ", count, " elements, but only ", length - first,
         " fit from offset ", first);
  }
  return array.span().part(first * bytesOf(array.dtype), count * bytesOf(array.dtype));
}

Napi::Value write(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  const Array array = environment.readArray(info[0], kSelf);
  const OpenDevice& open = environment.opened(*array.device);
  open.requireNotRecording("write() of a typed array");
  const View source = readTypedArray(info[1], "typed", array.dtype);
  const Span to = spanToWrite(array, info[2], "typed", source.shape.length());
  if (const auto pinned = environment.hostBuffers.find(*array.device, source)) {
    queueCopy(*array.device, open.defaultStream, to, *pinned);
  } else {
    hipsort::upload(*array.device, open.defaultStream, to, source.as<std::byte>());
  }
  return info.Env().Undefined();
}

// Copies elements with their validity, on the default stream.
void copyResident(OpenDevice& open, const Array& to, const Array& from) {
  Step copy = copyStep(to.span(), from.span());
  DeviceJob job(open, open.defaultStream);
  job.access() = std::move(copy.access);
  job.add(std::move(copy.task));
  job.plan([target = viewOf(to, {}), source = viewOf(from, {})](Pipeline& pipeline) {
    pipeline.setValidity(target, pipeline.validityOf(source));
  });
  job.submit();
}

Napi::Value writeResident(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  const Array array = environment.readArray(info[0], kSelf);
  const Array source = environment.readArray(info[1], "source");
  if (source.device != array.device)
    fail(ErrorCode::InvalidArgValue, "source is on another device");
  requireDType({"source", nullptr, source.dtype, source.shape}, array.dtype);
  const Span to = spanToWrite(array, info[2], "source", source.shape.length());
  copyResident(environment.opened(*array.device),
               {array.device, array.allocation, to.offset, array.dtype, source.shape}, source);
  return info.Env().Undefined();
}

// The arguments (array, into) of a download.
struct Download {
  Environment& environment;
  Array array;
  std::shared_ptr<Stream> stream;
  DeferredErrors errors;
  std::optional<Span> pinned;

  explicit Download(const Napi::CallbackInfo& info)
      : environment(Environment::of(info.Env())), array(environment.readArray(info[0], kSelf)) {
    const OpenDevice& open = environment.opened(*array.device);
    open.requireNotRecording("a download");
    stream = downloadStream(array, open.defaultStream);
    array.span().collectErrors(errors);
    if (!info[1].IsUndefined()) pinned = environment.hostBuffers.find(*array.device, view(info[1]));
  }

  View view(Napi::Value into) const {
    const View found = readTypedArray(into, "into", array.dtype);
    requireLength(found, array.shape.length());
    return found;
  }

  std::span<std::byte> bytes(Napi::Value into) const {
    return {view(into).as<std::byte>(), array.bytes()};
  }

  Napi::Object newTarget() const {
    const Napi::Object target =
        environment.typedArrays.forOverwrite(array.dtype, array.shape.length());
    preferHugePages(bytes(target).data(), array.bytes());
    return target;
  }

  Job copyTo(Span to) const { return queueCopy(*array.device, stream, to, array.span()); }
};

Napi::Value downloadSync(const Napi::CallbackInfo& info) {
  const Download download(info);
  throwDeferredErrors(download.errors);
  const Napi::Value into = info[1].IsUndefined() ? download.newTarget() : info[1];
  if (download.pinned) {
    download.copyTo(*download.pinned).wait();
  } else {
    const std::span<std::byte> target = download.bytes(into);
    if (info[1].IsUndefined()) faultAhead(target, 0, target.size());
    downloadNow(download.array, download.stream, target.data());
  }
  return into;
}

// An ordinary `into` could be detached before the copy runs, so the promise gives a new array that
// nobody else holds. Only a pinned one is filled directly.
Napi::Value download(const Napi::CallbackInfo& info) {
  const Download download(info);
  // This thread copies a short result out of pinned memory sooner than a host function on the queue
  // would start. Each such download pins memory of its own, so concurrent ones get a lower limit.
  const size_t mostCopiedHere = download.environment.promises.anyPending() ? 64 << 10 : 8 << 20;
  const Array& array = download.array;
  Promises::Result result{{}, {}, download.errors, {}};
  result.value =
      Napi::Persistent(download.pinned ? info[1].As<Napi::Object>() : download.newTarget());
  Job job;
  if (download.pinned) {
    job = download.copyTo(*download.pinned);
  } else {
    const auto target = std::make_shared<DownloadTarget>(download.bytes(result.value.Value()));
    result.loan.emplace(target);
    if (array.device->sharesHostMemory() || array.bytes() > mostCopiedHere) {
      job = downloadLater(array, download.stream, target);
    } else {
      const auto pinned = downloadToPinned(array, download.stream);
      job = pinned->lastWrite;
      result.finish = [=, bytes = array.bytes()] { target->fill(0, pinned->data, bytes); };
    }
  }
  return download.environment.promises.after(info.Env(), {job}, std::move(result));
}

Napi::Value copy(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  const Array from = environment.readArray(info[0], kSelf);
  OpenDevice& open = environment.opened(*from.device);
  open.requireNotRecording("to()");
  const Array to = from.device->allocate(from.dtype, from.shape, *open.defaultStream);
  copyResident(open, to, from);
  return environment.addArray(info.Env(), to);
}

Napi::Value reshape(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  Array array = environment.readArray(info[0], kSelf);
  array.shape =
      reshaped({kSelf, nullptr, array.dtype, array.shape}, readShape(info[1], "shape")).shape;
  return environment.addArray(info.Env(), array);
}

Napi::Value slice(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  Array array = environment.readArray(info[0], kSelf);
  if (array.shape.rank() == 0) {
    fail(ErrorCode::InvalidArgValue, "an array of shape [] has no axis to slice");
  }
  const size_t end =
      checkedCount("end", readNumber(info[2], "end"), array.shape[0], "the size of the first axis");
  const size_t start = checkedCount("start", readNumber(info[1], "start"), end, "end");
  array.offset += array.shape.withExtent(0, start).length() * bytesOf(array.dtype);
  array.shape = array.shape.withExtent(0, end - start);
  return environment.addArray(info.Env(), array);
}

Napi::Value describe(const Napi::CallbackInfo& info) {
  const Array array = Environment::of(info.Env()).readArray(info[0], kSelf);
  Napi::Array shape = Napi::Array::New(info.Env(), array.shape.rank());
  for (uint32_t axis = 0; axis < array.shape.rank(); ++axis) {
    shape[axis] = static_cast<double>(array.shape[axis]);
  }
  Napi::Object result = Napi::Object::New(info.Env());
  result["dtype"] = std::string(infoOf(array.dtype).name);
  result["shape"] = shape;
  return result;
}

Napi::Value releaseArray(const Napi::CallbackInfo& info) {
  Environment::of(info.Env()).releaseArray(info[0]);
  return info.Env().Undefined();
}

Napi::Value hostBuffer(const Napi::CallbackInfo& info) {
  constexpr size_t kMostBytes = UINT32_MAX;  // Node 20 has no larger external buffer.
  Environment& environment = Environment::of(info.Env());
  Device& device = *environment.readDevice(info[0]).device;
  const DType dtype = readDType(info[1], "dtype");
  const size_t length = checkedCount("length", readNumber(info[2], "length"),
                                     kMostBytes / bytesOf(dtype), "under 4 GiB");
  return environment.typedArrays.over(
      dtype, environment.hostBuffers.create(info.Env(), device, length * bytesOf(dtype)));
}

// Takes (device, data, dtype, shape).
Napi::Value viewHostBuffer(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  const OpenDevice& open = environment.readDevice(info[0]);
  const auto shape = readOptional(info[3], "shape", readShape);
  const View data =
      reshaped(readTypedArray(info[1], "the buffer", readDType(info[2], "dtype")), shape);
  if (data.empty()) {  // An empty typed array has no address.
    return environment.addArray(info.Env(),
                                open.device->allocate(data.dtype, data.shape, *open.defaultStream));
  }
  const auto pinned = environment.hostBuffers.find(*open.device, data);
  if (!pinned) {
    fail(ErrorCode::DeviceUnavailable,
         "view() needs pinned memory, which this JavaScript runtime forbids in an ArrayBuffer; "
         "upload the data instead");
  }
  pinned->allocation->viewErrors = open.viewErrors;
  return environment.addArray(info.Env(), {open.device, pinned->allocation->shared_from_this(),
                                           pinned->offset, data.dtype, data.shape});
}

Napi::Value releaseHostBuffer(const Napi::CallbackInfo& info) {
  if (!info[0].IsArrayBuffer()) failType("buffer", "an ArrayBuffer", info[0]);
  Environment::of(info.Env()).hostBuffers.release(info[0].As<Napi::ArrayBuffer>());
  return info.Env().Undefined();
}

}  // namespace

void defineArrays(Napi::Object exports) {
  define(exports, "alloc", alloc);
  define(exports, "allocLike", allocLike);
  define(exports, "upload", upload);
  define(exports, "write", write);
  define(exports, "writeResident", writeResident);
  define(exports, "downloadSync", downloadSync);
  define(exports, "download", download);
  define(exports, "copy", copy);
  define(exports, "reshape", reshape);
  define(exports, "slice", slice);
  define(exports, "describe", describe);
  define(exports, "releaseArray", releaseArray);
  define(exports, "hostBuffer", hostBuffer);
  define(exports, "viewHostBuffer", viewHostBuffer);
  define(exports, "releaseHostBuffer", releaseHostBuffer);
}

}  // namespace hipsort::binding
